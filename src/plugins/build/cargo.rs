//! Finding cargo, and running it out of reach of the project's settings.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};
use cargo_metadata::{Message, diagnostic::Diagnostic};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::Command,
};

use crate::{config::Paths, plugins::Secrets, system::Group};

const MIN_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

/// Of cargo's and rustc's variables, only those that say where crates and toolchains come from.
const KEPT_VARIABLES: &[&str] = &[
    "CARGO_HOME",
    "CARGO_HTTP_",
    "CARGO_NET_",
    "CARGO_REGISTR",
    "CARGO_SOURCE_",
    "RUSTUP_HOME",
    "RUSTUP_AUTO_INSTALL",
];

pub struct Cargo {
    program: PathBuf,
}

/// What came of running cargo.
#[derive(Default)]
pub struct Outcome {
    pub succeeded: bool,
    pub executable: Option<PathBuf>,
    /// What the compiler said about the plugin, and its errors in other crates.
    pub diagnostics: Vec<Diagnostic>,
    /// What cargo itself said, from its first error on.
    pub complaint: String,
}

impl Cargo {
    /// Looks beyond `PATH`, which a non-login SSH command gets without `~/.cargo/bin`.
    pub fn find(paths: &Paths) -> anyhow::Result<Self> {
        let homes = [
            env::var_os("CARGO_HOME").map(PathBuf::from),
            paths.home.as_ref().map(|home| home.join(".cargo")),
        ];
        let path = env::var_os("PATH").unwrap_or_default();
        let program = env::split_paths(&path)
            .chain(homes.into_iter().flatten().map(|home| home.join("bin")))
            .map(|folder| folder.join("cargo"))
            .find(|program| program.is_absolute() && program.is_file());
        let program = program.with_context(|| {
            format!(
                "cargo was not found. Building plugins needs Rust {MIN_RUST} or later, from \
                 https://rustup.rs, and a C linker"
            )
        })?;
        Ok(Self { program })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let steers_a_build = ["CARGO", "RUST", "MAKEFLAGS"].iter().any(|p| text.starts_with(p));
            if steers_a_build && !KEPT_VARIABLES.iter().any(|kept| text.starts_with(kept)) {
                command.env_remove(name);
            }
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let beside_cargo = self.program.parent().map(Path::to_owned);
        let folders = env::split_paths(&path).filter(|it| it.is_absolute()).chain(beside_cargo);
        command.env("PATH", env::join_paths(folders).unwrap_or_default());
        // Cargo and rustup obey config files in and above their working folder.
        command.current_dir("/").stdin(Stdio::null());
        command
    }

    /// Runs `cargo ARGS` on the package in `folder`. `progress` gets units done and units in all.
    pub async fn run(
        &self,
        args: &[&str],
        folder: &Path,
        target: &Path,
        secrets: &Secrets,
        progress: impl Fn(u32, u32),
    ) -> anyhow::Result<Outcome> {
        let mut command = self.command();
        command
            .args(args)
            .args(["--message-format=json", "--color=never", "--manifest-path"])
            .arg(folder.join("Cargo.toml"))
            .envs([("CARGO_TARGET_DIR", target), ("CARGO_BUILD_BUILD_DIR", target)])
            // Its JSON does not say how much there is to do; its progress bar does.
            .envs([("CARGO_TERM_PROGRESS_WHEN", "always"), ("CARGO_TERM_PROGRESS_WIDTH", "80")])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut cargo =
            Group::spawn(secrets.hidden_from(command)).with_context(|| self.cannot_run())?;
        let (stdout, stderr) = (cargo.child.stdout.take(), cargo.child.stderr.take());
        let (stdout, stderr) = stdout.zip(stderr).with_context(|| self.cannot_run())?;
        let (mut outcome, complaint, status) =
            tokio::join!(read_messages(stdout), read_progress(stderr, progress), cargo.wait());
        outcome.succeeded = status?.success();
        outcome.complaint = complaint;
        Ok(outcome)
    }

    fn cannot_run(&self) -> String {
        format!("cannot run {}", self.program.display())
    }
}

/// What `cargo --version` says, or what to install.
pub async fn toolchain_version(paths: &Paths) -> anyhow::Result<String> {
    let cargo = Cargo::find(paths)?;
    let output = cargo.command().arg("--version").output().await;
    let output = output.with_context(|| cargo.cannot_run())?;
    let [said, complaint] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "{}: {}", cargo.cannot_run(), complaint.trim());
    let numbers = |text: &str| text.split('.').map_while(|n| n.parse().ok()).collect::<Vec<u32>>();
    ensure!(
        numbers(said.split(' ').nth(1).unwrap_or_default()) >= numbers(MIN_RUST),
        "{} is too old: plugins need Rust {MIN_RUST}. Run `rustup update`",
        said.trim()
    );
    let path = env::var_os("PATH").unwrap_or_default();
    ensure!(
        env::split_paths(&path).any(|folder| folder.join(OsStr::new("cc")).is_file()),
        "the C linker `cc` was not found. Install build-essential, gcc or Xcode's command line tools"
    );
    Ok(said.trim().into())
}

async fn read_messages(stdout: impl AsyncRead + Unpin) -> Outcome {
    let mut outcome = Outcome::default();
    let mut lines = BufReader::new(stdout).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        match serde_json::from_slice(&line) {
            Ok(Message::CompilerArtifact(artifact)) if artifact.executable.is_some() => {
                outcome.executable = artifact.executable.map(Into::into);
            }
            Ok(Message::CompilerMessage(said)) => outcome.diagnostics.push(said.message),
            _ => {}
        }
    }
    outcome
}

async fn read_progress(stderr: impl AsyncRead + Unpin, progress: impl Fn(u32, u32)) -> String {
    let mut said = Vec::new();
    let mut parts = BufReader::new(stderr).split(b'\r');
    while let Ok(Some(part)) = parts.next_segment().await {
        for line in String::from_utf8_lossy(&part).replace("\x1b[K", "").lines() {
            if let Some((done, total)) = units(line) {
                progress(done, total);
            } else if !line.trim().is_empty() && (line.starts_with("error") || !said.is_empty()) {
                said.push(line.trim_end().to_owned());
            }
        }
    }
    said.join("\n")
}

/// The counts in `Building [==>   ] 12/60: serde`.
fn units(line: &str) -> Option<(u32, u32)> {
    let (_, counts) = line.trim_start().strip_prefix("Building [")?.split_once("] ")?;
    let (done, total) = counts.split(':').next()?.trim().split_once('/')?;
    done.parse().ok().zip(total.parse().ok())
}
