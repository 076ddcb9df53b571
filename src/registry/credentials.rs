//! Logins, from the command line or from Docker's and Podman's files.

use std::env;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};

use crate::oci::Host;
use crate::{files, ui};

/// Deliberately not `Debug`.
#[derive(Clone)]
pub enum Credentials {
    Password { username: String, password: String },
    IdentityToken(String),
}

fn config_files() -> Vec<PathBuf> {
    let folder = |name: &str| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let docker = folder("DOCKER_CONFIG")
        .or_else(|| Some(folder("HOME")?.join(".docker")))
        .map(|folder| folder.join("config.json"));
    let podman = folder("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json"));
    [folder("REGISTRY_AUTH_FILE"), docker, podman]
        .into_iter()
        .flatten()
        .filter(|path| path.exists())
        .collect()
}

/// The stored login for `host`. A broken file only warns: the registry may need no login.
pub fn stored(host: &Host) -> Option<Credentials> {
    let server = if host.as_str() == "docker.io" {
        "https://index.docker.io/v1/"
    } else {
        host.as_str()
    };
    config_files().into_iter().find_map(|path| {
        let text = files::parse(&path, |text| Ok(text.to_owned()))
            .inspect_err(|error| ui::warn(&error.message))
            .ok()?;
        let problem = match docker_credential::get_credential_from_reader(text.as_bytes(), server) {
            Ok(DockerCredential::UsernamePassword(username, password)) => {
                return Some(Credentials::Password { username, password });
            }
            Ok(DockerCredential::IdentityToken(token)) => {
                return Some(Credentials::IdentityToken(token));
            }
            Err(CredentialRetrievalError::NoCredentialConfigured) => return None,
            Err(CredentialRetrievalError::HelperFailure { stdout, .. })
                if stdout.contains("not found") =>
            {
                return None;
            }
            // The helper's own output is not shown: it may hold the secret.
            Err(CredentialRetrievalError::HelperFailure { helper, .. }) => {
                format!("its helper `{helper}` failed")
            }
            Err(CredentialRetrievalError::ConfigReadError) => "it is not valid JSON".into(),
            Err(other) => other.to_string(),
        };
        ui::warn(format!(
            "no login for {host} could be read from {}: {problem}",
            path.display()
        ));
        None
    })
}
