//! The user's folder, the project's folder, and the files in them.

use std::{
    env, fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use crate::system::repository_root;

/// The folders of one launch. All are absolute, with links resolved.
#[derive(Clone, Debug)]
pub struct Paths {
    /// `ALTA_HOME`, else `~/.alta`.
    pub alta_home: PathBuf,
    /// The user's home folder, if there is one.
    pub home: Option<PathBuf>,
    /// The working folder.
    pub cwd: PathBuf,
    /// The root of the git worktree, else the working folder.
    pub project: PathBuf,
}

impl Paths {
    /// Finds the folders from the environment, and creates the user's.
    pub fn discover() -> anyhow::Result<Self> {
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let alta_home = env::var_os("ALTA_HOME")
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
            .or_else(|| home.as_ref().map(|home| home.join(".alta")))
            .context("there is no home folder; set ALTA_HOME to a folder for altatui's files")?;
        let alta_home = private_dir(&alta_home)
            .and_then(|()| alta_home.canonicalize())
            .with_context(|| format!("cannot create {}", alta_home.display()))?;
        let cwd = env::current_dir().context("cannot read the working folder")?;
        let project = repository_root(&cwd).unwrap_or(&cwd).to_owned();
        Ok(Self { alta_home, home, cwd, project })
    }

    /// The project's `.alta`, unless that is the user's own folder, as it is when working in `~`.
    pub fn project_alta(&self) -> Option<PathBuf> {
        let folder = self.project.join(".alta");
        (folder.canonicalize().ok().as_ref() != Some(&self.alta_home)).then_some(folder)
    }

    /// The root of the main worktree, which linked worktrees share; for a bare repository, its folder.
    pub fn repository(&self) -> PathBuf {
        let project = &self.project;
        let linked = || {
            let read = |file: PathBuf| fs::read_to_string(file).ok();
            let own = project.join(read(project.join(".git"))?.strip_prefix("gitdir:")?.trim());
            // Any folder can claim to be a worktree, so the repository must point back at it.
            let points_back = own.join(read(own.join("gitdir"))?.trim()).canonicalize().ok()?
                == project.join(".git");
            let common = own.join(read(own.join("commondir"))?.trim()).canonicalize().ok()?;
            let genuine =
                points_back && own.canonicalize().ok()?.starts_with(common.join("worktrees"));
            genuine.then(|| {
                common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common).to_owned()
            })
        };
        linked().unwrap_or_else(|| project.clone())
    }

    pub fn user_config(&self) -> PathBuf {
        self.alta_home.join("config.toml")
    }

    pub fn project_config(&self) -> Option<PathBuf> {
        Some(self.project_alta()?.join("config.toml"))
    }

    pub fn database(&self) -> PathBuf {
        self.alta_home.join("alta.db")
    }

    pub fn auth(&self) -> PathBuf {
        self.alta_home.join("auth")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.alta_home.join("checkpoints")
    }

    pub fn logs(&self) -> PathBuf {
        self.alta_home.join("logs")
    }

    pub fn log(&self) -> PathBuf {
        self.logs().join("altatui.log")
    }

    /// What is in here can always be deleted.
    pub fn cache(&self) -> PathBuf {
        self.alta_home.join("cache")
    }

    /// The folder of this user's engine sockets, created if need be.
    ///
    /// It is not under the home folder, which may be on NFS, nor under `XDG_RUNTIME_DIR`, which goes
    /// away at logout. Whoever reaches a socket can approve commands, hence the check of its owner.
    pub fn sockets() -> anyhow::Result<PathBuf> {
        let user = rustix::process::geteuid().as_raw();
        let base = env::var_os("ALTA_TMPDIR").unwrap_or_else(|| "/tmp".into());
        let folder = Path::new(&base).join(format!("altatui-{user}"));
        let found = private_dir(&folder)
            .and_then(|()| folder.symlink_metadata())
            .with_context(|| format!("cannot create {}", folder.display()))?;
        ensure!(
            found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
            "{} is not a folder of yours alone; remove it, or set ALTA_TMPDIR",
            folder.display()
        );
        Ok(folder)
    }

    /// `path` made absolute against the working folder, with a leading `~` expanded.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (path.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.cwd.join(path),
        }
    }

    /// `path` as people would write it: from the working folder, else from `~`.
    pub fn display(&self, path: &Path) -> String {
        let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        match (path.strip_prefix(&self.cwd), in_home) {
            (Ok(rest), _) if rest.as_os_str().is_empty() => ".".into(),
            (Ok(rest), _) => rest.display().to_string(),
            (_, Some(rest)) => Path::new("~").join(rest).display().to_string(),
            _ => path.display().to_string(),
        }
    }
}

/// Creates a folder and its parents, for this user alone.
pub fn private_dir(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// What altatui and cargo generate directly in a plugin's folder. No build reads them.
pub const GENERATED: &[&str] = &["Cargo.toml", "Cargo.lock", ".gitignore", "target", ".git"];

/// Not one in which a switch of branch has left only generated files.
pub fn is_plugin_folder(path: &Path) -> bool {
    let Ok(entries) = path.read_dir() else { return path.is_dir() };
    let mut names = entries.flatten().map(|entry| entry.file_name()).peekable();
    names.peek().is_none() || names.any(|name| GENERATED.iter().all(|it| name != *it))
}
