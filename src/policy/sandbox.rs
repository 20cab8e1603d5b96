//! Commands under bubblewrap: the project writable, the rest read-only, no secrets and no network.

use std::{
    env,
    ffi::OsString,
    fs, io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Place, Policy, Survey};
use crate::config::{Paths, SandboxConfig};

const ISOLATION: &[&str] = &[
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "--unshare-pid",
    "--unshare-ipc",
    "--die-with-parent",
    "--cap-drop",
    "ALL",
];
/// Folders that the session gets its own of, each with its name in the scratch folder.
const PRIVATE: &[(&str, &str)] = &[("/tmp", "tmp"), ("/var/tmp", "tmp"), ("/run", "run")];
/// What a system keeps in `/run` that programs and name lookups need.
const KEPT_IN_RUN: &[&str] = &[
    "/run/current-system",
    "/run/systemd/resolve/stub-resolv.conf",
    "/run/systemd/resolve/resolv.conf",
];
/// Tools that fail when their cache in the home folder is read-only.
const CACHE_VARIABLES: &[&str] = &["GOCACHE", "UV_CACHE_DIR", "npm_config_cache", "CCACHE_DIR"];

/// bubblewrap takes 9,000 arguments.
const MAX_MASKS: usize = 2000;

pub struct Sandbox {
    program: PathBuf,
    scratch: TempDir,
}

impl Sandbox {
    /// Tries bubblewrap out. The error says why there is no sandbox, and what would bring one.
    pub fn probe(paths: &Paths) -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Err("the sandbox needs Linux".into());
        }
        let program = find_program(paths, "bwrap")
            .ok_or("bubblewrap is not installed; install the package `bubblewrap`")?;
        let trial = Command::new(&program)
            .args(ISOLATION)
            .args(["--unshare-net", "/bin/sh", "-c", ":"])
            .stdin(Stdio::null())
            .output();
        let trial = trial.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
        if !trial.status.success() {
            return Err(blocked(String::from_utf8_lossy(&trial.stderr).trim()));
        }
        let scratch = Paths::sockets().and_then(|folder| Ok(scratch_in(&folder)?));
        Ok(Self { program, scratch: scratch.map_err(|error| format!("{error:#}"))? })
    }

    /// Whether a sandboxed command has a file of its own at this path, in place of everyone else's.
    pub fn has_own(path: &Path, paths: &Paths) -> bool {
        is_private(path)
            && !paths.home.iter().chain([&paths.project]).any(|it| path.starts_with(it))
    }

    /// The command line that confines whatever is appended to it.
    pub fn wrapper(
        &self,
        policy: &Policy,
        survey: &Survey,
        config: &SandboxConfig,
        workdir: &Path,
        project_writable: bool,
    ) -> anyhow::Result<Vec<OsString>> {
        let count = survey.hidden.len() + survey.sealed.len();
        anyhow::ensure!(
            count <= MAX_MASKS,
            "deny rules match {count} files, and the sandbox can mask {MAX_MASKS}; the user should deny whole folders instead"
        );
        let (landmarks, mut line) = (&policy.landmarks, Line(vec![self.program.clone().into()]));
        let paths = &landmarks.paths;
        line.0.extend(ISOLATION.iter().map(Into::into));
        if config.network != Some(true) {
            line.0.push("--unshare-net".into());
        }
        for (folder, name) in PRIVATE
            .iter()
            .filter(|(folder, _)| Path::new(folder).symlink_metadata().is_ok_and(|it| it.is_dir()))
        {
            line.push("--bind", &[&self.scratch.path().join(name), Path::new(folder)]);
        }
        let git = paths.repository();
        let needed = KEPT_IN_RUN
            .iter()
            .map(Path::new)
            .chain(paths.home.as_deref())
            .chain([&*git, &*paths.project]);
        let mut shown: Vec<_> =
            needed.filter(|path| is_private(path) && path.exists()).map(Path::to_owned).collect();
        shown.retain(|path| !PRIVATE.iter().any(|(folder, _)| path == Path::new(folder)));
        shown.iter().for_each(|path| line.push("--ro-bind", &[path, path]));
        let extra = config
            .writable
            .iter()
            .map(|path| real(&paths.absolute(path)))
            .filter(|path| path.exists());
        let writable: Vec<_> = extra
            .chain(landmarks.writable_project().map(Into::into))
            .filter(|_| project_writable)
            .collect();
        writable.iter().for_each(|path| line.push("--bind", &[path, path]));
        let in_sight = |path: &PathBuf| {
            !is_private(path) || shown.iter().chain(&writable).any(|root| path.starts_with(root))
        };

        let protected = [
            paths.project.join(".git"),
            paths.project.join(".alta"),
            paths.alta_home.clone(),
            // A linked worktree's repository, which a writable folder may hold.
            if git == paths.project || git.join(".git").exists() {
                git.join(".git")
            } else {
                git.clone()
            },
        ];
        let protected = protected
            .into_iter()
            .chain(landmarks.plugin_folders())
            .chain(survey.sealed.iter().cloned());
        let in_writable =
            |path: &PathBuf| path.exists() && writable.iter().any(|root| path.starts_with(root));
        outermost(protected.map(|path| real(&path)).filter(in_writable))
            .iter()
            .for_each(|path| line.push("--ro-bind", &[path, path]));

        let credentials = landmarks.credentials().iter().filter(|path| {
            path.exists() && policy.is_guarded_credential(&Place::new((*path).clone()))
        });
        let hidden =
            credentials.cloned().chain(survey.hidden.iter().cloned()).chain(bound_sockets());
        let hidden =
            hidden.chain(self.scratch.path().parent().map(Into::into)).map(|path| real(&path));
        for path in outermost(hidden.filter(|path| in_sight(path) && path.exists())) {
            if path.is_dir() {
                line.push("--tmpfs", &[&path]);
                line.push("--remount-ro", &[&path]);
            } else {
                line.push("--ro-bind", &[Path::new("/dev/null"), &path]);
            }
        }
        line.push("--setenv", &[Path::new("TMPDIR"), Path::new("/tmp")]);
        for name in CACHE_VARIABLES.iter().filter(|name| env::var_os(name).is_none()) {
            line.push("--setenv", &[Path::new(name), &Path::new("/tmp/.cache").join(name)]);
        }
        line.push("--chdir", &[workdir]);
        line.push("--", &[]);
        Ok(line.0)
    }
}

/// On the `PATH`, but not in the project, where the agent could have written it.
pub(super) fn find_program(paths: &Paths, name: &str) -> Option<PathBuf> {
    let is_outside = |folder: &PathBuf| {
        folder.is_absolute()
            && (!folder.starts_with(&paths.project) || paths.project.parent().is_none())
    };
    let path = env::var_os("PATH")?;
    env::split_paths(&path).filter(is_outside).map(|it| it.join(name)).find(|it| it.is_file())
}

struct Line(Vec<OsString>);

impl Line {
    fn push(&mut self, option: &str, values: &[&Path]) {
        self.0.push(option.into());
        self.0.extend(values.iter().map(Into::into));
    }
}

fn real(path: &Path) -> PathBuf {
    Place::new(path.into()).real().into()
}

fn is_private(path: &Path) -> bool {
    PRIVATE.iter().any(|(folder, _)| path.starts_with(folder))
}

/// Without the paths that lie in another, where nothing more could be mounted.
fn outermost(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = paths.collect();
    paths.sort();
    paths.dedup_by(|below, above| below.starts_with(above));
    paths
}

/// The sockets that something listens on. A read-only mount does not keep a program from connecting.
fn bound_sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let named =
        outermost(table.lines().filter_map(|line| Some(line[line.find(" /")? + 1..].into())));
    let is_socket = |path: &PathBuf| {
        !path.starts_with("/dev") && path.metadata().is_ok_and(|it| it.file_type().is_socket())
    };
    named.into_iter().filter(is_socket).collect()
}

fn scratch_in(folder: &Path) -> io::Result<TempDir> {
    let scratch = tempfile::Builder::new().prefix("sandbox-").tempdir_in(folder)?;
    PRIVATE.iter().try_for_each(|(_, name)| fs::create_dir_all(scratch.path().join(name)))?;
    Ok(scratch)
}

fn blocked(complaint: &str) -> String {
    let restricted = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|it| it.trim() == "1");
    let remedy = if restricted {
        "AppArmor keeps it from user namespaces; as root, write `profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` \
         after the line `abi <abi/4.0>,` in /etc/apparmor.d/bwrap, and run `apparmor_parser -r /etc/apparmor.d/bwrap`"
    } else {
        "it needs unprivileged user namespaces, which this kernel or container does not give"
    };
    format!("bubblewrap does not work here ({complaint}): {remedy}")
}
