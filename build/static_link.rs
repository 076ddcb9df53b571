//! Links the binary statically on GNU/Linux, however it is built.
//!
//! `gpubundle` runs on hosts that have nothing and in an image with no base, and `cargo install`
//! reads no flags from the project, so `+crt-static` cannot be relied on. Instead the linker is
//! given a folder in which each shared C library is a script that names its static twin.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const STATIC_TWINS: [(&str, &str); 7] = [
    ("c", "GROUP(-l:libc.a -l:libgcc_eh.a -l:libgcc.a)"),
    ("gcc_s", "INPUT(-l:libgcc_eh.a)"),
    ("m", "INPUT(-l:libm.a)"),
    ("dl", "INPUT(-l:libdl.a)"),
    ("pthread", "INPUT(-l:libpthread.a)"),
    ("rt", "INPUT(-l:librt.a)"),
    ("util", "INPUT(-l:libutil.a)"),
];

/// Tells cargo how to link.
pub fn configure() -> io::Result<()> {
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let gnu_linux =
        setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    if !gnu_linux || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    if !has_static_libc() {
        return Err(io::Error::other(
            "gpubundle links statically and libc.a is missing: install libc6-dev (Debian, Ubuntu) or glibc-static (Fedora, RHEL)",
        ));
    }
    let folder = PathBuf::from(setting("OUT_DIR"));
    for (library, script) in STATIC_TWINS {
        fs::write(folder.join(format!("lib{library}.so")), script)?;
    }
    println!("cargo::rustc-link-arg=-L{}", folder.display());
    println!("cargo::rustc-link-arg=-static-pie");
    Ok(())
}

fn has_static_libc() -> bool {
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    match Command::new(linker).arg("-print-file-name=libc.a").output() {
        Ok(answer) if answer.status.success() => {
            Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_file()
        }
        // A linker that cannot be asked gives its own error later.
        _ => true,
    }
}
