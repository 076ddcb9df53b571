//! The `gpubundle` command.

fn main() -> std::process::ExitCode {
    gpubundle::main()
}
