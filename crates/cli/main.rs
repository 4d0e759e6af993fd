//! The binary. The command itself is a library, so that the Python package can install it too.

fn main() -> std::process::ExitCode {
    driftwell_cli::main(std::env::args_os()).into()
}
