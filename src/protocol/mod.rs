//! All that a front end and the engine share: requests in, events out.
//!
//! Every string in an [`Event`] may come from a model, a tool or a plugin. The front end makes it
//! safe to show.

mod codec;
mod commands;
mod login;
mod mirror;
mod plugins;
mod preferences;
mod printable;
mod question;
mod sessions;
mod status;
mod surfaces;
mod timeline;

use std::{mem::discriminant, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

pub use codec::{decode, encode};
pub use commands::LocalCommand;
pub use login::*;
pub use mirror::Mirror;
pub use plugins::*;
pub use preferences::*;
pub use printable::printable;
pub use question::*;
pub use sessions::*;
pub use status::*;
pub use surfaces::*;
pub use timeline::*;

/// How often more of a stream is shown.
pub const FRAME: Duration = Duration::from_millis(33);

/// What a front end asks of the engine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The first message of a connection. It displaces any other front end.
    Attach(Login),
    Resize(Size),
    /// Text as typed; the engine expands `@path`. During a run it steers the next step.
    Prompt {
        text: String,
    },
    /// Like `Prompt`, but during a run it waits for the run's end.
    Queue {
        text: String,
    },
    /// What is now in the prompt, to be kept for the shown session.
    Draft {
        text: String,
    },
    /// Takes back all that waits; it returns as [`Event::RestorePrompt`].
    Unqueue,
    /// `!command`.
    Shell {
        command: String,
    },
    /// `/name args`, for a command listed in [`Event::Commands`].
    Command {
        name: String,
        args: String,
    },
    /// Stops the run or the `!command`, or skips a wait for plugins.
    Interrupt,
    Answer {
        id: QuestionId,
        answer: Answer,
    },
    SetMode(PermissionMode),
    Lookup(Lookup),
    Plugin(PluginRequest),
    /// The only message of a connection that does not attach.
    Errand(Errand),
    /// Likewise. Stops and closes one of several open sessions, and answers with [`Event::Closed`].
    Close {
        session: String,
    },
    /// Stops everything and ends the engine. A hangup without it leaves a run going.
    Exit,
}

/// What the engine tells a front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// The first on each connection. From then on the engine does not end for want of work.
    Welcome,
    /// A session was opened or attached to. Whatever was live before is void.
    Session(SessionView),
    /// The session lives in another engine: attach to that socket.
    MovedTo {
        socket: PathBuf,
        session: String,
    },
    /// A finished entry. A [`Entry::Tool`] replaces the live card of the same id.
    Entry(Entry),
    /// More of the answer or of the reasoning. It is not sent again as an entry.
    Delta {
        stream: Stream,
        text: String,
    },
    /// Closes the text that deltas opened. It comes before any other stream, entry or tool.
    StreamEnded,
    /// The model is being asked, so what it has said before is not the run's answer.
    Asking,
    /// Opens a live card. Several can be open at once.
    ToolStarted(ToolHeading),
    /// More output of a live card. Under a flood, parts are left out.
    ToolOutput {
        id: String,
        text: String,
    },
    RunEnded(RunOutcome),
    Status(Status),
    /// Every session that this engine has open, the shown one too.
    OpenSessions(Vec<OpenSession>),
    /// Let the user pick a session, and answer with the command `resume ID`.
    PickSession,
    Found(Found),
    Preferences(Preferences),
    /// The engine's slash commands, the plugins' among them.
    Commands(Vec<CommandInfo>),
    /// Prompts that wait for the next step or the end of the run.
    Waiting(Vec<WaitingPrompt>),
    /// Text that was not sent after all. It goes back into the prompt, before any draft.
    RestorePrompt {
        text: String,
    },
    /// Earlier prompts of this project, oldest first, for the prompt's history.
    PromptHistory(Vec<String>),
    /// At most one question is open at a time.
    Question(Question),
    /// The question was answered or withdrawn.
    QuestionClosed {
        id: QuestionId,
    },
    Plugin(PluginEvent),
    /// Whether the session was closed, which an engine's only one is not; or what went wrong.
    Closed(Result<bool, String>),
    /// The engine cannot go on with this front end, which prints the message and exits.
    Fatal {
        message: String,
    },
}

/// The terminal's size in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

/// A session as a front end first sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub id: String,
    /// The last entries; none in a new session.
    pub tail: Vec<Entry>,
    /// How many entries come before the tail.
    pub omitted: usize,
    /// What was typed in it and not sent.
    pub draft: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandInfo {
    /// Without the slash.
    pub name: String,
    pub description: String,
    /// The plugin that contributes it.
    pub plugin: Option<String>,
    /// Its name for people.
    pub label: Option<String>,
    /// The key that its plugin asks for.
    pub key: Option<String>,
    pub availability: Availability,
    pub is_settings_page: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WaitingPrompt {
    pub text: String,
    /// Whether it joins the run at its next step, rather than after it.
    pub steers: bool,
}

/// How a run ended. The reason for a failure has come before, as a notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunOutcome {
    Done,
    Failed,
    Stopped,
    NoProvider,
}

impl Event {
    /// Whether it says how something stands, so that only the latest of its kind matters.
    pub fn is_state(&self) -> bool {
        use PluginEvent::{Building, Offers, StatusItems, Surfaces};
        matches!(
            self,
            Self::Status(_)
                | Self::Commands(_)
                | Self::Waiting(_)
                | Self::OpenSessions(_)
                | Self::Preferences(_)
                | Self::Plugin(StatusItems(_) | Surfaces(_) | Offers(_) | Building(_))
        )
    }

    /// Whether this state is of the same kind as `older`.
    pub fn supersedes(&self, older: &Self) -> bool {
        match (self, older) {
            (Self::Plugin(newer), Self::Plugin(older)) => {
                discriminant(newer) == discriminant(older)
            }
            _ => discriminant(self) == discriminant(older),
        }
    }
}
