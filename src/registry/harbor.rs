//! Harbor's own API. Its registry answers 401 alike to a bad password and to a missing project.

use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};

use super::{Credentials, Registry};
use crate::error::{Error, Kind, Result};
use crate::oci::Location;
use crate::text::size;

pub struct Harbor<'a> {
    registry: &'a Registry,
    project: &'a str,
}

impl Registry {
    /// None if this is no Harbor.
    pub async fn harbor<'a>(&'a self, location: &'a Location) -> Result<Option<Harbor<'a>>> {
        let answers_ping = async || {
            let ping = self
                .net
                .request(Method::GET, crate::net::below(&self.root, "api/v2.0/ping"));
            let answer = self
                .net
                .body(self.net.send(ping).await.ok()?, 64)
                .await
                .ok()?;
            answer
                .trim_ascii()
                .eq_ignore_ascii_case(b"pong")
                .then_some(())
        };
        let is_harbor = self.service().await?.as_deref() == Some("harbor-registry")
            || answers_ping().await.is_some();
        Ok(is_harbor.then(|| Harbor {
            registry: self,
            project: location.path.split('/').next().unwrap_or_default(),
        }))
    }
}

impl Harbor<'_> {
    async fn call(
        &self,
        method: Method,
        path: &str,
        shape: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let Registry { net, root, .. } = self.registry;
        let url = crate::net::below(root, &format!("api/v2.0/{path}"));
        net.retry(async || {
            net.send(shape(self.registry.request(
                &method,
                &url,
                self.registry.basic()?.as_ref(),
            )))
            .await
        })
        .await
    }

    /// Checks the login and the project. Returns true if the project is missing and `may_create`.
    pub async fn lacks_project(&self, may_create: bool) -> Result<bool> {
        let (host, project) = (&self.registry.host, self.project);
        if project.is_empty() {
            return Err(Error::usage(format!(
                "{host} is a Harbor, which keeps every image in a project"
            ))
            .hint(format!("name one, as in `--registry {host}/gpu`")));
        }
        let status = self
            .call(Method::HEAD, "projects", |request| {
                request.query(&[("project_name", project)])
            })
            .await?
            .status();
        match (status, &self.registry.credentials) {
            (StatusCode::NOT_FOUND, _) if may_create => Ok(true),
            (StatusCode::NOT_FOUND, _) => Err(Error::failed(format!(
                "Harbor project `{project}` does not exist on {host}"
            ))
            .hint("add `--create-project`, or have an administrator create it")),
            // With single sign-on, a CLI secret opens the registry but not this API, so only the registry can say.
            (StatusCode::UNAUTHORIZED, Some(Credentials::Password { username, .. }))
                if !self.registry.accepts_login().await? =>
            {
                Err(Error::new(
                    Kind::Denied,
                    format!("{host} refused the login of `{username}`"),
                )
                .hint(login_hint(username)))
            }
            _ => Ok(false),
        }
    }

    pub async fn create_project(&self) -> Result<()> {
        let project = json!({"project_name": self.project, "metadata": {"public": "false"}});
        let response = self
            .call(Method::POST, "projects", |request| request.json(&project))
            .await?;
        if response.status().is_success() || response.status() == StatusCode::CONFLICT {
            return Ok(());
        }
        let refusal = self
            .registry
            .refusal(response)
            .await
            .context(format!("cannot create Harbor project `{}`", self.project));
        Err(refusal.hint("this account may not create projects: have an administrator create it"))
    }

    /// Passes when the quota cannot be read: the push itself would then say.
    pub async fn require_quota(&self, bytes: u64) -> Result<()> {
        let path = format!("projects/{}/summary", self.project);
        let response = self
            .call(Method::GET, &path, |request| {
                request.header("x-is-resource-name", "true")
            })
            .await?;
        let summary: Value = serde_json::from_slice(
            &self
                .registry
                .net
                .body(response, 1 << 20)
                .await
                .unwrap_or_default(),
        )
        .unwrap_or_default();
        // No limit is written as -1.
        match ["hard", "used"].map(|part| summary["quota"][part]["storage"].as_u64()) {
            [Some(limit), Some(used)] if bytes > limit.saturating_sub(used) => {
                Err(Error::failed(format!(
                    "Harbor project `{}` has {} of its quota left, and the push needs {}",
                    self.project,
                    size(limit.saturating_sub(used)),
                    size(bytes)
                ))
                .hint("have the quota raised, or delete images and run garbage collection"))
            }
            _ => Ok(()),
        }
    }
}

fn login_hint(username: &str) -> &'static str {
    match username.strip_prefix("robot") {
        Some(rest) if rest.starts_with('$') => {
            "check the secret; a robot account also expires, by default after 30 days"
        }
        Some(_) => {
            "a robot's name starts with `robot$`, and the shell eats the `$`: put the name in single quotes"
        }
        None => "check the user name and password",
    }
}
