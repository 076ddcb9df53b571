//! One NVIDIADriver for each OS, because each needs a package source of its own. No I/O.

use serde_json::{Value, json};

use crate::catalog::systems;
use crate::component::gpu_operator::resolve::ResolvedRelease;
use crate::error::{Error, Result};
use crate::object::Object;
use crate::object::own;
use crate::values;

pub const DEFAULT_OBJECT: &str = "driver.nvidiaDriverCRD.deployDefaultCR";
const OS_LABEL: &str = "feature.node.kubernetes.io/system-os_release";

pub struct Pool {
    name: String,
    selector: Value,
    /// With these, the chart renders its default NVIDIADriver as this pool needs it.
    pub values: Value,
}

/// `each` has the rewritten values of each plan. A user who switches the default object off brings their own.
pub fn of(plans: &ResolvedRelease, each: &[Value]) -> Vec<Pool> {
    let (first, systems) = (&plans.first, plans.systems());
    if systems.len() < 2
        || !first.uses_driver_crd()
        || !first.is_on(DEFAULT_OBJECT)
        || !first.manages_driver()
    {
        return Vec::new();
    }
    let pool = |os: &&crate::catalog::Os| {
        let (_, values) = plans
            .iter()
            .zip(each)
            .find(|(plan, _)| plan.target.os.as_ref() == Some(os))?;
        // Where one image serves every minor version, so does the pool.
        let tag = systems::tag(os, first.operator);
        let is_alone = systems
            .iter()
            .filter(|other| systems::tag(other, first.operator) == tag)
            .count()
            == 1;
        let (label, version) = if is_alone && !tag.contains('.') {
            ("VERSION_ID.major", os.major())
        } else {
            ("VERSION_ID", os.version.as_str())
        };
        let selector =
            json!({format!("{OS_LABEL}.ID"): os.id, format!("{OS_LABEL}.{label}"): version});
        Some(Pool {
            name: format!("gpubundle-{}", os.to_string().replace(['.', '_'], "-")),
            selector,
            values: values.clone(),
        })
    };
    systems.iter().filter_map(pool).collect()
}

impl Pool {
    /// `rendered` is the chart with this pool's values.
    pub fn object(&self, rendered: Vec<Value>) -> Result<Object> {
        let mut object = rendered
            .into_iter()
            .find(|object| object["kind"] == "NVIDIADriver")
            .ok_or_else(|| {
                Error::failed("the chart renders no NVIDIADriver, which several systems need")
                    .hint("use NVIDIA's released chart, or pack for one OS")
            })?;
        object["metadata"] = json!({"name": self.name});

        // Older charts leave the pull secrets out.
        let own = json!({"nodeSelector": self.selector, "imagePullSecrets": self.values["driver"]["imagePullSecrets"], "default": null});
        values::merge(&mut object["spec"], &own);
        object["spec"]
            .as_object_mut()
            .into_iter()
            .for_each(|spec| spec.retain(|_, value| !value.is_null()));
        let mut object = Object::parse(object)?;
        own::mark_ours(&mut object);
        Ok(object)
    }
}
