//! The messages between altatui and a plugin. Plugin authors do not need them.
//!
//! Over a socket each is one line of JSON. The plugin opens with [`FromPlugin::Hello`], the host
//! answers [`ToPlugin::Start`], and [`FromPlugin::Ready`] ends the handshake.
//!
//! A new hook is a line in the table of `hooks`. A new thing to add is a variant of
//! [`Contribution`], and a new thing to ask for is one of [`Service`].

use std::path::PathBuf;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

pub use crate::payload::Payload;
use crate::{
    Command, CommandLine, Decision, FrontEnd, ModelCall, OnFailure, Provider, Region, Scope,
    Setting, StatusItem, Tool, ToolUse, Usage,
    frame::{Input, Patch, Place, Viewport},
};

/// Changes whenever one side could misread the other.
pub const VERSION: u32 = 4;

/// The longest message, in bytes. A longer one ends the plugin.
pub const MAX_MESSAGE: usize = 16 << 20;

/// Set in the environment of a process whose standard input is the socket to altatui.
pub const HOSTED: &str = "ALTA_PLUGIN";

/// The answer to a call, or why there is none.
pub type Reply = Result<Value, String>;

/// A moment at which altatui consults plugins. The implementing type is what they are shown.
pub trait Hook: Serialize + DeserializeOwned + 'static {
    /// Its name on the wire and in reports.
    const NAME: &'static str;
    /// What a plugin answers.
    type Answer: DeserializeOwned + 'static;

    /// Reads what the plugin is shown.
    fn read(input: Payload) -> crate::Result<Self>;

    /// Writes its answer.
    fn write(answer: Self::Answer) -> crate::Result<Value>;
}

/// A hook whose answer is what it was shown, changed; none if it is unchanged.
pub trait Edit: Hook<Answer = Option<Self>> {
    /// How a plugin has settled the matter, if one has.
    fn decision(&self) -> Option<&Decision> {
        None
    }
}

/// What the plugin adds is in use.
#[derive(Serialize, Deserialize)]
pub struct Activated;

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
        /// The session that it is for, if it is for one.
        session: Option<String>,
        /// A command's arguments as text, a tool's as an object, or a [`Hook`].
        input: Payload,
    },
    /// The plugin at this place in the hello has these keys under `[plugins.ID]` from now on.
    Options(usize, Map<String, Value>),
    /// Drops a call. It is still replied to, which shows that the plugin is not stuck.
    Cancel(u64),
    /// Answers a [`FromPlugin::Request`].
    Reply(u64, Reply),
    /// For the surface that this request opened.
    Surface(u64, Input),
    /// Sends the status items that are out of date, then replies.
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
    /// What a status item now shows.
    Show(Key, StatusItem),
    /// What has changed on the surface that this request opened.
    Patch(u64, Patch),
    /// News of a [`ToPlugin::Call`] that is not over.
    Progress(u64, Value),
    /// Answers a [`ToPlugin::Call`].
    Reply(u64, Reply),
    /// Asks altatui for a service.
    Request {
        /// Names the reply; none if no reply is wanted.
        id: Option<u64>,
        /// The plugin that asks, by its place in the hello.
        plugin: usize,
        /// The call whose handler asks, for what the user is to see.
        call: Option<u64>,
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
    /// Its name for people.
    pub display_name: Option<String>,
    /// The one front end that it runs in, if not both.
    pub only_in: Option<FrontEnd>,
    /// A sentence on what it does.
    pub description: String,
    /// How long its hooks may take, if not the usual time.
    pub hook_timeout_ms: Option<u64>,
    /// Whether it judges tool calls, and so is missed if it fails to start.
    pub judges_calls: bool,
    /// What becomes of a tool call that its hook could not judge.
    pub on_failure: OnFailure,
    /// Its commands of the command line, which are known without starting it.
    pub command_lines: Vec<CommandLine>,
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
    /// The root of the repository's main worktree.
    pub repository: PathBuf,
    /// Where the agent works.
    pub working_folder: PathBuf,
    /// The user's folder of altatui's files.
    pub alta_home: PathBuf,
    /// How altatui was started.
    pub front_end: FrontEnd,
    /// The environment variables that its programs must not get.
    pub hidden_variables: Vec<String>,
    /// The spaces that it is kept to.
    pub spaces: Vec<String>,
    /// Its own keys under `[plugins.ID]`.
    pub options: Map<String, Value>,
}

/// Something that a plugin adds to altatui.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contribution {
    /// A slash command.
    Command(Command),
    /// A tool for the model.
    Tool(Tool),
    /// A command under `alta`.
    AltaCommand {
        /// The word after `alta`.
        name: String,
        /// What `--help` prints.
        help: String,
    },
    /// A setting.
    Setting(Box<Setting>),
    /// Text for the system prompt.
    SystemText(String),
    /// Text that follows all of that.
    DeveloperText(String),
    /// A folder of skills, from the plugin's own.
    Skills(PathBuf),
    /// A provider. One of the type `plugin` is called with each request, and streams [`Chunk`]s.
    Provider(Provider),
    /// A way to sign in.
    SignIn {
        /// To which provider.
        provider: String,
        /// Tells it from that provider's other ways.
        label: String,
    },
    /// A handler that renews the tokens of this provider.
    Refresh(String),
    /// A handler for the hook of this [`Hook::NAME`].
    Hook(String),
    /// An item in the status line.
    Status,
    /// A widget beside the prompt.
    Widget(Region),
    /// A search for choices.
    Picker(Trigger),
    /// The look of this tool's calls. It is called with a [`Rendering`].
    Renderer(String),
    /// The handler of the [`CommandLine`] of this name.
    CommandLine(String),
}

/// What opens a picker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// A word that begins with this.
    Word(char),
    /// The arguments of this command.
    Arguments(String),
}

/// What a renderer is to draw.
#[derive(Serialize, Deserialize)]
pub struct Rendering {
    /// The call.
    pub used: ToolUse,
    /// With this it replies with one frame. Without, it keeps a surface open until it is cancelled.
    pub once: Option<Viewport>,
}

/// What a plugin can ask of altatui. A dialog that is cancelled replies with null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Service {
    /// Puts a line in the timeline.
    Notify(String),
    /// Like `Notify`, as a warning.
    Warn(String),
    /// Like `Notify`, for a line that only the terminal may wrap.
    ShowVerbatim(String),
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
        /// Whether what is typed is masked.
        secret: bool,
    },
    /// Asks for a choice; replies with its index.
    Select {
        /// The question.
        title: String,
        /// What to choose from.
        items: Vec<String>,
    },
    /// Asks for a text of several lines; replies with it.
    EditText {
        /// The question.
        title: String,
        /// What the editor holds at first.
        initial: String,
    },
    /// Opens a surface, as [`crate::frame`] describes.
    Surface(Place),
    /// Writes a line to the output of a command line.
    Print(String),
    /// Replies with the input of a command line.
    Stdin,
    /// Builds and starts this plugin anew.
    Reload,
    /// Adds a line to its log.
    Log(String),
    /// Keeps an engine that has no front end from ending, until the request is dropped.
    KeepEngine,
    /// Replies with the text of a file of the project, if the user has approved it, or with null.
    TrustedFile(PathBuf),
    /// Reads a session or works in it.
    Session {
        /// None is the one in front.
        id: Option<String>,
        /// Whether it is on the user's behalf.
        as_user: bool,
        /// What to do.
        action: SessionAction,
    },
    /// Uses a saved value.
    Data {
        /// Whose it is.
        scope: Scope,
        /// Which.
        name: String,
        /// What to do.
        action: DataAction,
    },
    /// Uses its database.
    Sql {
        /// A number that the plugin chooses. The first use opens the connection.
        connection: u64,
        /// What to do.
        sql: Sql,
    },
}

/// Each is a method of [`crate::Session`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SessionAction {
    /// Replies with this many of the project's sessions.
    List(u32),
    /// Replies with its [`crate::SessionInfo`].
    Info,
    /// Replies with this many of its last entries.
    Entries(u32),
    /// Gives it a prompt.
    Prompt(String, Delivery),
    /// Runs a slash command.
    Command(String),
    /// Replies with an [`crate::AltaOutput`].
    Alta(Vec<String>),
    /// Replies with the draft.
    Draft,
    /// Replaces the draft.
    SetDraft(String),
}

/// What becomes of a prompt while a run is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delivery {
    /// It is refused.
    Now,
    /// It waits for the run's end.
    Queue,
    /// It joins the next step.
    Steer,
}

/// Each is a method of [`crate::Data`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DataAction {
    /// Replies with the value, or with null.
    Read,
    /// Replaces it.
    Write(Value),
    /// Replaces it if it is still `old`, and replies whether it was.
    Swap {
        /// What was read.
        old: Value,
        /// What was made of that.
        new: Value,
    },
    /// Deletes it.
    Remove,
}

/// What a connection to a plugin's database can do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sql {
    /// Runs those of these scripts that have not run yet.
    Migrate(Vec<String>),
    /// A statement and its parameters; replies with the number of rows changed.
    Execute(String, Value),
    /// A query and its parameters; replies with an object for each row.
    Query(String, Value),
    /// Ends the connection, and so rolls back what it has not committed.
    Close,
}

/// A piece of a provider's reply. Each is a method of [`crate::ModelReply`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Chunk {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Reasoning(String),
    /// A tool call.
    Call(ModelCall),
    /// What the request has cost.
    Usage(Usage),
    /// The output limit was reached.
    CutShort,
    /// A failure, as an HTTP status and a message.
    Failed(u16, String),
}
