//! `gpubundle keygen` and `gpubundle sign`

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::bundle::Bundle;
use crate::bundle::signature::PrivateKey;
use crate::error::Result;
use crate::files;
use crate::files::Guard;
use crate::ui;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gpubundle keygen -o release     # writes release.key and release.pub"
)]
pub struct KeygenArgs {
    /// The name of both files, before .key and .pub
    #[arg(long, short, value_name = "NAME", default_value = "gpubundle")]
    output: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  gpubundle sign bundle.tar --sign-key gpubundle.key")]
pub struct SignArgs {
    /// The bundle, which is signed in place
    bundle: PathBuf,
    /// The private key
    #[arg(long, visible_alias = "key", value_name = "FILE")]
    sign_key: PathBuf,
}

pub fn read_key(path: &Path) -> Result<PrivateKey> {
    files::parse_unicode(path, PrivateKey::parse)
}

pub fn keygen(args: &KeygenArgs) -> Result<()> {
    let name = match &args.output {
        folder if folder.is_dir() => folder.join("gpubundle"),
        file if file
            .extension()
            .is_some_and(|end| end == "key" || end == "pub") =>
        {
            file.with_extension("")
        }
        name => name.clone(),
    };
    let [private, public] = [".key", ".pub"].map(|end| files::with_suffix(&name, end));
    files::require_free(&private)?;
    files::require_free(&public)?;
    let key = PrivateKey::generate()?;
    let [private_pem, public_pem] = key.to_pem()?;
    files::write_from(&private, private_pem.as_bytes(), files::PRIVATE)?;
    files::write(&public, public_pem)?;
    let fingerprint = key.public()?.fingerprint;
    ui::step(format!(
        "Made key {}. Keep the first file secret; take the second inside, apart from the bundles",
        fingerprint.short()
    ));
    ui::result(
        json!({"private_key": private, "public_key": public, "fingerprint": fingerprint}),
        format!("{}\n{}", private.display(), public.display()),
    )
}

pub fn sign(args: &SignArgs) -> Result<()> {
    let key = read_key(&args.sign_key)?;
    let mut forms = vec![Bundle::open(&args.bundle, None)?];
    let path = forms[0].path.clone();
    // The whole file and the parts share one lock and signature beside them, so both are signed.
    if let Some(other) = forms[0].other_form() {
        if other.lock_bytes == forms[0].lock_bytes {
            forms.push(other);
        } else {
            ui::warn(format!(
                "{} is another bundle under the same name, and is left alone",
                other.first_file().display()
            ));
        }
    }
    let guard = Guard::new(vec![args.sign_key.clone()]);
    for form in &forms {
        form.check_signable(&guard)?;
    }
    forms[0].verify()?;
    let signature = key.sign(&forms[0].lock_bytes)?;
    for form in &forms {
        form.sign(&signature)?;
    }
    for other in &forms[1..] {
        ui::detail(format!(
            "{} is the same bundle, and was signed too",
            other.first_file().display()
        ));
    }
    let fingerprint = key.public()?.fingerprint;
    ui::result(
        json!({"bundle": path, "fingerprint": fingerprint}),
        format!(
            "{} is signed by key {}",
            path.display(),
            fingerprint.short()
        ),
    )
}
