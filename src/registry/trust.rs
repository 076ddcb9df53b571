//! The settings with which each container runtime trusts a registry.

use serde::Serialize;

use crate::catalog::runtimes::{RUNTIMES, Runtime};
use crate::oci::Host;

pub enum Trust {
    PlainHttp,
    /// The certificate, if it is at hand.
    Ca(Option<String>),
}

#[derive(Serialize)]
pub struct Setting {
    pub runtime: &'static str,
    pub files: Vec<File>,
    pub then: String,
}

#[derive(Serialize)]
pub struct File {
    pub path: String,
    pub content: String,
}

pub fn settings(host: &Host, trust: &Trust, only: Option<&'static Runtime>) -> Vec<Setting> {
    let setting = |runtime: &'static Runtime| {
        let known = &RUNTIMES.trust[&runtime.trust];
        let fill = |text: &str| {
            text.replace("{folder}", &runtime.trust_folder)
                .replace("{host}", host.as_str())
                .replace("{runtime}", &runtime.name)
        };
        let file = |content: &str| File {
            path: fill(&known.path),
            content: fill(content),
        };
        let (files, then) = match trust {
            Trust::PlainHttp => (vec![file(&known.plain_http)], fill(&known.then)),
            Trust::Ca(certificate) => {
                let content = certificate.clone().unwrap_or(
                    "(the registry's CA certificate; not needed if a public CA issued it)\n".into(),
                );
                let files = known.ca.iter().map(|content| file(content)).chain([File {
                    path: fill(&known.ca_path),
                    content,
                }]);
                (
                    files.collect(),
                    if known.ca.is_some() {
                        fill(&known.then)
                    } else {
                        "nothing; it is read at the next pull".into()
                    },
                )
            }
        };
        Setting {
            runtime: &runtime.name,
            files,
            then,
        }
    };
    RUNTIMES
        .runtime
        .iter()
        .filter(|runtime| only.is_none_or(|only| only == *runtime))
        .map(setting)
        .collect()
}
