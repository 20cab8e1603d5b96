//! Noticing that a plugin's source, or a config file, was saved.

use std::{path::PathBuf, rc::Rc, sync::Arc, time::Duration};

use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::{consent::Cause, slot::Slot};

/// An editor's save is several events.
const SETTLE: Duration = Duration::from_millis(25);

/// Looks at the sources whenever a folder changes or `stir` is notified. Watching begins with the
/// first plugin.
pub(super) async fn watch(
    slots: impl Fn() -> Vec<Rc<Slot>>,
    stir: Arc<Notify>,
) -> notify::Result<()> {
    stir.notified().await;
    let events = stir.clone();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Looking at a source is an access.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            events.notify_one();
        }
    })?;
    loop {
        for slot in slots().into_iter().filter(|slot| slot.standing().found.has_live_source()) {
            let (found, known) = (slot.found(), slot.standing().on_disk.is_some());
            // The folder above tells when a checkout replaces the plugin's own.
            let above = found.folder.parent().filter(|above| above.ends_with("plugins"));
            let mut folders = slot.standing().folders.clone();
            folders.dedup();
            // Not recursively: an editor's cargo may keep a large `target` there.
            for folder in folders.iter().map(AsRef::as_ref).chain(above) {
                let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
            }
            let wanted = known || slot.standing().state() != crate::protocol::PluginState::Starting;
            if wanted && slot.look().await && found.config.watch {
                slot.load_and_tell(Cause::Unasked);
            }
        }
        stir.notified().await;
        tokio::time::sleep(SETTLE).await;
    }
}

/// Calls `saved` after each change to one of `files`, or to what it is a link to.
pub(super) async fn watch_files(mut files: Vec<PathBuf>, saved: impl Fn()) -> notify::Result<()> {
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
