//! The built-in tools, and the shape that every tool call has.
//!
//! A call becomes an [`Action`], which says what it would do before it does it. The engine judges
//! that, asks if need be, and only then runs it.

mod apply_patch;
mod change;
mod excerpt;
mod grep;
mod image;
mod list_dir;
mod parameters;
mod process;
mod read_file;
mod replace_in_file;
mod shell_command;
mod text;
mod walk;
mod webget;
mod workspace;
mod write_file;

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

pub use change::diff;
pub use excerpt::{Excerpt, excerpt};
use futures_util::future::LocalBoxFuture;
pub use image::checked_image;
pub use parameters::{Kind, Parameter, Signature};
pub use process::Launcher;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
pub use workspace::Workspace;

use crate::{
    config::Paths,
    policy::{Access, Policy},
    protocol::{Subject, ToolBody},
    providers::Content,
};

pub type Arguments = Map<String, Value>;

pub struct Builtin {
    pub signature: Signature,
    parse: fn(Value, &Paths) -> anyhow::Result<Box<dyn Action>>,
}

pub const BUILTINS: &[Builtin] = &[
    read_file::TOOL,
    write_file::TOOL,
    replace_in_file::TOOL,
    apply_patch::TOOL,
    grep::TOOL,
    list_dir::TOOL,
    shell_command::TOOL,
    webget::TOOL,
];

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILTINS.iter().find(|tool| tool.signature.name == name)
    }

    /// Reads the arguments, and nothing else. An error tells the model how to call it.
    pub fn parse(&self, arguments: Arguments, paths: &Paths) -> anyhow::Result<Box<dyn Action>> {
        (self.parse)(self.signature.check(arguments)?, paths)
    }
}

/// A tool call whose arguments are understood.
pub trait Action {
    /// A word for what it does, and what it does it to.
    fn heading(&self) -> (String, String);

    fn access(&self) -> Access;

    /// What the user is asked to approve. An error means that it could not run anyway.
    fn preview(&self, _workspace: &Workspace) -> anyhow::Result<Subject> {
        Ok(Subject::Text(self.heading().1))
    }

    /// Does it. It must end soon after [`Context::cancel`] fires. An error goes to the model.
    fn run(self: Box<Self>, context: Context) -> Running;
}

pub type Running = LocalBoxFuture<'static, anyhow::Result<Output>>;

/// What a running action can use.
#[derive(Clone)]
pub struct Context {
    pub call_id: String,
    pub workspace: Arc<Workspace>,
    pub policy: Arc<Policy>,
    pub launcher: Launcher,
    /// How many bytes of text the model may be given.
    pub output_limit: usize,
    pub cancel: CancellationToken,
    /// Takes output to show while it runs.
    pub progress: Rc<dyn Fn(String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// For the model.
    pub content: Content,
    pub failed: bool,
    /// For the card.
    pub summary: String,
    pub body: ToolBody,
    pub details: BTreeMap<String, Value>,
}

impl Output {
    /// Text for the model, and a few words for the card.
    pub fn new(text: String, summary: String) -> Self {
        Self { content: text.into(), summary, ..Self::default() }
    }

    /// Text for the model, which the card shows too.
    pub fn shown(text: String, failed: bool) -> Self {
        let body = ToolBody::Output(excerpt(&text, CARD_LIMIT));
        Self { content: text.into(), failed, body, ..Self::default() }
    }
}

/// How many bytes of output or of a diff a card keeps.
const CARD_LIMIT: usize = 64 << 10;

/// Runs file work off the engine's thread.
fn blocking(work: impl FnOnce() -> anyhow::Result<Output> + Send + 'static) -> Running {
    Box::pin(async { tokio::task::spawn_blocking(work).await? })
}

/// "1 line", "2 lines".
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ if noun.ends_with("ch") => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
