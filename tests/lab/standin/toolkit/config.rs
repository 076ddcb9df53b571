//! The toolkit's changes to containerd's file, for versions 2 and 3 of its format. No I/O.
//!
//! Follows NVIDIA/nvidia-container-toolkit v1.17.4, pkg/config/engine/containerd/config.go.

use toml::{Table, Value};

use crate::Result;

/// The ending of each handler's name, and of its program's.
pub const MODES: [(&str, &str); 3] = [("", ""), ("-cdi", ".cdi"), ("-legacy", ".legacy")];

pub struct Runtime {
    pub name: String,
    pub program: String,
    pub is_default: bool,
}

pub fn version(file: &Table) -> i64 {
    if file.is_empty() {
        return 2;
    }
    file.get("version").and_then(Value::as_integer).unwrap_or(1)
}

/// Makes the table if it is absent.
fn table<'a>(parent: &'a mut Table, key: &str) -> Result<&'a mut Table> {
    let value = parent.entry(key).or_insert(Table::new().into());
    value
        .as_table_mut()
        .ok_or_else(|| format!("{key} is not a table").into())
}

/// The section that has the handlers, and names the default one.
fn section(file: &mut Table) -> Result<&mut Table> {
    let version = version(file);
    let plugin = match version {
        2 => "io.containerd.grpc.v1.cri",
        3 => "io.containerd.cri.v1.runtime",
        _ => return Err(format!("unsupported config version: {version}").into()),
    };
    file.insert("version".into(), version.into());
    let plugins = table(file, "plugins")?;
    table(table(plugins, plugin)?, "containerd")
}

/// Each new handler is a copy of runc's, with another program.
pub fn add_runtimes(file: &mut Table, runtime: &Runtime) -> Result {
    let section = section(file)?;
    let handlers = table(section, "runtimes")?;
    // A dump of containerd's settings has this handler, even if the file does not.
    let runc = table(handlers, "runc")?;
    runc.entry("runtime_type")
        .or_insert("io.containerd.runc.v2".into());
    let runc = runc.clone();
    for (name_ending, program_ending) in MODES {
        let mut handler = runc.clone();
        let program = format!("{}{program_ending}", runtime.program);
        table(&mut handler, "options")?.insert("BinaryName".into(), program.into());
        handlers.insert(format!("{}{name_ending}", runtime.name), handler.into());
    }
    if runtime.is_default {
        section.insert("default_runtime_name".into(), runtime.name.as_str().into());
    }
    Ok(())
}

/// An earlier default handler is not put back: the real one has no record of it either.
pub fn remove_runtimes(file: &mut Table, runtime: &Runtime) -> Result {
    let section = section(file)?;
    for (name_ending, _) in MODES {
        table(section, "runtimes")?.remove(&format!("{}{name_ending}", runtime.name));
    }
    if section.get("default_runtime_name").and_then(Value::as_str) == Some(&runtime.name) {
        section.remove("default_runtime_name");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_gain_the_handler_and_lose_it_again() -> Result {
        let runtime = Runtime {
            name: "nvidia".into(),
            program: "/toolkit/runtime".into(),
            is_default: true,
        };
        for (version, plugin) in [
            (2, "io.containerd.grpc.v1.cri"),
            (3, "io.containerd.cri.v1.runtime"),
        ] {
            let original: Table = format!(
                "version = {version}
                 [plugins.'{plugin}'.containerd.runtimes.runc]
                 runtime_type = 'io.containerd.runc.v2'
                 options.SystemdCgroup = true"
            )
            .parse()?;
            let mut file = original.clone();
            add_runtimes(&mut file, &runtime)?;
            let section = &file["plugins"][plugin]["containerd"];
            assert_eq!(section["default_runtime_name"].as_str(), Some("nvidia"));
            let options = &section["runtimes"]["nvidia"]["options"];
            assert_eq!(options["BinaryName"].as_str(), Some("/toolkit/runtime"));
            assert_eq!(options["SystemdCgroup"].as_bool(), Some(true));
            remove_runtimes(&mut file, &runtime)?;
            assert_eq!(file, original);
        }
        Ok(())
    }
}
