//! One suite of an apt archive.

use url::Url;

use super::{List, MAX_SUMMARY_BYTES, refuse_web_page};
use crate::catalog::Arch;
use crate::error::{Error, Kind, Result, or_none};
use crate::net;
use crate::net::Net;
use crate::oci::Digest;
use crate::packages::deb::Stanza;
use crate::packages::openpgp::{Cleartext, Keyring};

pub const POCKETS: [&str; 3] = ["", "-updates", "-security"];

/// Nothing from it may be trusted until `verify` has passed. That can come late, because the keyring is
/// in the driver's image.
pub struct Suite {
    root: Url,
    /// The folder of its InRelease.
    base: Url,
    url: Url,
    signed: Cleartext,
}

impl Suite {
    /// None when the archive has no such suite. A flat repository's has no name.
    pub async fn fetch(root: &Url, name: &str, net: &Net) -> Result<Option<Self>> {
        let base = if name.is_empty() {
            root.clone()
        } else {
            net::below(root, &format!("dists/{name}"))
        };
        let url = net::below(&base, "InRelease");
        let Some(bytes) = or_none(net.fetch(&url, MAX_SUMMARY_BYTES).await)? else {
            return Ok(None);
        };
        refuse_web_page(&bytes, &url)?;
        let wrong = |what: String| {
            Error::failed(format!("{} {what}", net::public(&url))).hint("use another mirror")
        };
        let signed =
            Cleartext::parse(&bytes).ok_or_else(|| wrong("has no readable signature".into()))?;
        // A valid signature on another suite's file would bring another release's packages.
        let text = signed.text();
        let names = ["Suite", "Codename"].map(|field| Stanza::parse(&text).get(field));
        let is_unnamed = name.is_empty() || names == ["", ""];
        if !(is_unnamed
            || names.contains(&name)
            || (names[0].is_empty() && name.starts_with(names[1])))
        {
            return Err(wrong(format!(
                "describes `{}`, not `{name}`",
                crate::text::excerpt(names[0])
            )));
        }
        Ok(Some(Self {
            root: root.clone(),
            base,
            url,
            signed,
        }))
    }

    pub fn verify(&self, keyring: &Keyring) -> Result<()> {
        keyring.verify_cleartext(&self.signed).map_err(|error| {
            error
                .context(net::public(&self.url))
                .hint("use another mirror or, if this archive has its own key, give that with `--apt-keyring FILE`")
        })
    }

    /// The package lists of `main`, or of all the other components.
    pub async fn lists(&self, main: bool, arch: Arch, net: &Net) -> Result<Vec<List>> {
        let text = self.signed.text();
        let release = Stanza::parse(&text);
        let mut lists = Vec::new();
        for component in release
            .get("Components")
            .split_whitespace()
            .filter(|component| (*component == "main") == main)
        {
            lists.extend(
                self.list(&release, &format!("{component}/binary-{arch}/"), net)
                    .await?,
            );
        }
        Ok(lists)
    }

    pub async fn flat_list(&self, net: &Net) -> Result<Option<List>> {
        self.list(&Stanza::parse(&self.signed.text()), "", net)
            .await
    }

    async fn list(&self, release: &Stanza<'_>, folder: &str, net: &Net) -> Result<Option<List>> {
        let url = |name: &str| net::below(&self.base, &format!("{folder}{name}"));
        let mut absent = None;
        for name in ["Packages.xz", "Packages.gz", "Packages"] {
            let line = release
                .get("SHA256")
                .lines()
                .find(|line| line.split_whitespace().nth(2) == Some(&format!("{folder}{name}")));
            let Some(promised) =
                line.and_then(|line| Digest::from_hex(line.split_whitespace().next()?).ok())
            else {
                continue;
            };
            // By its hash, a file cannot change under us while the archive is being published.
            let by_hash = (release.get("Acquire-By-Hash") == "yes")
                .then(|| format!("by-hash/SHA256/{}", promised.hex()));
            for name in by_hash.iter().map(String::as_str).chain([name]) {
                match List::fetch(url(name), &self.root, promised, &self.url, net).await {
                    Err(error) if matches!(error.kind, Kind::NotFound | Kind::Denied) => {
                        absent = Some(error)
                    }
                    outcome => return outcome.map(Some),
                }
            }
        }
        absent.map_or(Ok(None), |error| {
            Err(error.hint("check that `--apt-mirror` carries this architecture"))
        })
    }
}
