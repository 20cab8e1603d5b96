//! Paths as the policy sees them: where they really lead, and what kind of place that is.

use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;

use super::rules::PathRules;
use crate::{
    config::{Config, Paths},
    system::project_walk,
};

/// A path that a call names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// Absolute, but otherwise as it was written.
    named: PathBuf,
    real: PathBuf,
}

impl Place {
    /// `path` must be absolute. It need not exist.
    pub fn new(path: PathBuf) -> Self {
        Self { real: resolve(&path, &mut 40), named: path.components().collect() }
    }

    /// Where it leads once every link and `..` is followed. Tools act on this.
    pub fn real(&self) -> &Path {
        &self.real
    }

    pub fn named(&self) -> &Path {
        &self.named
    }

    /// As it was named, and where it leads.
    pub fn both(&self) -> [&Path; 2] {
        [&self.named, &self.real]
    }
}

/// Like `canonicalize`, but also for a path or a link's target that does not exist yet.
fn resolve(path: &Path, links_left: &mut u32) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = real.pop(),
            other => real.push(other),
        }
        if *links_left > 0
            && let Ok(target) = real.read_link()
        {
            *links_left -= 1;
            real.pop();
            real = resolve(&real.join(target), links_left);
        }
    }
    real
}

const CREDENTIALS_IN_HOME: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".password-store",
    ".vault-token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gh",
    ".config/gcloud",
    ".config/git/credentials",
    ".cache/huggingface/token",
    ".local/share/keyrings",
    ".claude/.credentials.json",
    ".codex/auth.json",
];
const CREDENTIALS_IN_ALTA_HOME: &[&str] =
    &["auth", "config.toml", "mcp.json", "alta.db", "alta.db-wal", "checkpoints"];

/// The places that are special whatever the rules say.
#[derive(Clone, Debug)]
pub(super) struct Landmarks {
    pub paths: Paths,
    credentials: Vec<PathBuf>,
    /// Plugins that the config names by their path.
    listed_plugins: Vec<PathBuf>,
}

impl Landmarks {
    pub fn new(paths: &Paths, config: &Config) -> Self {
        let in_home = paths
            .home
            .iter()
            .flat_map(|home| CREDENTIALS_IN_HOME.iter().map(|name| home.join(name)));
        let ours = CREDENTIALS_IN_ALTA_HOME.iter().map(|name| paths.alta_home.join(name));
        let mut credentials: Vec<_> =
            in_home.chain(ours).flat_map(|path| [resolve(&path, &mut 40), path]).collect();
        credentials.dedup();
        let named = config.plugins.values().filter_map(|plugin| plugin.path.clone());
        Self { paths: paths.clone(), credentials, listed_plugins: named.collect() }
    }

    pub fn credentials(&self) -> &[PathBuf] {
        &self.credentials
    }

    pub fn is_credential(&self, path: &Path) -> bool {
        let environment = path.starts_with("/proc") && path.ends_with("environ");
        environment || self.credentials.iter().any(|credential| path.starts_with(credential))
    }

    /// The credentials that a reader of everything under `folder` would meet.
    pub fn credentials_under(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> {
        self.credentials
            .iter()
            .filter(move |credential| credential.starts_with(folder) && credential.exists())
    }

    /// The project, unless it is the home folder or above it.
    pub fn writable_project(&self) -> Option<&Path> {
        let Paths { project, home, .. } = &self.paths;
        let too_wide = project.parent().is_none()
            || home.as_ref().is_some_and(|home| home.starts_with(project));
        (!too_wide).then_some(project)
    }

    /// Whether a write here could make git or altatui run code later.
    pub fn is_protected(&self, place: &Place) -> bool {
        place.both().into_iter().any(|path| {
            let below = path.strip_prefix(&self.paths.project).unwrap_or(path);
            let special = |name: &str| below.iter().any(|part| part.eq_ignore_ascii_case(name));
            special(".git") || special(".alta") || path.starts_with(&self.paths.alta_home)
        })
    }

    /// The folder of the plugin whose source this is, be it one that does not exist yet.
    pub fn plugin_of(&self, place: &Place) -> Option<PathBuf> {
        let new = self
            .plugin_homes()
            .find_map(|home| Some(home.join(place.real.strip_prefix(&home).ok()?.iter().next()?)));
        new.or_else(|| self.plugin_folders().find(|folder| place.real.starts_with(folder)))
    }

    pub fn holds_only_plugins(&self, place: &Place) -> bool {
        self.plugin_of(place).is_some() || self.plugin_homes().any(|home| home == place.real)
    }

    /// Where each plugin's source really is. Its folder may be a link to where it is developed.
    pub fn plugin_folders(&self) -> impl Iterator<Item = PathBuf> {
        let installed = self
            .plugin_homes()
            .filter_map(|home| home.read_dir().ok())
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        installed.chain(self.listed_plugins.iter().cloned()).map(|folder| resolve(&folder, &mut 40))
    }

    fn plugin_homes(&self) -> impl Iterator<Item = PathBuf> {
        let homes = [Some(self.paths.alta_home.clone()), self.paths.project_alta()];
        homes.into_iter().flatten().map(|home| resolve(&home.join("plugins"), &mut 40))
    }
}

/// Which of the files below a folder a search may show. It can be sent to other threads.
#[derive(Clone)]
pub struct ReadFilter {
    pub(super) denied: PathRules,
    pub(super) credentials: Vec<PathBuf>,
}

impl ReadFilter {
    /// A walk below `root` that shows hidden files, but nothing that git ignores or this filter hides.
    pub fn walk(self, root: &Path) -> WalkBuilder {
        project_walk(root, move |path| self.admits(path))
    }

    pub fn admits(&self, path: &Path) -> bool {
        self.denied.matching(path).is_none()
            && !self.credentials.iter().any(|credential| path.starts_with(credential))
    }
}
