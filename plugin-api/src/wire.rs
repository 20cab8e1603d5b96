//! The messages between altatui and a plugin. Plugin authors do not need them.
//!
//! Over a socket each is one line of JSON. The plugin opens with [`FromPlugin::Hello`], the host
//! answers [`ToPlugin::Start`], and [`FromPlugin::Ready`] ends the handshake.
//!
//! A new hook is a type that implements [`Hook`]. A new service is a variant of [`Service`].

use std::path::PathBuf;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{OnFailure, Region, frame::Frame};

/// Changes whenever one side could misread the other.
pub const VERSION: u32 = 1;

/// The longest message, in bytes. A longer one ends the plugin.
pub const MAX_MESSAGE: usize = 16 << 20;

/// Set in the environment of a process whose standard input is the socket to altatui.
pub const HOSTED: &str = "ALTA_PLUGIN";

/// The answer to a call, or why there is none.
pub type Reply = Result<Value, String>;

/// A moment at which altatui consults plugins. The implementing type is what they are shown.
pub trait Hook: Serialize + DeserializeOwned {
    /// Its name on the wire and in reports.
    const NAME: &'static str;
    /// What a plugin answers.
    type Answer: Serialize + DeserializeOwned;
}

/// What altatui sends.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToPlugin {
    /// Starts the plugins of this process.
    Start {
        /// One for each plugin in the hello; none for one that is switched off.
        setups: Vec<Option<Setup>>,
    },
    /// Runs the handler of a contribution.
    Call {
        /// Names the reply.
        id: u64,
        /// Which contribution.
        key: Key,
        /// A command's arguments as text, a tool's as an object, or a [`Hook`].
        input: Value,
    },
    /// Drops a call. It is still replied to, which shows that the plugin is not stuck.
    Cancel(u64),
    /// Answers a [`FromPlugin::Request`].
    Reply(u64, Reply),
    /// Widgets have this many columns from now on. Nothing is drawn before the first.
    Resize(u16),
    /// Draws what is out of date, then replies.
    Draw(u64),
    /// Asks the process to finish.
    Stop,
}

/// What a plugin's process sends.
#[derive(Debug, Serialize, Deserialize)]
pub enum FromPlugin {
    /// The first message.
    Hello {
        /// The [`VERSION`] that it was built with.
        version: u32,
        /// The plugins in this process.
        plugins: Vec<About>,
    },
    /// Every plugin has started, or one could not.
    Ready(Result<(), String>),
    /// Adds a contribution.
    Add(Key, Contribution),
    /// Takes one back.
    Withdraw(Key),
    /// What a status item or a widget now shows.
    Show(Key, View),
    /// Answers a [`ToPlugin::Call`].
    Reply(u64, Reply),
    /// Asks altatui for a service.
    Request {
        /// Names the reply; none if no reply is wanted.
        id: Option<u64>,
        /// The plugin that asks, by its place in the hello.
        plugin: usize,
        /// What it asks for.
        service: Service,
    },
    /// Drops a request, and with it any dialog.
    Cancel(u64),
}

/// Names a contribution within a process. Keys sort in the order of registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// The plugin, by its place in the hello.
    pub plugin: usize,
    /// Counts that plugin's contributions.
    pub serial: u32,
}

/// What a plugin says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// Its name among several in one file.
    pub name: Option<String>,
    /// A sentence on what it does.
    pub description: String,
    /// How long its hooks may take, if not the usual time.
    pub hook_timeout_ms: Option<u64>,
    /// What becomes of a tool call that its hook could not judge.
    pub on_failure: OnFailure,
}

/// What a plugin is told when it starts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// Its full id.
    pub id: String,
    /// The folder of its source.
    pub folder: PathBuf,
    /// The project's root.
    pub project: PathBuf,
    /// Whether nobody is there to see or answer anything.
    pub headless: bool,
    /// Its own keys under `[plugins.ID]`.
    pub options: Map<String, Value>,
}

/// Something that a plugin adds to altatui.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contribution {
    /// A slash command.
    Command {
        /// Without the slash.
        name: String,
        /// Shown in the menu.
        description: String,
    },
    /// A tool for the model.
    Tool {
        /// What the model calls it by.
        name: String,
        /// Tells the model when to use it.
        description: String,
        /// The JSON schema of its arguments.
        schema: Value,
        /// Whether it changes nothing.
        read_only: bool,
    },
    /// A handler for the hook of this [`Hook::NAME`].
    Hook(String),
    /// An item in the status line.
    Status,
    /// A widget beside the prompt.
    Widget(Region),
}

/// What a status item or a widget shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum View {
    /// One line.
    Text(String),
    /// Styled cells.
    Frame(Frame),
}

/// What a plugin can ask of altatui. A dialog that is cancelled replies with null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Service {
    /// Puts a line in the timeline.
    Notify(String),
    /// Reports the failure of something that nobody waits for.
    Report(String),
    /// Asks a question; replies with a boolean.
    Confirm(String),
    /// Asks for a line; replies with text.
    Input {
        /// The question.
        title: String,
        /// What the field holds at first.
        initial: String,
    },
    /// Asks for a choice; replies with its index.
    Select {
        /// The question.
        title: String,
        /// What to choose from.
        items: Vec<String>,
    },
    /// Builds and starts this plugin anew.
    Reload,
}
