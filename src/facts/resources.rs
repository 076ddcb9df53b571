//! The extended resources that nodes offer and pods ask for.

use std::collections::BTreeMap;

use itertools::Itertools;

/// Holds the amount of each extended resource, such as `nvidia.com/gpu`.
pub type Resources = BTreeMap<String, u64>;

/// Writes resources as a list, such as `8 nvidia.com/gpu, 2 nvidia.com/mig-3g.48gb`.
pub fn list_resources(resources: &Resources) -> String {
    resources
        .iter()
        .map(|(name, count)| format!("{count} {name}"))
        .join(", ")
}
