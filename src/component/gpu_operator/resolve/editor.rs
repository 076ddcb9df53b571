//! Edits the user's values with the chart's defaults in view.
//!
//! Helm replaces a list whole. So before one item of a default list is changed, the list is copied into the
//! user's values.

use serde_json::Value;

use crate::values::{self, Key, Step};

/// An editor changes `overrides`, and looks up in `effective` what they leave out.
pub struct Editor<'a> {
    pub overrides: Value,
    pub effective: &'a Value,
}

impl Editor<'_> {
    /// Sets one value, and keeps the other items of a list that it is in.
    pub fn set(&mut self, key: &Key, value: impl Into<Value>) {
        if let Some(depth) = key.0.iter().position(|step| matches!(step, Step::Index(_))) {
            let list = Key(key.0[..depth].to_vec());
            let items = self.list(&list);
            values::set(&mut self.overrides, &list, items.into());
        }
        values::set(&mut self.overrides, key, value.into());
    }

    /// Appends `item` to a list, unless the list has one of that name: the user's own entry wins.
    pub fn add(&mut self, key: &Key, item: Value) {
        let mut items = self.list(key);
        if !items.iter().any(|other| name_of(other) == name_of(&item)) {
            items.push(item);
        }
        self.set(key, items);
    }

    fn list(&self, key: &Key) -> Vec<Value> {
        let overridden = values::get(&self.overrides, key).as_array();
        let default = values::get(self.effective, key).as_array();
        overridden.or(default).cloned().unwrap_or_default()
    }
}

/// An item is either a map with a `name`, or a name itself.
fn name_of(item: &Value) -> &Value {
    item.get("name").unwrap_or(item)
}
