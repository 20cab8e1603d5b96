//! Reading sessions and working in them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Context, Entry, Result,
    member::Member,
    wire::{Delivery, Service, SessionAction},
};

impl<S: 'static> Context<S> {
    /// The session that this handler was called for; elsewhere, the one that the user has in front.
    pub fn session(&self) -> Session {
        Session { member: self.member.clone(), id: self.origin.session.clone(), as_user: false }
    }

    /// The session of this id. Any of this project's can be read; one that is open takes prompts.
    pub fn session_by_id(&self, id: &str) -> Session {
        Session { id: Some(id.into()), ..self.session() }
    }

    /// This project's latest `limit` stored sessions, newest first.
    pub async fn sessions(&self, limit: u32) -> Result<Vec<SessionInfo>> {
        self.session().list(limit).await
    }
}

/// A conversation, from [`Context::session`]. What is done in it is shown as the plugin's doing.
#[derive(Clone)]
pub struct Session {
    member: Rc<Member>,
    id: Option<String>,
    as_user: bool,
}

impl Session {
    /// Its id, unless it is whichever session is in front. [`info`](Self::info) always has one.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Acts on the user's behalf, as for what they typed into a dialog. Prompts are then the user's
    /// own and pass the prompt hooks, and `alta` commands need no approval. Deny rules still hold.
    pub fn as_user(self) -> Self {
        Self { as_user: true, ..self }
    }

    /// Its title, model and state.
    pub async fn info(&self) -> Result<SessionInfo> {
        Ok(serde_json::from_value(self.ask(SessionAction::Info).await?)?)
    }

    /// The last `limit` entries of its timeline, oldest first.
    pub async fn entries(&self, limit: u32) -> Result<Vec<Entry>> {
        Ok(serde_json::from_value(self.ask(SessionAction::Entries(limit)).await?)?)
    }

    /// Begins a run with this prompt, and does not wait for it. Fails if one is under way.
    pub async fn send(&self, prompt: &str) -> Result {
        self.deliver(prompt, Delivery::Now).await
    }

    /// Like [`send`](Self::send), but during a run the prompt waits for its end.
    pub async fn queue(&self, prompt: &str) -> Result {
        self.deliver(prompt, Delivery::Queue).await
    }

    /// Like [`send`](Self::send), but during a run the prompt joins its next step.
    pub async fn steer(&self, prompt: &str) -> Result {
        self.deliver(prompt, Delivery::Steer).await
    }

    /// Runs a slash command, such as `/compact`, as if it was typed. It skips `on_slash_command`.
    /// `/permissions MODE` and `/reload ID` are refused, since they stand for the user's consent.
    pub async fn command(&self, line: &str) -> Result {
        self.ask(SessionAction::Command(line.into())).await.map(drop)
    }

    /// Runs an `alta` command as a tool call of this session: `alta(&["skill", "list"])`. Rules,
    /// approvals and other plugins' hooks apply. A refusal is an error.
    pub async fn alta(&self, args: &[&str]) -> Result<AltaOutput> {
        let args = args.iter().map(|word| (*word).into()).collect();
        Ok(serde_json::from_value(self.ask(SessionAction::Alta(args)).await?)?)
    }

    /// What the user has typed and not yet sent. It is empty where there is no prompt.
    pub async fn draft(&self) -> Result<String> {
        Ok(serde_json::from_value(self.ask(SessionAction::Draft).await?)?)
    }

    /// Replaces the draft. The user can undo that.
    pub async fn set_draft(&self, text: &str) -> Result {
        self.ask(SessionAction::SetDraft(text.into())).await.map(drop)
    }

    async fn list(&self, limit: u32) -> Result<Vec<SessionInfo>> {
        Ok(serde_json::from_value(self.ask(SessionAction::List(limit)).await?)?)
    }

    async fn deliver(&self, prompt: &str, delivery: Delivery) -> Result {
        self.ask(SessionAction::Prompt(prompt.into(), delivery)).await.map(drop)
    }

    async fn ask(&self, action: SessionAction) -> Result<Value> {
        let service = Service::Session { id: self.id.clone(), as_user: self.as_user, action };
        self.member.clone().ask(service).await
    }
}

/// What is known of a session without reading it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    /// Names it for good.
    pub id: String,
    /// Empty before its first prompt.
    pub title: String,
    /// The session whose agent started this one.
    pub parent: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub updated_at: i64,
    /// `provider:model@effort`, if it is open here and has one.
    pub model: Option<String>,
    /// Whether its agent is at work here.
    pub busy: bool,
}

/// What an `alta` command printed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AltaOutput {
    /// JSON objects, each with a `type`.
    pub records: Vec<Value>,
    /// 0 if it worked, 2 if it was called wrongly.
    pub exit_code: u8,
}

impl AltaOutput {
    /// The message of its first error.
    pub fn error(&self) -> Option<&str> {
        self.records.iter().find(|record| record["type"] == "error")?["message"].as_str()
    }
}
