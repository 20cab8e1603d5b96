//! One conversation: what the model is sent, and the records that store it and its timeline.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

use super::{StartError, acp::Bookmark, env::Env};
use crate::{
    protocol::{Entry, PermissionMode, SessionView},
    providers::{Message, Usage},
    store::{Claim, Holder, Record, SessionInfo, Store, Track},
};

/// How many entries a resumed session shows.
const TAIL: usize = 60;
/// Past this many bytes of text it shows fewer, since they may have a slow link to cross.
const TAIL_BYTES: usize = 64 << 10;
const PROMPT_HISTORY: u32 = 500;

pub(super) struct Session {
    info: SessionInfo,
    context: Conversation,
    pub state: State,
    /// Records that the database does not have yet. After a failed save they wait for the next.
    unsaved: Vec<Record>,
    pub claim: Claim,
}

/// What is replaced rather than appended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    pub model: Option<String>,
    pub usage: Usage,
    /// The server's count of the context, and how many messages that covered.
    pub measured: Option<(u64, usize)>,
    /// The user's latest prompt, which a compaction keeps word for word.
    pub request: String,
    /// The mode that the user last chose in it.
    pub mode: Option<PermissionMode>,
    /// The session that this one was forked from, at first or second hand.
    pub origin: Option<String>,
    /// Where it stands with another agent that has been its provider.
    pub remote: Option<Bookmark>,
}

#[derive(Default)]
struct Conversation {
    instructions: Option<String>,
    messages: Vec<Message>,
    told: Told,
}

/// A digest of what the model has been told on each topic, such as the mode or an `AGENTS.md`.
type Told = BTreeMap<String, String>;

/// A point that the context can be taken back to.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    messages: usize,
    told: Told,
}

/// The stored form of a change to the context.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Start { instructions: String },
    Message(Message),
    Told { topic: String, digest: String },
    Rewind(Mark),
}

impl Conversation {
    fn apply(&mut self, step: Step) {
        match step {
            Step::Start { instructions } => {
                *self = Self { instructions: Some(instructions), ..Self::default() }
            }
            Step::Message(message) => self.messages.push(message),
            Step::Told { topic, digest } => _ = self.told.insert(topic, digest),
            Step::Rewind(Mark { messages, told }) => {
                self.messages.truncate(messages);
                self.told = told;
            }
        }
    }
}

impl Session {
    /// A session that is stored from its first prompt on.
    pub fn create(env: &Env, parent: Option<String>) -> Result<Self, StartError> {
        let info = new_info(env, parent);
        let claim = claim(env, &info.id)?;
        Ok(Self {
            info,
            context: Conversation::default(),
            state: State::default(),
            unsaved: Vec::new(),
            claim,
        })
    }

    /// One whose project has been moved or deleted becomes this project's.
    pub fn open(env: &Env, mut info: SessionInfo) -> Result<Self, StartError> {
        let home = std::mem::replace(&mut info.project, env.paths.project.to_string_lossy().into());
        if home != info.project && Path::new(&home).exists() {
            let home = shlex::try_quote(&home).unwrap_or_default();
            Err(anyhow!("session {} is of another project; add -C {home}", info.id))?;
        }
        info.is_headless &= !env.questions.is_interactive();
        let (claim, damaged) = (claim(env, &info.id)?, || {
            format!("session {} has a record that cannot be read", info.id)
        });
        let state = serde_json::from_str(&env.store.state(&info.id)?.unwrap_or_default())
            .with_context(damaged)?;
        let mut context = Conversation::default();
        for json in env.store.context(&info.id)? {
            context.apply(serde_json::from_str(&json).with_context(damaged)?);
        }
        Ok(Self { info, context, state, unsaved: Vec::new(), claim })
    }

    /// A new session with the stored records of `original` that come before position `end`.
    pub fn fork(env: &Env, original: &SessionInfo, end: i64) -> Result<Self, StartError> {
        let info = SessionInfo { title: original.title.clone(), ..new_info(env, None) };
        let stored = env.store.state(&original.id)?.unwrap_or_default();
        let State { model, origin, .. } = serde_json::from_str(&stored).unwrap_or_default();
        let state =
            State { model, origin: origin.or(Some(original.id.clone())), ..State::default() };
        env.store.fork(&original.id, end, &info, &to_json(&state))?;
        Self::open(env, info)
    }

    pub fn info(&self) -> &SessionInfo {
        &self.info
    }

    /// What its checkpoints are kept under. Forks work on the same files, and so share it.
    pub fn history(&self) -> String {
        self.state.origin.clone().unwrap_or_else(|| self.info.id.clone())
    }

    /// Whether it has nothing to store yet.
    pub fn is_empty(&self) -> bool {
        self.info.title.is_empty()
    }

    pub fn rename(&mut self, store: &Store, name: &str) -> anyhow::Result<()> {
        self.info.title = SessionInfo::title_from(name);
        store.rename(&self.info.id, &self.info.title)
    }

    /// None until the context has been started.
    pub fn instructions(&self) -> Option<&str> {
        self.context.instructions.as_deref()
    }

    pub fn messages(&self) -> &[Message] {
        &self.context.messages
    }

    /// Begins the context anew. The stored records of the old one stay.
    pub fn start_context(&mut self, instructions: String) {
        (self.state.measured, self.state.remote) = (None, None);
        self.step(Step::Start { instructions });
    }

    pub fn push(&mut self, message: Message) {
        self.step(Step::Message(message));
    }

    /// What the model was last told on a topic.
    pub fn told(&self, topic: &str) -> Option<&str> {
        self.context.told.get(topic).map(String::as_str)
    }

    pub fn set_told(&mut self, topic: String, digest: String) {
        self.step(Step::Told { topic, digest });
    }

    pub fn mark(&self) -> Mark {
        Mark { messages: self.context.messages.len(), told: self.context.told.clone() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.step(Step::Rewind(mark));
    }

    /// Adds to the timeline. The first prompt or command gives the session its title.
    pub fn note(&mut self, entry: &Entry) {
        let name = match entry {
            Entry::User { text } => text,
            Entry::Tool(card) => &card.heading.subject,
            _ => "",
        };
        if self.info.title.is_empty() {
            self.info.title = SessionInfo::title_from(name);
        }
        self.unsaved.push(Record {
            track: Track::Timeline,
            landmark: matches!(entry, Entry::User { .. }),
            json: to_json(entry),
        });
    }

    pub fn keep_mode(&mut self, mode: PermissionMode, store: &Store) -> anyhow::Result<()> {
        self.state.mode = Some(mode);
        if self.info.title.is_empty() {
            Ok(())
        } else {
            store.append(&self.info, &to_json(&self.state), &[])?.flush()
        }
    }

    pub fn save(&mut self, env: &Env) -> anyhow::Result<()> {
        if !self.unsaved.is_empty() && !self.info.title.is_empty() {
            self.info.updated_at = jiff::Timestamp::now().as_millisecond();
            env.flushes.begin(env.store.append(
                &self.info,
                &to_json(&self.state),
                &self.unsaved,
            )?);
            self.unsaved.clear();
        }
        Ok(())
    }

    pub fn view(&self, store: &Store) -> anyhow::Result<SessionView> {
        let (id, stored) = (self.info.id.clone(), store.timeline_length(&self.info.id)?);
        let mut tail = store.entries(&id, stored.saturating_sub(TAIL)..stored)?;
        let mut bytes = 0;
        let fitting = tail.iter().rev().take_while(|entry| {
            let had_room = bytes < TAIL_BYTES;
            bytes += entry.text().len();
            had_room
        });
        let omitted = stored.saturating_sub(fitting.count());
        tail.drain(..tail.len() - (stored - omitted));
        let unsaved = self.unsaved.iter().filter(|record| record.track == Track::Timeline);
        tail.extend(unsaved.filter_map(|record| serde_json::from_str(&record.json).ok()));
        Ok(SessionView { draft: store.draft(&id)?, id, tail, omitted })
    }

    fn step(&mut self, step: Step) {
        self.unsaved.push(Record {
            track: Track::Context,
            landmark: matches!(step, Step::Start { .. }),
            json: to_json(&step),
        });
        self.context.apply(step);
    }
}

/// The text of a stored prompt.
pub(super) fn prompt_text(json: &str) -> Option<String> {
    match serde_json::from_str(json) {
        Ok(Entry::User { text }) => Some(text),
        _ => None,
    }
}

/// The text of a stored tool result.
pub(super) fn result_text(json: &str) -> Option<String> {
    match serde_json::from_str(json) {
        Ok(Step::Message(Message::ToolResult(result))) => Some(result.content.text),
        _ => None,
    }
}

/// The project's latest prompts, oldest first.
pub(super) fn recent_prompts(env: &Env) -> Vec<String> {
    if !env.questions.is_interactive() {
        return Vec::new();
    }
    let stored = env.store.recent_prompts(&env.paths.project, PROMPT_HISTORY).unwrap_or_default();
    stored
        .iter()
        .rev()
        .filter(|json| json.len() < 16 << 10)
        .filter_map(|json| prompt_text(json))
        .collect()
}

fn new_info(env: &Env, parent: Option<String>) -> SessionInfo {
    let (id, project) =
        (format!("{:012x}", fastrand::u64(..1 << 48)), env.paths.project.to_string_lossy().into());
    SessionInfo {
        is_headless: !env.questions.is_interactive(),
        id,
        project,
        title: String::new(),
        parent,
        updated_at: jiff::Timestamp::now().as_millisecond(),
    }
}

fn claim(env: &Env, id: &str) -> Result<Claim, StartError> {
    let ours = Holder::this_process(env.options.socket.clone());
    Claim::take(&env.paths, id, &ours)?
        .map_err(|holder| StartError::InUse { session: id.into(), holder })
}

/// These types have only string keys, so this cannot fail.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
