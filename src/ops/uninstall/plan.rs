//! Decides what goes, what is restored, and what stays. No I/O.

use std::collections::BTreeSet;

use serde_json::Value;

use super::facts::Facts;
use super::namespace;
use super::namespace::Fate;
use super::nodes;
use super::nodes::Rules;
use super::restore;
use super::restore::Restore;
use crate::facts::nfd;
use crate::format::state;
use crate::kube::original::Original;
use crate::kube::{describe, locate, uid};
use crate::object::own::is_ours;
use crate::values::text;

pub struct Removal {
    /// The operator's custom resources. It must still run when they go.
    pub(super) resources: Vec<Value>,
    pub(super) objects: Vec<Value>,
    /// What the release's pods made for themselves. It goes once they have ended.
    pub(super) leftovers: Vec<Value>,
    pub(super) crds: Vec<Value>,
    /// What a rerun needs to find the rest.
    pub(super) records: Vec<Value>,
    /// The uids of the objects in the namespace that are not ours.
    pub(super) foreign: BTreeSet<String>,
    /// The uids of owners that an earlier run has removed.
    departed: BTreeSet<String>,
    /// None if the nodes serve another operator.
    pub(super) node_rules: Option<Rules>,
    pub(super) nodes: Vec<Restore>,
    pub(super) namespace: Option<Fate>,
    pub(super) has_release: bool,
    /// What is left in the cluster, and why.
    stays: Vec<String>,
}

fn is_custom(object: &Value) -> bool {
    text(object, "apiVersion").starts_with("nvidia.com/")
}

impl Facts {
    /// Helm writes the release's name and namespace on each object but the hooks.
    fn is_in_release(&self, object: &Value) -> bool {
        let notes = &object["metadata"]["annotations"];
        self.has_state
            && notes["meta.helm.sh/release-name"] == *self.release
            && notes["meta.helm.sh/release-namespace"] == *self.namespace
    }

    fn is_in_namespace(&self, object: &Value) -> bool {
        text(object, "metadata.namespace") == self.namespace
    }

    fn other_operator(&self) -> Option<&Value> {
        self.operators
            .iter()
            .find(|operator| !self.is_in_release(operator))
    }

    fn other_nfd(&self) -> Option<&Value> {
        self.daemon_sets
            .iter()
            .find(|set| nfd::is_worker(set) && !self.is_in_release(set))
    }

    /// The operands of a ClusterPolicy or an NVIDIADriver outlive it for a moment.
    fn departed_owners(&self) -> BTreeSet<String> {
        let alive: BTreeSet<_> = self
            .operators
            .iter()
            .chain(&self.nvidia_drivers)
            .map(uid)
            .collect();
        let mut departed = BTreeSet::new();
        for owner in self.contents.iter().flatten().flat_map(namespace::owners) {
            let uid = text(owner, "uid");
            if ["ClusterPolicy", "NVIDIADriver"].contains(&text(owner, "kind"))
                && is_custom(owner)
                && !alive.contains(uid)
            {
                departed.insert(uid.into());
            }
        }
        departed
    }

    /// Why this CRD must stay, if it must. `going` has the uids of all that is removed before it.
    fn reason_to_keep(
        &self,
        crd: &Value,
        objects: &[Value],
        going: &BTreeSet<String>,
    ) -> Option<String> {
        if !is_ours(crd) {
            return Some("gpubundle did not make it".into());
        }
        let is_nfd = text(crd, "spec.group").starts_with("nfd.");
        if let Some(user) = self
            .other_operator()
            .or(self.other_nfd().filter(|_| is_nfd))
        {
            return Some(format!("{} needs it", locate(user)));
        }
        let other = objects
            .iter()
            .find(|object| !going.contains(&uid(object)))?;
        Some(format!(
            "{} would go with it, and gpubundle did not make that",
            locate(other)
        ))
    }
}

impl Removal {
    pub fn plan(facts: &Facts) -> Self {
        let mut removal = Self {
            resources: Vec::new(),
            objects: facts.abandoned.clone(),
            leftovers: Vec::new(),
            crds: Vec::new(),
            records: facts.helm_records.clone(),
            foreign: BTreeSet::new(),
            departed: facts.departed_owners(),
            node_rules: None,
            nodes: Vec::new(),
            namespace: None,
            has_release: facts.has_state,
            stays: Vec::new(),
        };
        removal.choose_objects(facts);
        removal.choose_crds(facts);
        removal.settle_namespace(facts);
        removal.settle_nodes(facts);
        removal
    }

    fn choose_objects(&mut self, facts: &Facts) {
        // A label or a hook does not say which namespace made an object. So, outside ours, it may be another's.
        let is_alone = facts.other_operator().is_none();
        let is_within_reach =
            |object: &Value| facts.is_in_namespace(object) || (facts.has_state && is_alone);
        let mut chosen: Vec<&Value> = facts
            .labelled
            .iter()
            .filter(|object| is_within_reach(object))
            .collect();
        for object in &facts.rendered {
            let notes = &object["metadata"]["annotations"];
            let is_our_hook = !notes["helm.sh/hook"].is_null() && is_within_reach(object);
            if !facts.is_in_release(object) && !is_our_hook {
                continue;
            }
            if notes["helm.sh/resource-policy"] == "keep" && !is_custom(object) {
                self.stays.push(format!(
                    "{} stays: the chart asks Helm to keep it",
                    describe(object)
                ));
            } else {
                chosen.push(object);
            }
        }
        for object in chosen {
            if is_custom(object) {
                self.resources.push(object.clone());
            } else if text(object, "metadata.name") == state::NAME {
                self.records.push(object.clone());
            } else {
                self.objects.push(object.clone());
            }
        }
        for object in facts.contents.iter().flatten() {
            if facts.has_state && namespace::is_leftover(object, facts.has_nfd) {
                self.leftovers.push(object.clone());
            }
        }
    }

    fn choose_crds(&mut self, facts: &Facts) {
        let Some(crds) = &facts.crds else {
            self.stays
                .push("the CRDs stay; `--crds` removes them".into());
            return;
        };
        let going = self.uids();
        for (crd, objects) in crds {
            match facts.reason_to_keep(crd, objects, &going) {
                Some(reason) => self
                    .stays
                    .push(format!("{} stays: {reason}", describe(crd))),
                None => self.crds.push(crd.clone()),
            }
        }
    }

    fn settle_namespace(&mut self, facts: &Facts) {
        let going = self.uids();
        let contents = facts.contents.as_deref().unwrap_or_default();
        self.foreign = namespace::foreign(contents, &going)
            .into_iter()
            .map(uid)
            .collect();
        if let Some(home) = &facts.home {
            self.namespace = Some(Fate::of(home, &facts.contents, &going, facts.has_state));
        }
    }

    fn settle_nodes(&mut self, facts: &Facts) {
        if let Some(other) = facts.other_operator() {
            self.stays.push(format!(
                "the nodes and the NVIDIADrivers stay as they are: {} uses them",
                locate(other)
            ));
            return;
        }
        let other_nfd = facts.other_nfd().filter(|_| facts.has_nfd);
        if let Some(other) = other_nfd {
            self.stays.push(format!(
                "NFD's node labels stay: {} also sets them",
                locate(other)
            ));
        }
        let going = self.uids();
        let is_going = |set: &Value| match facts.is_in_namespace(set) {
            true if facts.contents.is_ok() => !self.foreign.contains(&uid(set)),
            _ => going.contains(&uid(set)) || namespace::has_owner_in(set, &going),
        };
        let rules = Rules {
            has_release: facts.has_state,
            removes_nfd: facts.has_nfd && other_nfd.is_none(),
            were_recorded: facts
                .home
                .as_ref()
                .and_then(Original::of)
                .is_some_and(|original| original.nodes_recorded),
            needed: nodes::selected_labels(facts.daemon_sets.iter().filter(|set| !is_going(set))),
        };
        self.nodes = facts.nodes.iter().map(|node| rules.restore(node)).collect();
        self.node_rules = Some(rules);
    }

    fn all(&self) -> impl Iterator<Item = &Value> {
        [
            &self.resources,
            &self.objects,
            &self.leftovers,
            &self.crds,
            &self.records,
        ]
        .into_iter()
        .flatten()
    }

    pub(super) fn uids(&self) -> BTreeSet<String> {
        self.all()
            .map(uid)
            .chain(self.departed.iter().cloned())
            .collect()
    }

    /// Whether the driver goes, and with it the GPUs of running pods.
    pub fn takes_gpus(&self) -> bool {
        !self.resources.is_empty() || (self.has_release && self.node_rules.is_some())
    }

    pub fn removed(&self) -> Vec<String> {
        let mut names: Vec<String> = self.all().map(describe).collect();
        if let Some(Fate::Goes(home)) = &self.namespace {
            names.push(describe(home));
        }
        names
    }

    fn restores(&self) -> impl Iterator<Item = &Restore> + Clone {
        let namespace = match &self.namespace {
            Some(Fate::Stays(restore)) => Some(restore),
            _ => None,
        };
        self.nodes.iter().chain(namespace)
    }

    pub fn restored(&self) -> Vec<String> {
        restore::changes(self.restores())
    }

    pub fn stays(&self) -> Vec<String> {
        [restore::left(self.restores()), self.stays.clone()].concat()
    }
}
