//! The API server's REST interface, by path. It costs far less than a `kubectl` for each look.

use std::sync::LazyLock;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

pub const TOKEN: &str = "admin-token";
// The user agents by which the audit log tells the test from the stand-ins.
pub const TEST_AGENT: &str = "test";
pub const OPERATOR_AGENT: &str = "stand-in-operator";
pub const KUBELET_AGENT: &str = "stand-in-kubelet";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .unwrap()
});

#[derive(Clone)]
pub struct Client {
    pub server: String,
    user_agent: &'static str,
    http: reqwest::Client,
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

impl Client {
    pub fn new(server: String) -> Self {
        let builder = reqwest::Client::builder()
            .no_proxy()
            .timeout(Duration::from_secs(30));
        Self {
            server,
            user_agent: TEST_AGENT,
            http: builder
                .tls_danger_accept_invalid_certs(true)
                .build()
                .unwrap(),
        }
    }

    /// Returns the same client under another user agent.
    pub fn named(&self, user_agent: &'static str) -> Self {
        Self {
            user_agent,
            ..self.clone()
        }
    }

    /// The answer, or the reason why there is none.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let media_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let mut request = self
            .http
            .request(method, format!("{}{path}", self.server))
            .header("user-agent", self.user_agent)
            .bearer_auth(TOKEN);
        if let Some(body) = body {
            request = request
                .header("content-type", media_type)
                .body(body.to_string());
        }
        RUNTIME.block_on(async {
            let response = request.send().await.map_err(|error| error.to_string())?;
            let succeeded = response.status().is_success();
            let text = response.text().await.map_err(|error| error.to_string())?;
            if succeeded {
                Ok(serde_json::from_str(&text).unwrap_or_default())
            } else {
                Err(text)
            }
        })
    }

    pub fn get(&self, path: &str) -> Result<Value, String> {
        self.send(Method::GET, path, None)
    }

    pub fn list(&self, path: &str) -> Result<Vec<Value>, String> {
        Ok(self.get(path)?["items"]
            .as_array()
            .cloned()
            .unwrap_or_default())
    }

    /// etcd's count of all changes. Every list carries it, and this list is empty.
    pub fn revision(&self) -> Option<Value> {
        Some(self.get("/api/v1/podtemplates").ok()?["metadata"]["resourceVersion"].take())
    }

    pub fn create(&self, path: &str, object: &Value) -> Result<Value, String> {
        self.send(Method::POST, path, Some(object))
    }

    pub fn patch(&self, path: &str, change: &Value) -> Result<Value, String> {
        self.send(Method::PATCH, path, Some(change))
    }

    pub fn delete_at_once(&self, path: &str) -> Result<Value, String> {
        self.send(
            Method::DELETE,
            path,
            Some(&json!({"gracePeriodSeconds": 0})),
        )
    }
}
