//! Makes one NVIDIADriver for each OS, because each needs a package source of its own. It does no I/O.

use serde_json::{Value, json};

use crate::catalog::{Os, systems};
use crate::component::gpu_operator::resolve::ResolvedRelease;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::object::{Object, own};
use crate::values;

const OS_LABEL: &str = "feature.node.kubernetes.io/system-os_release";

/// A pool is the nodes of one OS, which share an NVIDIADriver.
pub struct Pool {
    name: String,
    selector: Value,
    /// With these values, the chart renders its default NVIDIADriver as this pool needs it.
    pub values: Value,
}

/// Returns a pool for each OS, or none if the chart's own objects will do.
///
/// `values_by_target` has the rewritten values of each chart of `release`, in the same order.
pub fn of(release: &ResolvedRelease, values_by_target: &[Value]) -> Vec<Pool> {
    let chart = &release.first;
    let systems = release.systems();
    let needs_pools = systems.len() > 1
        && chart.uses_driver_crd()
        && chart.deploys_default_driver()
        && chart.manages_driver();
    if !needs_pools {
        return Vec::new();
    }
    let mut pools = Vec::new();
    for os in systems {
        let mut targets = release.iter().zip(values_by_target);
        if let Some((_, values)) = targets.find(|(chart, _)| chart.target.os.as_ref() == Some(os)) {
            pools.push(Pool {
                name: format!("gpubundle-{}", os.to_string().replace(['.', '_'], "-")),
                selector: node_selector(os, release),
                values: values.clone(),
            });
        }
    }
    pools
}

/// Selects the nodes of one OS. Where one image serves every minor version, so does the pool.
fn node_selector(os: &Os, release: &ResolvedRelease) -> Value {
    let operator = release.first.operator;
    let tag = systems::tag(os, operator);
    let systems_with_tag = release
        .systems()
        .into_iter()
        .filter(|other| systems::tag(other, operator) == tag)
        .count();
    let mut selector = json!({format!("{OS_LABEL}.ID"): os.id});
    if systems_with_tag == 1 && !tag.contains('.') {
        selector[format!("{OS_LABEL}.VERSION_ID.major")] = os.major().into();
    } else {
        selector[format!("{OS_LABEL}.VERSION_ID")] = os.version.as_str().into();
    }
    selector
}

impl Pool {
    /// Returns the pool's NVIDIADriver. `rendered` is the chart, rendered with this pool's values.
    pub fn object(&self, rendered: Vec<Value>) -> Result<Object> {
        let Some(mut manifest) = rendered
            .into_iter()
            .find(|manifest| manifest["kind"] == "NVIDIADriver")
        else {
            return Err(Error::failed(t!(component_no_driver_object))
                .hint(t!(component_no_driver_object_hint)));
        };
        manifest["metadata"] = json!({"name": self.name});

        let overrides = json!({
            "nodeSelector": self.selector,
            // Older charts leave the pull secrets out.
            "imagePullSecrets": self.values["driver"]["imagePullSecrets"],
            "default": null,
        });
        values::merge(&mut manifest["spec"], &overrides);
        if let Some(spec) = manifest["spec"].as_object_mut() {
            spec.retain(|_, value| !value.is_null());
        }
        let mut object = Object::parse(manifest)?;
        own::mark_ours(&mut object);
        Ok(object)
    }
}
