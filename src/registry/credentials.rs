//! Logins, from the command line or from the files of Docker and Podman.

use std::path::{Path, PathBuf};

use docker_credential::{CredentialRetrievalError, DockerCredential};

use super::path_from_env;
use crate::error::{Error, Result};
use crate::messages::t;
use crate::oci::Host;
use crate::text;
use crate::{files, ui};

/// Credentials open one registry. They are deliberately not `Debug`.
#[derive(Clone)]
pub enum Credentials {
    Password { username: String, password: String },
    IdentityToken(String),
}

impl Credentials {
    pub(super) fn secret(&self) -> &str {
        match self {
            Self::Password { password, .. } => password,
            Self::IdentityToken(token) => token,
        }
    }
}

/// Returns the stored login for `host`. A broken file only warns: the registry may need no login.
pub fn stored(host: &Host) -> Option<Credentials> {
    for path in config_files() {
        match read_login(&path, host) {
            Ok(Some(credentials)) => {
                tracing::debug!("using the login for {host} in {}", path.display());
                return Some(credentials);
            }
            Ok(None) => {}
            Err(error) => ui::warn(error.message),
        }
    }
    None
}

fn config_files() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(path) = path_from_env("REGISTRY_AUTH_FILE") {
        paths.push(path);
    }
    if let Some(folder) = path_from_env("DOCKER_CONFIG") {
        paths.push(folder.join("config.json"));
    } else if let Some(home) = path_from_env("HOME") {
        paths.push(home.join(".docker/config.json"));
    }
    if let Some(folder) = path_from_env("XDG_RUNTIME_DIR") {
        paths.push(folder.join("containers/auth.json"));
    }
    paths.retain(|path| path.exists());
    paths
}

fn read_login(path: &Path, host: &Host) -> Result<Option<Credentials>> {
    let server = match host.as_str() {
        "docker.io" => "https://index.docker.io/v1/",
        other => other,
    };
    let bytes = files::read(path, files::MAX_TEXT_BYTES)?;
    let config = text::decode_lossy(&bytes);
    let problem = match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(username, password)) => {
            return Ok(Some(Credentials::Password { username, password }));
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            return Ok(Some(Credentials::IdentityToken(token)));
        }
        Err(CredentialRetrievalError::NoCredentialConfigured) => return Ok(None),
        // The protocol of credential helpers has only these words for a login that is not there.
        Err(CredentialRetrievalError::HelperFailure { stdout, .. })
            if stdout.contains("not found") =>
        {
            return Ok(None);
        }
        // The helper's own output is neither shown nor kept as a source: it may hold the secret.
        Err(CredentialRetrievalError::HelperFailure { helper, .. }) => {
            t!(registry_stored_login_helper_failed, helper)
        }
        Err(CredentialRetrievalError::ConfigReadError) => t!(registry_stored_login_not_json),
        Err(other) => other.to_string(),
    };
    Err(Error::failed(t!(
        registry_stored_login_unreadable,
        host,
        path = path.display(),
        problem
    )))
}
