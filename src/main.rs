//! The `altatui` binary.

fn main() -> std::process::ExitCode {
    altatui::cli::main()
}
