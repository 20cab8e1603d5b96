//! From a plugin's source to a binary in the cache.

mod cache;
mod cargo;
mod diagnostics;
mod manifest;
mod sources;
mod workshop;

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    rc::Rc,
    time::Instant,
};

use anyhow::Context;
use sha2::{Digest, Sha256};
use tokio::{process::Command, sync::Mutex};

pub(super) use self::{
    cache::{Cache, Record},
    sources::Sources,
};
use self::{cargo::Cargo, manifest::ExtraCrates, workshop::Workshop};
use super::env::Env;
use crate::{
    config::write_atomically,
    protocol::{BuildProgress, BuildSummary, Diagnostic},
    system::Group,
};
pub use cargo::toolchain_version;

/// The root of a plugin's source.
pub(super) const ENTRY: &str = "plugin.rs";
/// Pins the crates of a cargo block. It is the author's to commit.
const LOCK: &str = "plugin.lock";

/// One plugin to compile.
pub(super) struct Job<'a> {
    pub id: &'a str,
    /// The author's folder.
    pub folder: &'a Path,
    pub sources: &'a Sources,
    pub cache: &'a Cache,
    /// Whether a lock file may be put in the author's folder.
    pub may_pin: bool,
}

pub(super) struct Build {
    /// Names the binary, if there is one. A new lock file makes it differ from the job's.
    pub hash: Option<String>,
    pub summary: BuildSummary,
    pub diagnostics: Vec<Diagnostic>,
}

/// What came of a plugin's own tests.
pub struct TestRun {
    pub passed: bool,
    /// What the tests printed, or why they did not compile.
    pub output: String,
}

/// Compiles plugins, one at a time.
pub(super) struct Builder {
    env: Rc<Env>,
    workshop: Workshop,
    queue: Mutex<()>,
    progress: RefCell<Option<BuildProgress>>,
}

/// The right to use the workshop.
struct Turn<'a> {
    builder: &'a Builder,
    _lock: fs::File,
    _queue: tokio::sync::MutexGuard<'a, ()>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.builder.show(None);
    }
}

impl Builder {
    pub fn new(env: Rc<Env>) -> Self {
        let workshop = Workshop::new(&env.paths);
        Self { env, workshop, queue: Mutex::new(()), progress: RefCell::new(None) }
    }

    pub fn progress(&self) -> Option<BuildProgress> {
        self.progress.borrow().clone()
    }

    /// What to install, if nothing can be built.
    pub fn missing_toolchain(&self) -> Option<String> {
        Cargo::find(&self.env.paths).err().map(|error| format!("{error}."))
    }

    pub async fn build(&self, job: Job<'_>) -> Build {
        let mut began = Instant::now();
        let mut diagnostics = Vec::new();
        let hash = async {
            let _turn = self.turn(job.id).await?;
            began = Instant::now();
            if job.cache.binary(job.sources.hash()).exists() {
                // Another instance built it meanwhile.
                diagnostics = job.cache.record().diagnostics;
                return Ok(Some(job.sources.hash().to_owned()));
            }
            let Some(built) = self.compile(&job, &["build"], &mut diagnostics).await? else {
                return Ok(None);
            };
            let hash = pin(&job)?;
            job.cache.store(&built, &hash).context("cannot store the binary")?;
            anyhow::Ok(Some(hash))
        };
        let hash = hash.await.unwrap_or_else(|error| {
            diagnostics.insert(0, diagnostics::plain(&format!("{error:#}"), job.folder, None));
            None
        });
        let summary = BuildSummary {
            succeeded: hash.is_some(),
            finished_at: jiff::Timestamp::now().as_second(),
            duration_ms: began.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        };
        Build { hash, summary, diagnostics }
    }

    /// Builds and runs the plugin's `#[test]`s, in its folder.
    pub async fn test(&self, job: Job<'_>) -> anyhow::Result<TestRun> {
        let turn = self.turn(job.id).await?;
        let mut diagnostics = Vec::new();
        let Some(tests) = self.compile(&job, &["test", "--no-run"], &mut diagnostics).await? else {
            let output: Vec<_> = diagnostics.into_iter().map(|it| it.rendered + "\n").collect();
            return Ok(TestRun { passed: false, output: output.join("\n") });
        };
        let output = tempfile::NamedTempFile::new()?;
        let (mut command, file) = (Command::new(tests), output.reopen()?);
        command.current_dir(job.folder).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let mut running = Group::spawn(self.env.secrets().hidden_from(command))?;
        drop(turn);
        let passed = running.wait().await?.success();
        Ok(TestRun { passed, output: String::from_utf8_lossy(&fs::read(output)?).into() })
    }

    /// Compiles what every plugin needs, unless that has been done.
    pub async fn prepare(&self) {
        if self.workshop.warm_mark().exists() || self.missing_toolchain().is_some() {
            return;
        }
        let cache = Cache::new(&self.env.paths, "api", Path::new(""));
        let (folder, sources) = (cache.crate_folder(), Sources::empty());
        let job = Job {
            id: "plugin API",
            folder: &folder,
            sources: &sources,
            cache: &cache,
            may_pin: false,
        };
        // A fault shows again in the build of the real plugin, where it is reported.
        if let Ok(_turn) = self.turn(job.id).await {
            let _ = self.compile(&job, &["build"], &mut Vec::new()).await;
        }
    }

    async fn turn(&self, id: &str) -> anyhow::Result<Turn<'_>> {
        let queue = self.queue.lock().await;
        self.show(Some(BuildProgress { plugin: id.into(), done: 0, total: 0 }));
        let lock = self.workshop.lock().await.inspect_err(|_| self.show(None));
        Ok(Turn {
            builder: self,
            _lock: lock.context("cannot use the build cache")?,
            _queue: queue,
        })
    }

    fn show(&self, progress: Option<BuildProgress>) {
        self.progress.replace(progress);
        self.env.changed();
    }

    /// The executable, or none with the reason in `diagnostics`.
    async fn compile(
        &self,
        job: &Job<'_>,
        args: &[&str],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> anyhow::Result<Option<PathBuf>> {
        let extra = match ExtraCrates::of(job.sources) {
            Ok(extra) => extra,
            Err(fault) => {
                diagnostics.push(diagnostics::plain(&fault.message, job.folder, Some(fault.line)));
                return Ok(None);
            }
        };
        let cargo = Cargo::find(&self.env.paths)?;
        let mut outcome = self.run_cargo(&cargo, job, &extra, args).await?;
        if is_damaged(&outcome) {
            self.workshop.empty()?;
            outcome = self.run_cargo(&cargo, job, &extra, args).await?;
        }
        *diagnostics = diagnostics::translate(&outcome.diagnostics, job.folder);
        if outcome.succeeded {
            fs::write(self.workshop.warm_mark(), "")?;
            return outcome.executable.context("cargo named no executable").map(Some);
        }
        if !diagnostics.iter().any(|it| it.is_error && it.location.is_some()) {
            toolchain_version(&self.env.paths).await?;
        }
        if !diagnostics.iter().any(|it| it.is_error) {
            let complaint = explain(&outcome.complaint, job.cache);
            diagnostics.insert(0, diagnostics::plain(&complaint, job.folder, extra.line));
        }
        Ok(None)
    }

    async fn run_cargo(
        &self,
        cargo: &Cargo,
        job: &Job<'_>,
        extra: &ExtraCrates,
        args: &[&str],
    ) -> anyhow::Result<cargo::Outcome> {
        let (workshop, paths) = (self.workshop.clone(), self.env.paths.clone());
        tokio::task::spawn_blocking(move || workshop.sweep(&paths)).await??;
        let (package, folder, api) =
            (job.cache.package(), job.cache.crate_folder(), self.workshop.api());
        let lay_out = || -> anyhow::Result<()> {
            manifest::unpack_api(&api)?;
            job.sources.copy_to(&folder)?;
            fs::write(folder.join("Cargo.toml"), extra.manifest(package, &api)?)?;
            Ok(fs::write(folder.join("Cargo.lock"), manifest::lock_file(job.sources, package))?)
        };
        lay_out().with_context(|| format!("cannot write to {}", folder.display()))?;
        // A folder that is read-only still builds.
        let _ =
            manifest::write_editor_files(job.folder, &extra.manifest(manifest::PLAIN_NAME, &api)?);
        self.workshop.forget(package);
        let progress =
            |done, total| self.show(Some(BuildProgress { plugin: job.id.into(), done, total }));
        cargo.run(args, &folder, &self.workshop.target(), &self.env.secrets(), progress).await
    }
}

/// Gives the author the lock file of a plugin with extra crates. Returns the hash of the sources
/// as they then are.
fn pin(job: &Job) -> anyhow::Result<String> {
    if job.may_pin && ExtraCrates::of(job.sources)?.line.is_some() {
        let lock = fs::read_to_string(job.cache.crate_folder().join("Cargo.lock"))?;
        let lock = manifest::rename(&lock, job.cache.package(), manifest::PLAIN_NAME);
        let known = job.sources.text(LOCK).is_some_and(|old| old.lines().eq(lock.lines()));
        if !known && write_atomically(&job.folder.join(LOCK), lock.as_bytes(), 0o666).is_ok() {
            return Ok(job.sources.with_lock(&lock).hash().into());
        }
    }
    Ok(job.sources.hash().into())
}

/// Whether the compiler could not read a crate that cargo takes for built.
fn is_damaged(outcome: &cargo::Outcome) -> bool {
    let mut codes = outcome.diagnostics.iter().filter_map(|said| said.code.as_ref());
    codes.any(|code| code.code == "E0786")
}

/// Cargo's complaint in the author's terms.
fn explain(complaint: &str, cache: &Cache) -> String {
    let copy = cache.crate_folder().display().to_string();
    let complaint = complaint.replace(&copy, ".").replace(cache.package(), "plugin");
    let offline = ["failed to download", "download of", "failed to load source", "failed to get"];
    match complaint.as_str() {
        "" => "cargo failed without saying why".into(),
        _ if offline.iter().any(|sign| complaint.contains(sign)) => format!(
            "cargo could not fetch a crate; check the network, then reload the plugin\n{complaint}"
        ),
        _ => complaint,
    }
}

/// A short hash of a sequence of byte strings.
pub(super) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}
