//! The search behind `@`: one thread walks the project, and another ranks what it has found so far.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, Sender, TryRecvError},
    thread,
    time::{Duration, Instant},
};

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

use crate::{system::project_walk, tui::signals::Waker};

const MOST_RESULTS: usize = 50;
/// Paths ranked between two looks for a newer query.
const BATCH: usize = 4096;
/// How often results that are still growing are shown.
const PACE: Duration = Duration::from_millis(50);

enum Message {
    Found(Vec<String>),
    Walked,
    Query(String),
    Stop,
}

/// How the paths that were last given stand to the query.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    Outdated,
    Growing,
    Final,
}

struct News {
    query: String,
    paths: Vec<String>,
    results: Results,
}

/// Lives while the picker is open, so each opening sees the files of that moment.
pub struct FileSearch {
    messages: Sender<Message>,
    news: Receiver<News>,
    query: String,
    results: Results,
}

impl FileSearch {
    pub fn start(folder: PathBuf, query: &str, waker: Waker) -> Self {
        let ((messages, inbox), (outbox, news)) = (mpsc::channel(), mpsc::channel());
        let (found, ranking) = (messages.clone(), Ranking::new(query.to_owned()));
        thread::spawn(move || walk(&folder, &found));
        thread::spawn(move || rank(ranking, &inbox, &outbox, &waker));
        Self { messages, news, query: query.to_owned(), results: Results::Outdated }
    }

    pub fn ask(&mut self, query: &str) {
        if self.query != query {
            query.clone_into(&mut self.query);
            self.results = Results::Outdated;
            self.messages.send(Message::Query(query.to_owned())).ok();
        }
    }

    /// The best paths for the latest query, if there is news of them.
    pub fn news(&mut self) -> Option<Vec<String>> {
        let latest = self.news.try_iter().filter(|it| it.query == self.query).last()?;
        self.results = latest.results;
        Some(latest.paths)
    }

    pub fn results(&self) -> Results {
        self.results
    }
}

impl Drop for FileSearch {
    fn drop(&mut self) {
        self.messages.send(Message::Stop).ok();
    }
}

fn walk(folder: &Path, found: &Sender<Message>) {
    let walker = project_walk(folder, |_| true);
    let files =
        walker.build().flatten().filter(|entry| entry.file_type().is_some_and(|it| !it.is_dir()));
    let mut paths =
        files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_str()?.to_owned()));
    loop {
        let batch: Vec<_> = paths.by_ref().take(BATCH / 8).collect();
        if batch.is_empty() || found.send(Message::Found(batch)).is_err() {
            break;
        }
    }
    found.send(Message::Walked).ok();
}

fn rank(mut ranking: Ranking, inbox: &Receiver<Message>, outbox: &Sender<News>, waker: &Waker) {
    let (mut paths, mut published, mut published_at) = (Vec::new(), None, Instant::now());
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let (mut has_all, mut caught_up) = (false, true);
    loop {
        let message = if caught_up { inbox.recv().map_err(Into::into) } else { inbox.try_recv() };
        caught_up = false;
        match message {
            Ok(Message::Found(batch)) => paths.extend(batch),
            Ok(Message::Walked) => has_all = true,
            Ok(Message::Query(query)) => (ranking, published) = (Ranking::new(query), None),
            Ok(Message::Stop) | Err(TryRecvError::Disconnected) => return,
            Err(TryRecvError::Empty) => {
                ranking.advance(&paths, &mut matcher);
                caught_up = ranking.seen == paths.len();
                let results = if has_all && caught_up { Results::Final } else { Results::Growing };
                let is_due = caught_up || published_at.elapsed() > PACE;
                let is_new = results == Results::Final || published.as_ref() != Some(&ranking.best);
                if is_due && is_new {
                    let paths = ranking.best.iter().map(|(.., path)| path.clone()).collect();
                    outbox.send(News { query: ranking.query.clone(), paths, results }).ok();
                    waker.wake();
                    (published, published_at) = (Some(ranking.best.clone()), Instant::now());
                }
            }
        }
    }
}

/// The best of the first `seen` paths for one query.
struct Ranking {
    query: String,
    pattern: Pattern,
    seen: usize,
    /// By score, then shallow before deep, then by name.
    best: Vec<(Reverse<u32>, usize, String)>,
}

impl Ranking {
    fn new(query: String) -> Self {
        let pattern =
            Pattern::new(&query, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
        Self { query, pattern, seen: 0, best: Vec::new() }
    }

    fn advance(&mut self, paths: &[String], matcher: &mut Matcher) {
        let mut scratch = Vec::new();
        for path in paths[self.seen..].iter().take(BATCH) {
            self.seen += 1;
            let Some(score) = self.pattern.score(Utf32Str::new(path, &mut scratch), matcher) else {
                continue;
            };
            let (score, depth) = (Reverse(score), path.matches('/').count());
            let place = self.best.partition_point(|it| (it.0, it.1, &it.2) < (score, depth, path));
            if place < MOST_RESULTS {
                self.best.insert(place, (score, depth, path.clone()));
                self.best.truncate(MOST_RESULTS);
            }
        }
    }
}
