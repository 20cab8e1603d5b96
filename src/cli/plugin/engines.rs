//! Errands to the engines that are running.

use std::{fs, path::PathBuf, time::Duration};

use futures_util::future::join_all;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    time::timeout,
};

use crate::{
    config::Paths,
    plugins::Output,
    protocol::{Entry, Errand, Event, PluginEvent, PluginReport, Request, Tone, decode, encode},
};

/// An engine that is suspended must not hold up a report.
const REPORT_LIMIT: Duration = Duration::from_secs(3);
const RELOAD_LIMIT: Duration = Duration::from_secs(600);

struct Answer {
    reports: Vec<PluginReport>,
    error: Option<String>,
}

/// Has every engine look at its plugins again. Gives the reports of one in this project.
pub async fn survey(paths: &Paths) -> Option<Vec<PluginReport>> {
    Some(ask_all(paths, None, REPORT_LIMIT).await.pop()?.reports)
}

/// Reloads a plugin wherever it may run. None if that is nowhere; a failure outranks a success.
pub async fn reload(paths: &Paths, plugin: &PluginReport) -> Option<Output> {
    let answers = ask_all(paths, plugin.source.clone(), RELOAD_LIMIT).await;
    let Answer { reports, error } = answers.into_iter().max_by_key(|it| it.error.is_some())?;
    Some(Output::Built(reports.into_iter().find(|it| it.source == plugin.source)?, error))
}

async fn ask_all(paths: &Paths, reload: Option<PathBuf>, limit: Duration) -> Vec<Answer> {
    let (alta_home, project) = (paths.alta_home.clone(), paths.project.clone());
    let request = Request::Errand(Errand { alta_home, project, reload });
    let entries = Paths::sockets().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let sockets = entries.map(|it| it.path()).filter(|it| it.extension() == Some("sock".as_ref()));
    let answers = join_all(sockets.map(|socket| timeout(limit, ask(socket, &request)))).await;
    answers.into_iter().flatten().flatten().collect()
}

async fn ask(socket: PathBuf, request: &Request) -> Option<Answer> {
    let mut stream = UnixStream::connect(socket).await.ok()?;
    stream.write_all(&encode(request).ok()?).await.ok()?;
    let (mut lines, mut error) = (BufReader::new(stream).split(b'\n'), None);
    loop {
        match decode(&lines.next_segment().await.ok()??).ok()? {
            Event::Entry(Entry::Notice { tone: Tone::Error, text }) => error = Some(text),
            Event::Plugin(PluginEvent::Overview(all)) => {
                return Some(Answer { reports: all.plugins, error });
            }
            _ => {}
        }
    }
}
