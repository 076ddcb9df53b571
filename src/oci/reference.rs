//! Names of registries, of places in them, and of images.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::Digest;
use crate::error::{Error, Result};
use crate::text::{excerpt, serde_as_text};

const DOCKER_HUB: &str = "docker.io";
const MAX_REPOSITORY_BYTES: usize = 255;

/// `HOST[:PORT]`, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host(String);

impl Host {
    pub fn of(url: &Url) -> Self {
        let name = url.host_str().unwrap_or_default();
        Self(
            url.port()
                .map_or_else(|| name.to_owned(), |port| format!("{name}:{port}")),
        )
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Host {
    type Err = Error;

    /// A pasted URL gives its host.
    fn from_str(text: &str) -> Result<Self> {
        text.parse::<Location>().map(|location| location.host)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `HOST[/PATH]`: a registry and a folder in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub host: Host,
    pub path: String,
    /// It was typed with `http://`.
    pub plain_http: bool,
}

impl Location {
    /// The repository called `name` in this folder.
    pub fn repository(&self, name: &str) -> String {
        if self.path.is_empty() {
            name.to_owned()
        } else {
            format!("{}/{name}", self.path)
        }
    }

    /// Checks that image names which start this way are valid and mean this host.
    pub fn require_image_prefix(&self) -> Result<()> {
        if !names_a_host(&self.host.0) {
            return Err(
                Error::usage(format!("nodes would look for `{self}` on Docker Hub")).hint(format!(
                    "give the registry's full name, or add its port as in `{}:443`",
                    self.host
                )),
            );
        }
        format!("{self}/image")
            .parse::<Reference>()
            .map(drop)
            .map_err(|_| {
                Error::usage(format!("`{self}` cannot start an image name"))
                    .hint("give a host name or an IPv4 address")
            })
    }

    pub fn require_valid_path(&self) -> Result<()> {
        format!("host.example/{}", self.repository("image"))
            .parse::<Reference>()
            .map(drop)
            .map_err(|_| {
                Error::usage(format!(
                    "`{}` is not a path that registries accept",
                    self.path
                ))
                .hint("use lower-case letters, digits and `._-`")
            })
    }
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains('@') {
            return Err(Error::usage("a registry's name cannot hold a login")
                .hint("use `--username` with `--password-stdin`"));
        }
        let typed = text.trim();
        let (scheme, rest) = typed.split_once("://").unwrap_or(("https", typed));
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let scheme = scheme.to_lowercase();
        let odd =
            rest.contains(|c: char| c.is_whitespace() || c.is_control() || "?#\\".contains(c));
        if odd
            || !["http", "https", "oci"].contains(&scheme.as_str())
            || Url::parse(&format!("https://{host}/")).is_err()
        {
            return Err(Error::usage(format!(
                "`{}` is not HOST[:PORT][/PATH]",
                excerpt(typed)
            )));
        }
        Ok(Self {
            host: Host(host.to_lowercase()),
            path: path.trim_matches('/').to_owned(),
            plain_http: scheme == "http",
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}",
            self.host,
            if self.path.is_empty() { "" } else { "/" },
            self.path
        )
    }
}

/// An image's full name. It has a tag, a digest or both.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub host: Host,
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<Digest>,
}

impl Reference {
    /// What to ask a registry for: the digest wins over the tag.
    pub fn selector(&self) -> String {
        self.digest
            .map(|digest| digest.to_string())
            .or_else(|| self.tag.clone())
            .unwrap_or_default()
    }

    pub fn last_segment(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }
}

/// The distribution grammar. `oci-spec` compiles it for Unicode, which costs every command 50 ms and 25 MiB.
static GRAMMAR: LazyLock<Regex> = LazyLock::new(|| {
    let (label, segment) = (
        "[[:alnum:]]+(-+[[:alnum:]]+)*",
        "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*",
    );
    let name = format!(r"({label}(\.{label})*(:[0-9]+)?/)?{segment}(/{segment})*");
    let (tag, digest) = (
        "[[:word:]][[:word:].-]{0,127}",
        "[a-z0-9]+:[[:xdigit:]]{32,}",
    );
    Regex::new(&format!(
        "^(?<name>{name})(:(?<tag>{tag}))?(@(?<digest>{digest}))?$"
    ))
    .expect("the grammar is valid")
});

/// Any other first segment is a folder on Docker Hub.
fn names_a_host(segment: &str) -> bool {
    segment.contains(['.', ':']) || segment == "localhost"
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A password may have spaces and quotes, where the redactor would take it to end.
        if text
            .rsplit_once('@')
            .is_some_and(|(before, after)| before.contains(':') && after.contains('/'))
        {
            return Err(Error::usage("an image's name cannot hold a login")
                .hint("use `--username` with `--password-stdin`, or run `docker login`"));
        }
        let invalid = || {
            Error::usage(format!("`{}` is not an image reference", excerpt(text)))
                .hint("write HOST/PATH:TAG or HOST/PATH@sha256:DIGEST, with the path in lower case")
        };
        let parts = GRAMMAR.captures(text.trim()).ok_or_else(invalid)?;
        let part = |name: &str| parts.name(name).map(|part| part.as_str());
        let (host, repository) = match parts["name"].split_once('/') {
            Some(("index.docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if names_a_host(host) => (host, path),
            _ => (DOCKER_HUB, &parts["name"]),
        };
        let host = Host(host.to_lowercase());
        let folder = if host.0 == DOCKER_HUB && !repository.contains('/') {
            "library/"
        } else {
            ""
        };
        let repository = format!("{folder}{repository}");
        if repository.len() > MAX_REPOSITORY_BYTES || repository.contains(char::is_uppercase) {
            return Err(invalid());
        }
        let digest = part("digest").map(str::parse).transpose()?;
        Ok(Self {
            host,
            repository,
            tag: part("tag")
                .or(digest.is_none().then_some("latest"))
                .map(str::to_owned),
            digest,
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest
            .iter()
            .try_for_each(|digest| write!(f, "@{digest}"))
    }
}

serde_as_text!(Host, Location, Reference);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_mean_docker_hub() {
        assert_eq!(
            "busybox".parse::<Reference>().unwrap().to_string(),
            "docker.io/library/busybox:latest"
        );
    }

    #[test]
    fn a_pasted_url_is_a_location() {
        let location: Location = "HTTP://Harbor.Example:8080/gpu/".parse().unwrap();
        assert_eq!(
            (location.to_string().as_str(), location.plain_http),
            ("harbor.example:8080/gpu", true)
        );
        assert!(
            "harbor/gpu"
                .parse::<Location>()
                .unwrap()
                .require_image_prefix()
                .is_err()
        );
        assert!(
            "harbor.example/GPU"
                .parse::<Location>()
                .unwrap()
                .require_valid_path()
                .is_err()
        );
    }

    #[test]
    fn it_agrees_with_oci_spec_and_whatever_parses_prints_as_itself() {
        let digest = format!("@{}", Digest::of(""));
        let pieces = [
            "nvcr.io", "/", "/", "a", "b-c", ":", ":5000", "v1.2", "..", "@", " ", "A", "驱",
            &digest,
        ];
        let long = "x".repeat(127);
        let pieces = [
            &pieces[..],
            &["_", "-", "localhost", "index.docker.io", "docker.io", &long],
        ]
        .concat();
        let mut random = fastrand::Rng::with_seed(2);
        let mut parsed = 0;
        for _ in 0..20_000 {
            let text: String = (0..random.usize(1..7))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let theirs = text
                .trim()
                .parse::<oci_spec::distribution::Reference>()
                .ok();
            let theirs = theirs.filter(|theirs| {
                text.is_ascii() && !theirs.repository().contains(char::is_uppercase)
            });
            let ours = text.parse::<Reference>().ok();
            assert_eq!(
                ours.as_ref().map(|ours| (
                    ours.host.to_string(),
                    ours.repository.as_str(),
                    ours.tag.as_deref()
                )),
                theirs.as_ref().map(|theirs| (
                    theirs.registry().to_lowercase(),
                    theirs.repository(),
                    theirs.tag()
                )),
                "{text}"
            );
            if let Some(reference) = ours {
                parsed += 1;
                assert_eq!(
                    reference.to_string().parse::<Reference>().unwrap(),
                    reference,
                    "{text}"
                );
                assert!(
                    !reference
                        .repository
                        .split('/')
                        .any(|segment| segment == ".."),
                    "{text}"
                );
            }
        }
        assert!(parsed > 100);
    }
}
