//! The login with which nodes pull. It is not the login that pushes, and it changes only when a flag says so.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::found::Found;
use crate::error::Result;
use crate::format::state::{Site, State};
use crate::kube::{Cluster, named};
use crate::object::own;
use crate::object::own::{DOCKER_CONFIG, PULL_SECRET};
use crate::registry::{Credentials, Registry};
use crate::ui;

/// The logins for the earlier registries that `rollback` may return to.
const FORMER: &str = "gpubundle-former-logins";
const FORMER_KEY: &str = "logins.json";
const FLAGS: &str = "`--pull-username` and `--pull-password-file`";

/// Deliberately not `Debug`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl Login {
    /// None for a token, which nodes cannot use.
    pub fn of(credentials: &Credentials) -> Option<Self> {
        match credentials {
            Credentials::Password { username, password } => Some(Self {
                username: username.clone(),
                password: password.clone(),
            }),
            Credentials::IdentityToken(_) => None,
        }
    }

    pub fn credentials(self) -> Credentials {
        Credentials::Password {
            username: self.username,
            password: self.password,
        }
    }
}

/// What the cluster remembers.
#[derive(Default)]
pub struct Remembered {
    /// By the host that nodes pull from. None says that they pulled with no login.
    by_host: BTreeMap<String, Option<Login>>,
    last: Option<Site>,
    /// A Secret with the name of ours is there, and we did not make it.
    is_secret_foreign: bool,
}

/// The logins that one command was given.
#[derive(Default)]
pub struct Given {
    /// From `--pull-username`.
    pub pull: Option<Login>,
    /// From `--username`.
    pub typed: Option<Login>,
    /// The one that pushes: `typed`, or else one from Docker's files.
    pub push: Option<Login>,
}

struct Choice {
    login: Option<Login>,
    /// What the user should be told.
    notice: Option<String>,
}

fn pull_host(site: &Site) -> String {
    site.pull_registry
        .as_ref()
        .unwrap_or(&site.registry)
        .host
        .to_string()
}

impl Remembered {
    pub async fn read(found: &Found<'_>) -> Result<Self> {
        let cluster = found.cluster;
        let former = cluster
            .secret(FORMER, FORMER_KEY)
            .await?
            .unwrap_or_default();
        let mut remembered = Self {
            by_host: serde_json::from_slice(&former).unwrap_or_default(),
            last: found.state.as_ref().map(|state| state.site.clone()),
            is_secret_foreign: false,
        };
        // A release that names our Secret has a login, even if somebody has deleted the Secret.
        let names_secret = found
            .record
            .iter()
            .any(|record| record.values.to_string().contains(PULL_SECRET));
        if let Some(last) = remembered
            .last
            .as_ref()
            .filter(|last| last.pull_secret.is_none() && !names_secret)
        {
            remembered.by_host.insert(pull_host(last), None);
        }
        let secret = cluster
            .find(&named(
                "v1",
                "Secret",
                Some(cluster.namespace()),
                PULL_SECRET,
            ))
            .await?;
        remembered.is_secret_foreign = secret.is_some_and(|secret| !own::is_ours(&secret));
        if !remembered.is_secret_foreign {
            let config = cluster
                .secret(PULL_SECRET, DOCKER_CONFIG)
                .await?
                .unwrap_or_default();
            let config: Value = serde_json::from_slice(&config).unwrap_or_default();
            for (host, entry) in config["auths"].as_object().into_iter().flatten() {
                remembered
                    .by_host
                    .insert(host.clone(), Login::deserialize(entry).ok());
            }
        }
        Ok(remembered)
    }

    fn last_host(&self) -> Option<String> {
        self.last.as_ref().map(pull_host)
    }

    /// None if nothing is known of this registry.
    pub fn of(&self, site: &Site) -> Option<&Option<Login>> {
        // A new `--pull-registry` is another name for the same registry.
        let same_registry = self
            .last
            .as_ref()
            .filter(|last| last.registry.host == site.registry.host);
        self.by_host
            .get(&pull_host(site))
            .or_else(|| self.by_host.get(&pull_host(same_registry?)))
    }

    /// Gives the login with which nodes are to pull, and says what it chose. A `registry` with no login gets it too.
    pub fn settle(
        &self,
        site: &mut Site,
        mut given: Given,
        registry: &mut Registry,
    ) -> Option<Login> {
        if given.pull.is_some() {
            site.pull_secret = None;
        } else if self.is_secret_foreign && site.pull_secret.is_none() {
            site.pull_secret = Some(PULL_SECRET.into());
        }
        given.push = registry.credentials.as_ref().and_then(Login::of);
        let Choice { login, mut notice } = choose(self.of(site), given);
        if login.is_none() && matches!(registry.credentials, Some(Credentials::IdentityToken(_))) {
            notice = Some(format!(
                "the stored login is a token that nodes cannot use; if they need one, give {FLAGS}"
            ));
        }
        if let Some(notice) = notice.filter(|_| site.pull_secret.is_none()) {
            ui::warn(notice);
        }
        if registry.credentials.is_none() {
            registry.credentials = login.clone().map(Login::credentials);
        }
        login
    }

    /// Keeps the logins for the registries of the installs in `state` that worked, and no others. The pull secret
    /// has the login for its present registry once `is_applied`.
    pub async fn keep_former(
        &self,
        state: &State,
        is_applied: bool,
        cluster: &Cluster,
    ) -> Result<()> {
        let mut former = BTreeMap::new();
        for host in state.working.iter().map(|working| pull_host(&working.site)) {
            let is_in_secret = host == pull_host(&state.site)
                && (is_applied || self.last_host() == Some(host.clone()));
            if let Some(login) = self.by_host.get(&host).filter(|_| !is_in_secret) {
                former.insert(host, login);
            }
        }
        let secret = own::secret(
            cluster.namespace(),
            FORMER,
            "Opaque",
            [(FORMER_KEY, serde_json::to_vec(&former)?)],
        )?;
        if former.is_empty() {
            cluster.delete(&secret).await
        } else {
            cluster.apply(&secret).await.map(drop)
        }
    }
}

fn choose(known: Option<&Option<Login>>, given: Given) -> Choice {
    if given.pull.is_some() {
        return Choice {
            login: given.pull,
            notice: None,
        };
    }
    let first = match (known, given.typed) {
        // The same user with a new password.
        (Some(Some(kept)), Some(typed)) if typed.username == kept.username => {
            return Choice {
                login: Some(typed),
                notice: None,
            };
        }
        (Some(Some(kept)), typed) => {
            let notice = format!(
                "the nodes go on pulling as {}; to change that, give {FLAGS}",
                kept.username
            );
            return Choice {
                login: Some(kept.clone()),
                notice: typed.map(|_| notice),
            };
        }
        (Some(None), typed) => typed,
        (None, _) => given.push,
    };
    let notice = first.as_ref().map(|login| {
        format!(
            "the nodes will pull as {}, the login that pushes; for a read-only one, give {FLAGS}",
            login.username
        )
    });
    Choice {
        login: first,
        notice,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(text: &str) -> Option<Login> {
        text.split_once(':').map(|(username, password)| Login {
            username: username.into(),
            password: password.into(),
        })
    }

    #[test]
    fn the_pull_login_changes_only_on_a_flag() {
        // What the cluster has, `--pull-username`, `--username`, Docker's file, and the result.
        for (known, pull, typed, stored, chosen) in [
            (Some("robot:1"), "", "", "alice:2", "robot:1"),
            (Some("robot:1"), "", "admin:3", "", "robot:1"),
            (Some("robot:1"), "", "robot:4", "", "robot:4"),
            (Some("robot:1"), "other:5", "admin:3", "", "other:5"),
            (Some(""), "", "", "alice:2", ""),
            (Some(""), "", "admin:3", "", "admin:3"),
            (None, "", "", "alice:2", "alice:2"),
            (None, "robot:1", "admin:3", "", "robot:1"),
        ] {
            let given = Given {
                pull: login(pull),
                typed: login(typed),
                push: login(typed).or(login(stored)),
            };
            assert!(
                choose(known.map(login).as_ref(), given).login == login(chosen),
                "{known:?} {pull} {typed} {stored}"
            );
        }
    }
}
