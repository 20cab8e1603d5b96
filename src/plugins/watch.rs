//! Noticing that a plugin's source, or a config file, was saved.

use std::{path::PathBuf, sync::Arc, time::Duration};

use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::{Registry, consent::Cause, slot::Phase};

/// An editor's save is several events.
const SETTLE: Duration = Duration::from_millis(25);

/// Looks at the sources whenever a folder changes or the registry stirs. Watching begins with the
/// first plugin.
pub(super) async fn watch_sources(registry: &Registry) -> notify::Result<()> {
    let stir = &registry.stir;
    stir.notified().await;
    let events = stir.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Looking at a source is an access.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            events.notify_one();
        }
    })?;
    loop {
        for slot in
            registry.slots().into_iter().filter(|slot| slot.standing().found.has_live_source())
        {
            let (found, known) = (slot.found(), slot.source.on_disk().is_some());
            // The folder above tells when a checkout replaces the plugin's own.
            let above = found.folder.parent().filter(|above| above.ends_with("plugins"));
            let mut folders = slot.source.folders();
            folders.dedup();
            // Not recursively: an editor's cargo may keep a large `target` there.
            for folder in folders.iter().map(AsRef::as_ref).chain(above) {
                let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
            }
            let wanted = known || slot.standing().phase != Phase::Starting;
            if wanted && slot.look().await && found.config.watch {
                slot.load_and_tell(Cause::Unasked);
            }
        }
        stir.notified().await;
        tokio::time::sleep(SETTLE).await;
    }
}

/// Picks up edits by hand, from when the first plugin declares a setting.
pub(super) async fn watch_config(registry: &Registry) -> notify::Result<()> {
    let has_settings = || registry.instances().iter().any(|it| !it.setting_keys().is_empty());
    let (mut changes, paths) = (registry.env.changes(), &registry.env.paths);
    while !has_settings() && changes.changed().await.is_ok() {}
    let files = [paths.user_config()].into_iter().chain(paths.project_config()).collect();
    watch_files(files, || registry.reconfigure()).await
}

/// Calls `saved` after each change to one of `files`, or to what it is a link to.
async fn watch_files(mut files: Vec<PathBuf>, saved: impl Fn()) -> notify::Result<()> {
    files.extend(files.iter().filter_map(|file| file.canonicalize().ok()).collect::<Vec<_>>());
    let stir = Arc::new(Notify::new());
    let (events, wanted) = (stir.clone(), files.clone());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let concerns = |event: notify::Event| {
            !event.kind.is_access() && event.paths.iter().any(|path| wanted.contains(path))
        };
        if event.is_ok_and(concerns) {
            events.notify_one();
        }
    })?;
    loop {
        // A save replaces the file, so it is the folder that is watched.
        for folder in files.iter().filter_map(|file| file.parent()) {
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
        stir.notified().await;
        tokio::time::sleep(SETTLE).await;
        saved();
    }
}
