//! Lists the operands that an install should run, from its chart or from its ClusterPolicy.

use crate::catalog::rules::{Operand, RULES};
use crate::component::gpu_operator::resolve::ResolvedChart;
use crate::facts::Snapshot;

/// Says what should run.
pub struct Expected {
    /// Lists the operands in the order in which they start.
    pub(super) operands: Vec<ExpectedOperand>,
    pub(super) has_policy: bool,
}

pub(super) struct ExpectedOperand {
    pub operand: &'static Operand,
    /// This is None where the install may not be ours.
    pub image: Option<String>,
}

impl Expected {
    /// Expects what `chart` switches on. It must be resolved from the rewritten values, so that its images are the site's.
    pub fn of_chart(chart: &ResolvedChart) -> Self {
        let mut operands = Vec::new();
        for component in &RULES.component {
            if let Some(operand) = &component.operand
                && let Some(slot) = chart.active(&component.key)
            {
                let image = Some(slot.named.to_string());
                operands.push(ExpectedOperand { operand, image });
            }
        }
        Self {
            operands,
            has_policy: chart.deploys_cluster_policy(),
        }
    }

    /// Expects what the ClusterPolicy switches on, with any image. This suits an install that may not be ours.
    pub fn of_cluster(snapshot: &Snapshot) -> Self {
        let policy = snapshot.policy.as_ref();
        let mut operands = Vec::new();
        for component in &RULES.component {
            if let Some(operand) = &component.operand
                && policy.is_none_or(|policy| policy.enables(&component.key))
            {
                operands.push(ExpectedOperand {
                    operand,
                    image: None,
                });
            }
        }
        Self {
            operands,
            has_policy: policy.is_some(),
        }
    }
}
