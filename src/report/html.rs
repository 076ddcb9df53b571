//! One self-contained page for a change board.

use quick_xml::escape::escape;

use super::contents;
use crate::bundle::LockSource;
use crate::catalog::advisories::ADVISORIES;
use crate::catalog::privileges::{PRIVILEGES, Workload};
use crate::format::Lock;
use crate::format::lock::{Input, Role};
use crate::format::profile::DevLinks;
use crate::text::{join, size, unique, yaml};

/// Each cell is text. A line break in it is kept, and a digest is set in small fixed-width type.
fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |line: &str| {
        if line.starts_with("sha256:") {
            format!("<code>{}</code>", escape(line))
        } else {
            escape(line).into_owned()
        }
    };
    let cell = |text: &String| format!("<td>{}</td>", join(text.lines().map(line), "<br>"));
    let body = join(
        rows.into_iter()
            .map(|row| format!("<tr>{}</tr>", join(row.iter().map(cell), ""))),
        "\n",
    );
    if body.is_empty() {
        return "<p>None.</p>".into();
    }
    format!(
        "<table><thead><tr>{}</tr></thead><tbody>\n{body}\n</tbody></table>",
        join(headings.map(|name| format!("<th>{name}</th>")), "")
    )
}

fn bytes(size_in_bytes: u64, left_out: bool) -> String {
    format!(
        "{}{}",
        size(size_in_bytes),
        if left_out { "\nleft out" } else { "" }
    )
}

fn origin(input: &Input) -> String {
    format!("{}\n{}", input.origin, input.content.digest)
}

fn is_used(workload: &Workload, lock: &Lock) -> bool {
    match workload.key.as_str() {
        "gpubundle.links" => {
            lock.gpu_operator.driver.is_some() && lock.gpu_operator.dev_links != DevLinks::Never
        }
        "gpubundle.probe" => true,
        "gpubundle.packages" => lock.stocked().any(|(_, packages)| packages.for_driver),
        key => lock
            .images
            .iter()
            .any(|locked| locked.used_by.contains(key)),
    }
}

pub fn page(
    LockSource {
        name,
        lock,
        digest,
        bundle,
    }: &LockSource,
) -> String {
    let mut facts = contents::facts(lock);
    facts.extend(
        lock.base
            .iter()
            .map(|base| ("Delta on".into(), format!("{}\n{}", base.name, base.lock))),
    );
    facts.extend(bundle.iter().flat_map(|bundle| {
        let signed = if bundle.signature.is_some() {
            "present; check it with gpubundle verify --key"
        } else {
            "none"
        };
        [
            ("Size".into(), size(bundle.size)),
            ("Signature".into(), signed.into()),
        ]
    }));
    facts.push(("Lock".into(), digest.to_string()));

    let advisories = contents::advisories(lock)
        .into_iter()
        .map(|(advisory, locked, fixed)| {
            [
                advisory.id.clone(),
                format!("{}\n{}", locked.reference, advisory.summary),
                fixed.to_string(),
            ]
        });
    let workloads = PRIVILEGES
        .workload
        .iter()
        .filter(|workload| is_used(workload, lock));
    let privileges = workloads.map(|workload| {
        [
            workload.name.clone(),
            workload.rights.join("\n"),
            workload.host_paths.join(", "),
        ]
    });
    let images = contents::images(lock).map(|locked| {
        let role = match locked.role {
            Role::Upstream => join(&locked.used_by, "\n"),
            Role::Signature | Role::Referrer => "attachment".into(),
            _ => "built by gpubundle".into(),
        };
        [
            format!("{}\n{}", locked.reference, locked.top().digest),
            role,
            bytes(locked.size(), contents::is_omitted(lock, locked)),
        ]
    });
    let packages = lock.packages().map(|package| {
        let left_out = package
            .stored
            .is_some_and(|stored| lock.omits(stored.layer));
        [
            format!("{}\n{}", package.name, package.version),
            origin(&package.input),
            bytes(package.input.content.size, left_out),
        ]
    });
    let programs = contents::programs(lock)
        .into_iter()
        .map(|(name, version, input)| {
            let left_out = lock.omits(input.content.digest)
                || (name == crate::bundle::INSTALLER && !lock.files.contains_key(name));
            [
                format!("{name}\n{}", version.unwrap_or_default()),
                origin(input),
                bytes(input.content.size, left_out),
            ]
        });
    let parts = [
        ("name", escape(name).into_owned()),
        ("facts", table(["", ""], facts.into_iter().map(Into::into))),
        ("advisories_date", ADVISORIES.as_of.clone()),
        (
            "advisories",
            table(
                ["Advisory", "Image and fault", "Fixed in"],
                unique(advisories),
            ),
        ),
        ("privileges_date", PRIVILEGES.as_of.clone()),
        (
            "privileges",
            table(["Workload", "Rights", "Host paths"], privileges),
        ),
        (
            "images",
            table(["Origin and digest", "Used for", "Size"], images),
        ),
        (
            "packages",
            table(["Package", "Origin and digest", "Size"], packages),
        ),
        (
            "programs",
            table(["Program", "Origin and digest", "Size"], programs),
        ),
        (
            "values",
            escape(yaml::write(&lock.gpu_operator.values).unwrap_or_default()).into_owned(),
        ),
    ];
    // In one pass, so that no text of a user's is taken for a placeholder.
    let pieces = include_str!("../../templates/review.html").split("@@");
    pieces
        .map(|piece| {
            parts
                .iter()
                .find(|(name, _)| *name == piece)
                .map_or(piece, |(_, filled)| filled)
        })
        .collect()
}
