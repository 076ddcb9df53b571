//! Shows a design instead of carrying it out: as text, or as files for plain `helm` and `kubectl`.

pub mod folder;

use serde_json::{Value, json};

use super::report::Outcome;
use super::workarounds;
use crate::component::gpu_operator::install::plan::InstallPlan;
use crate::error::Result;
use crate::kube::describe;
use crate::text::join;

/// What `--dry-run` prints. The values are left out, since they may hold secrets.
pub fn summary(design: &InstallPlan) -> Result<(Value, String)> {
    let (objects, workarounds) = (
        design
            .all_objects()?
            .iter()
            .map(describe)
            .collect::<Vec<_>>(),
        workarounds::planned(design),
    );
    let images: Vec<_> = design.plan.images().into_keys().collect();
    let runtime = design.runtime.map(|runtime| runtime.name.as_str());
    let text = format!(
        "Would apply\n  {}\nWould install GPU Operator {} for {}, pulling\n  {}\nWorkarounds\n{}\nTest\n  {}",
        objects.join("\n  "),
        design.plan.operator,
        runtime.unwrap_or("containerd"),
        join(&images, "\n  "),
        join(workarounds.iter().map(Outcome::text), "\n"),
        design.test_image.as_ref().map_or(
            "none, so nothing would be proven".into(),
            ToString::to_string
        ),
    );
    let document = json!({
        "dry_run": true, "objects": objects, "operator": design.plan.operator, "runtime": runtime, "images": images,
        "workarounds": workarounds, "test_image": design.test_image, "reused_nfd": design.reused_nfd,
    });
    Ok((document, text))
}
