//! The branch in the status line, and the repository's issues after `#`.
//!
//! It starts no process until `#` is typed, and reads the branch only when the timeline moves or
//! the kernel tells of a checkout.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use alta_plugin_api::prelude::*;
use tokio::sync::watch;

/// How long a list of issues serves before `gh` is asked again.
const FRESH: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Git {
    branch: String,
    /// When `gh` was last asked, and its answer once that has come.
    issues: Option<(Instant, Listing)>,
}

type Listing = watch::Receiver<Option<Result<Vec<Issue>, String>>>;

#[derive(Clone, serde::Deserialize)]
struct Issue {
    number: u64,
    title: String,
}

pub fn plugin(description: &str) -> NamedPlugin {
    let start = async |cx: Context<Git>| {
        if cx.front_end() == FrontEnd::Tui && cx.project().join(".git").exists() {
            cx.contribute(|it| {
                it.status(|git| git.branch.clone()).picker('#', pick).on_event(follow)
            });
            read_branch(&cx);
            #[cfg(target_os = "linux")]
            cx.spawn(async |cx| {
                let Err(error) = watch_head(&cx).await;
                tracing::debug!("cannot watch the repository's HEAD: {error}");
                Ok(())
            });
        }
        Ok(())
    };
    Plugin::with_state(description, Git::default()).on_start(start).into()
}

async fn follow(cx: Context<Git>, event: Event) -> Result {
    use Event::{RunEnded, RunStarted, SessionShown};
    if matches!(event, RunStarted | RunEnded(_) | SessionShown | Event::Entry(Entry::Tool { .. })) {
        read_branch(&cx);
    }
    Ok(())
}

/// On the engine's own reactor, since a watcher of `notify` would cost a thread. It is the file that
/// is watched and not its folder, so that git's other work wakes nothing.
#[cfg(target_os = "linux")]
async fn watch_head(cx: &Context<Git>) -> std::io::Result<std::convert::Infallible> {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver};

    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
    // It reads as a pipe does, and `AsyncFd` would need `unsafe`.
    let mut events = Receiver::from_owned_fd_unchecked(events)?;
    // Git renames a new file over it, which changes the old one's count of links.
    let changes = WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
    loop {
        inotify::add_watch(&events, head_file(cx.project()), changes)?;
        read_branch(cx);
        _ = events.read(&mut [0; 512]).await?;
    }
}

fn read_branch(cx: &Context<Git>) {
    let now = branch(cx.project()).unwrap_or_default();
    if cx.read(|git| git.branch != now) {
        cx.update(|git| git.branch = now);
    }
}

fn head_file(project: &Path) -> PathBuf {
    // In a linked worktree or a submodule, `.git` is a file that names the real folder.
    let link = first_line(&project.join(".git"));
    let folder = link.as_deref().and_then(|it| it.strip_prefix("gitdir: ")).unwrap_or(".git");
    project.join(folder).join("HEAD")
}

/// With a detached head, the start of its commit's id.
fn branch(project: &Path) -> Option<String> {
    let head = first_line(&head_file(project))?;
    match head.strip_prefix("ref: refs/heads/") {
        // What a repository in the reftable format keeps there.
        Some(".invalid") => None,
        Some(name) => Some(name.into()),
        None => {
            head.get(..7).filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit())).map(Into::into)
        }
    }
}

/// Only of a small, plain file, since nothing here may block.
fn first_line(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|it| it.is_file() && it.len() < 4096)?;
    Some(fs::read_to_string(file).ok()?.lines().next()?.into())
}

/// A number finds that issue alone, so that Enter never turns one that was typed into another.
async fn pick(cx: Context<Git>, query: String) -> Result<Vec<Choice>> {
    let mut listing = listing(&cx);
    let issues = listing.wait_for(Option::is_some).await?.clone().ok_or("there is no list")??;
    let (number, query) = (query.parse::<u64>().ok(), query.to_lowercase());
    let fits = |issue: &&Issue| match number {
        Some(number) => issue.number == number,
        None => issue.title.to_lowercase().contains(&query),
    };
    Ok(issues
        .iter()
        .filter(fits)
        .map(|it| Choice::new(format!("#{}", it.number), &it.title))
        .collect())
}

/// `gh` runs in a task of its own, since each key drops the search before it.
fn listing(cx: &Context<Git>) -> Listing {
    if let Some((_, listing)) =
        cx.read(|git| git.issues.clone()).filter(|it| it.0.elapsed() < FRESH)
    {
        return listing;
    }
    let (answer, listing) = watch::channel(None);
    cx.update(|git| git.issues = Some((Instant::now(), listing.clone())));
    cx.spawn(async move |cx| {
        answer.send_replace(Some(ask_gh(&cx).await.map_err(|error| format!("gh: {error}"))));
        Ok(())
    });
    listing
}

async fn ask_gh(cx: &Context<Git>) -> Result<Vec<Issue>> {
    let arguments = ["issue", "list", "--limit", "200", "--json", "number,title"];
    match cx.program("gh").args(arguments).output().await {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        Ok(output) if !output.status.success() => {
            Err(String::from_utf8_lossy(&output.stderr).trim().into())
        }
        output => Ok(serde_json::from_slice(&output?.stdout)?),
    }
}
