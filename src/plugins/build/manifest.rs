//! The files that make a plugin's source a crate: its manifest, its lock file, and the API.

use std::{
    env::consts::{ARCH, OS},
    fs, io,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use alta_plugin_api::source::FILES as API;
use anyhow::Context;
use toml_edit::{Document, DocumentMut, InlineTable, Item, value};

use super::{ENTRY, LOCK, Sources, digest};

const PLUGIN_MANIFEST: &str = include_str!("../../../templates/plugin.toml");
const API_MANIFEST: &str = include_str!("../../../templates/api.toml");
const DEPENDENCIES: &str = include_str!("../../../templates/dependencies.toml");
const DEFAULT_LOCK: &str = include_str!("../../../templates/plugin.lock");
const GITIGNORE: &str = include_str!("../../../templates/gitignore");

/// The package's name wherever the author sees it.
pub const PLAIN_NAME: &str = "alta-plugin";

/// Stands for all that this binary brings to a build.
pub fn api_hash() -> &'static str {
    static HASH: LazyLock<String> = LazyLock::new(|| {
        let fixed = [PLUGIN_MANIFEST, API_MANIFEST, DEPENDENCIES, DEFAULT_LOCK, ARCH, OS];
        digest(API.iter().map(|(_, text)| *text).chain(fixed).map(str::as_bytes))
    });
    &HASH
}

/// Puts the API's crate in `folder`. Files that are right are not touched, or cargo would rebuild.
pub fn unpack_api(folder: &Path) -> io::Result<()> {
    let manifest = [API_MANIFEST, DEPENDENCIES].concat();
    let sources = API.iter().map(|(name, text)| (folder.join("src").join(name), *text));
    for (path, text) in sources.chain([(folder.join("Cargo.toml"), manifest.as_str())]) {
        if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
    }
    Ok(())
}

/// A fault in the cargo block.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct BlockError {
    pub line: u32,
    pub message: String,
}

/// The crates that a leading ```` //! ```cargo ```` block asks for.
#[derive(Default)]
pub struct ExtraCrates {
    /// Where the block opens.
    pub line: Option<u32>,
    crates: Vec<(String, Item)>,
}

impl ExtraCrates {
    pub fn of(sources: &Sources) -> Result<Self, BlockError> {
        let source = sources.text(ENTRY).unwrap_or_default();
        let mut head = (1..)
            .zip(source.trim_start_matches('\u{feff}').lines().map(str::trim))
            .take_while(|(_, line)| line.is_empty() || line.starts_with("//"))
            .map(|(number, line)| (number, line.strip_prefix("//!").unwrap_or_default().trim()));
        let Some((opening, _)) = head.find(|(_, line)| *line == "```cargo") else {
            return Ok(Self::default());
        };
        let lines: Vec<&str> = head.map(|(_, line)| line).collect();
        let fault = |line, message: &str| BlockError {
            line,
            message: format!("in the cargo block: {}", message.trim()),
        };
        let length = lines.iter().position(|line| *line == "```");
        let length = length.ok_or_else(|| fault(opening, "it has no closing //! ``` line"))?;
        let text = lines[..length].join("\n");
        let fault_at = |span: Option<std::ops::Range<usize>>, message: &str| {
            let before = text.bytes().take(span.map_or(0, |span| span.start));
            fault(before.fold(opening + 1, |line, byte| line + u32::from(byte == b'\n')), message)
        };
        let block = Document::parse(text.as_str()).map_err(|e| fault_at(e.span(), e.message()))?;
        if let Some((_, other)) = block.iter().find(|(key, _)| *key != "dependencies") {
            return Err(fault_at(other.span(), "it can hold only a [dependencies] table"));
        }
        let strays = |item: &Item| {
            let path = Path::new(item.get("path").and_then(Item::as_str).unwrap_or_default());
            path.is_absolute() || path.components().any(|part| part == Component::ParentDir)
        };
        let listed = |block: &toml_edit::Table| -> Vec<(String, Item)> {
            let table = block.get("dependencies").and_then(Item::as_table_like);
            table.iter().flat_map(|it| it.iter()).map(|(k, v)| (k.into(), v.clone())).collect()
        };
        // The hash covers only the plugin's folder, so a change elsewhere would go unnoticed.
        if let Some((_, item)) = listed(&block).iter().find(|(_, item)| strays(item)) {
            return Err(fault_at(item.span(), "a `path` must lie within the plugin's folder"));
        }
        let block = block.into_mut();
        Ok(Self { line: Some(opening), crates: listed(&block) })
    }

    /// The manifest of a package of this name, with the API taken from the folder `api`.
    pub fn manifest(&self, package: &str, api: &Path) -> anyhow::Result<String> {
        let mut manifest: DocumentMut = [PLUGIN_MANIFEST, DEPENDENCIES].concat().parse()?;
        manifest["package"]["name"] = value(package);
        manifest["bin"][0]["name"] = value(package);
        let api = api.to_str().context("the cache's path is not UTF-8")?;
        let dependencies = &mut manifest["dependencies"];
        dependencies["alta-plugin-api"] = value(InlineTable::from_iter([("path", api)]));
        for (name, item) in &self.crates {
            dependencies[name] = item.clone().into_value().map_or(Item::None, Item::Value);
        }
        Ok(manifest.to_string())
    }
}

/// The author's lock file, else the one that the API was tested with.
pub fn lock_file(sources: &Sources, package: &str) -> String {
    rename(&sources.text(LOCK).unwrap_or_else(|| DEFAULT_LOCK.into()), PLAIN_NAME, package)
}

/// A lock file with its root package renamed.
pub fn rename(lock: &str, from: &str, to: &str) -> String {
    lock.replace(&format!("name = \"{from}\""), &format!("name = \"{to}\""))
}

/// Gives the author's folder a manifest for rust-analyzer, and keeps that out of git.
pub fn write_editor_files(folder: &Path, manifest: &str) -> io::Result<()> {
    let marker = PLUGIN_MANIFEST.lines().next().unwrap_or_default();
    let absent = |path: &PathBuf| path.symlink_metadata().is_err();
    let (path, ignore) = (folder.join("Cargo.toml"), folder.join(".gitignore"));
    let outdated = || {
        path.symlink_metadata().is_ok_and(|kind| kind.is_file())
            && fs::read_to_string(&path).is_ok_and(|old| old.starts_with(marker) && old != manifest)
    };
    if absent(&path) || outdated() {
        fs::write(&path, manifest)?;
    }
    if absent(&ignore) {
        fs::write(ignore, GITIGNORE)?;
    }
    Ok(())
}
