//! etcd's own interface, through which a cluster is emptied with no finalizer or controller in the way.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::http::Request;

/// Each object's key, with the revision at which it last changed.
pub type Revisions = BTreeMap<String, Value>;

pub struct Etcd {
    pub host: String,
}

impl Etcd {
    /// Lists all that the API server stores.
    pub fn revisions(&self) -> Revisions {
        // "0" is the character after "/".
        let [key, range_end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
        let answer = self.call(
            "range",
            &json!({"key": key, "range_end": range_end, "keys_only": true}),
        );
        let mut revisions = Revisions::new();
        for entry in answer["kvs"].as_array().unwrap() {
            let key = BASE64_STANDARD
                .decode(entry["key"].as_str().unwrap())
                .unwrap();
            revisions.insert(
                String::from_utf8(key).unwrap(),
                entry["mod_revision"].clone(),
            );
        }
        revisions
    }

    pub fn delete(&self, keys: &[String]) {
        // A transaction holds at most 128 operations.
        for keys in keys.chunks(128) {
            let deletions: Vec<_> = keys
                .iter()
                .map(|key| json!({"request_delete_range": {"key": BASE64_STANDARD.encode(key)}}))
                .collect();
            self.call("txn", &json!({"success": deletions}));
        }
    }

    fn call(&self, method: &str, arguments: &Value) -> Value {
        let mut request = Request::new("POST", &format!("/v3/kv/{method}"));
        request.body = arguments.to_string().into();
        let response = request.send(&self.host);
        assert_eq!(
            response.status,
            200,
            "{}",
            String::from_utf8_lossy(&response.body)
        );
        serde_json::from_slice(&response.body).unwrap()
    }
}
