//! Creating, adding and removing plugin folders.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};
use tokio::process::Command;
use toml_edit::value;

use super::{
    build::{ENTRY, Sources},
    discover::{self, Found, check_id},
    env::Env,
    samples::Sample,
};
use crate::{
    config::{Paths, edit_toml, private_dir, table_at},
    protocol::PluginScope,
    system::Group,
};

/// Says where an added plugin came from.
const ORIGIN: &str = "origin.toml";

pub(super) fn create(
    paths: &Paths,
    id: &str,
    template: &str,
    scope: PluginScope,
) -> anyhow::Result<PathBuf> {
    let sample = Sample::named(template)?;
    install(paths, id, scope, |folder| sample.write(id, folder))
}

/// Copies a plugin from a folder or a git URL. Returns its id and its new folder.
pub(super) async fn add(
    env: &Env,
    source: &str,
    id: Option<&str>,
    scope: PluginScope,
) -> anyhow::Result<(String, PathBuf)> {
    let (local, clone) = (env.paths.absolute(source).canonicalize(), tempfile::tempdir()?);
    let (from, source) = match &local {
        Ok(folder) => (folder.as_path(), folder.to_string_lossy()),
        Err(_) => {
            ensure!(source.contains(':'), "`{source}` is neither a folder nor a git URL");
            let args =
                ["clone", "--quiet", "--depth=1", "-c", "core.symlinks=false", "--", source, "."];
            git(env, clone.path(), &args)
                .await
                .with_context(|| format!("cannot clone {source}"))?;
            (clone.path(), source.into())
        }
    };
    ensure!(from.join(ENTRY).is_file(), "there is no {ENTRY} in {source}");
    let last = source.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    let id = id.unwrap_or(last.trim_end_matches(".git"));
    let mut origin = toml_edit::DocumentMut::new();
    origin["source"] = value(without_password(&source));
    if let Ok(commit) = git(env, from, &["rev-parse", "HEAD"]).await {
        origin["commit"] = value(commit);
    }
    let sources = Sources::read(from).await?;
    let folder = install(&env.paths, id, scope, |folder| {
        sources.copy_to(folder)?;
        fs::write(folder.join(ORIGIN), origin.to_string())
    })?;
    Ok((id.into(), folder))
}

/// The origin may be committed, and a token in a URL must not be.
fn without_password(source: &str) -> String {
    match reqwest::Url::parse(source) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            let _ = (url.set_username(""), url.set_password(None));
            url.into()
        }
        _ => source.into(),
    }
}

async fn git(env: &Env, folder: &Path, args: &[impl AsRef<OsStr>]) -> anyhow::Result<String> {
    let output = tempfile::NamedTempFile::new()?;
    let (mut command, file) = (Command::new("git"), output.reopen()?);
    command.args(args).current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
    let status =
        Group::spawn(env.secrets().hidden_from(command)).context("cannot run git")?.wait().await?;
    let said = fs::read_to_string(output)?.trim().to_owned();
    ensure!(status.success(), "{said}");
    Ok(said)
}

/// Has `fill` write a new plugin's folder, which appears whole or not at all.
fn install(
    paths: &Paths,
    id: &str,
    scope: PluginScope,
    fill: impl FnOnce(&Path) -> std::io::Result<()>,
) -> anyhow::Result<PathBuf> {
    check_id(id)?;
    let root = discover::root(paths, scope).context("this folder cannot have project plugins")?;
    let folder = root.join(id);
    let vacant = fs::read_dir(&folder).map_or(!folder.exists(), |mut it| it.next().is_none());
    ensure!(vacant, "{} exists already; choose another id", paths.display(&folder));
    let write = || {
        fs::create_dir_all(&root)?;
        let staging = tempfile::Builder::new().prefix(".new-").tempdir_in(&root)?;
        let staged = staging.path().join(id);
        fs::create_dir(&staged)?;
        fill(&staged)?;
        fs::rename(staged, &folder)
    };
    write().with_context(|| format!("cannot write {}", paths.display(&folder)))?;
    Ok(folder)
}

/// Moves a plugin's folder to the trash, and returns where it is now.
pub(super) fn remove(paths: &Paths, found: &Found) -> anyhow::Result<PathBuf> {
    let Found { id, folder, .. } = found;
    ensure!(found.built_in.is_none(), "plugin {id} is built in; switch it off instead");
    ensure!(
        folder.parent() == discover::root(paths, found.scope).as_deref(),
        "plugin {id} is at {} by a `path` in config.toml; take that line out, or disable the plugin",
        paths.display(folder)
    );
    let name = format!("{id}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"));
    // A project may be on another file system than the user's folder.
    let trashes = [paths.alta_home.join("trash"), folder.with_file_name(".trash")];
    let move_to = |trash: &PathBuf| {
        private_dir(trash)?;
        fs::rename(folder, trash.join(&name)).map(|()| trash.join(&name))
    };
    let moved = move_to(&trashes[0]).or_else(|_| move_to(&trashes[1]));
    moved.with_context(|| format!("cannot move {}", paths.display(folder)))
}

/// Sets a key under `[plugins.ID]` and keeps the comments around it, or removes the key.
pub(super) fn set_key(
    file: &Path,
    id: &str,
    key: &str,
    new: Option<toml_edit::Value>,
) -> anyhow::Result<()> {
    edit_toml(file, |document| {
        let table = table_at(document, &["plugins", id])?;
        match (new, table.get_mut(key).and_then(|item| item.as_value_mut())) {
            (Some(mut new), Some(old)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (Some(new), None) => drop(table.insert(key, value(new))),
            (None, _) => drop(table.remove(key)),
        }
        Ok(())
    })
}
