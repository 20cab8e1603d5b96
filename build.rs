//! Lays out a release binary by `link/code-order.ld`.

use std::{env, error::Error, fs, process::Command};

const SCRIPT: &str = "link/code-order.ld";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SCRIPT}");
    if env::var("PROFILE")? == "release" && links_with_lld().unwrap_or(false) {
        println!("cargo::rustc-link-arg-bins=-T{}", fs::canonicalize(SCRIPT)?.display());
    }
    Ok(())
}

/// lld, Rust's default on x86-64 Linux, signs its work. GNU ld takes over ten minutes for the script.
fn links_with_lld() -> Result<bool, Box<dyn Error>> {
    let program = format!("{}/empty", env::var("OUT_DIR")?);
    let source = format!("{program}.rs");
    fs::write(&source, "fn main() {}")?;
    Command::new(env::var("RUSTC")?)
        .args([&source, "-o", &program, "--target", &env::var("TARGET")?])
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .status()?;
    Ok(String::from_utf8_lossy(&fs::read(program)?).contains("Linker: LLD"))
}
