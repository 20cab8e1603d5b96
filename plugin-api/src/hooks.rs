//! What hooks are shown, and what they answer.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::wire::Hook;

const SHELL_TOOL: &str = "shell_command";

/// A call of any tool, whoever provides it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool, such as `read_file`.
    pub name: String,
    /// Its arguments, as the hooks before this one left them.
    pub arguments: Value,
}

impl ToolCall {
    /// A call of the tool `name`.
    pub fn new(name: &str, arguments: Value) -> Self {
        Self { name: name.into(), arguments }
    }

    /// A call that runs `command` in the shell.
    pub fn shell(command: &str) -> Self {
        Self::new(SHELL_TOOL, json!({ "command": command }))
    }

    /// The command line, if this call runs one.
    pub fn shell_command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.name == SHELL_TOOL)
    }

    /// The `path` argument as the model wrote it, if there is one.
    pub fn path(&self) -> Option<&str> {
        self.arguments["path"].as_str()
    }
}

impl Hook for ToolCall {
    const NAME: &'static str = "on_tool_call";
    type Answer = Verdict;
}

/// What becomes of a tool call. Permissions are checked afterwards, so a hook can only tighten them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// It goes on as it is.
    Continue,
    /// It does not run, and the model reads this reason.
    Block(String),
    /// It goes on with these arguments.
    Replace(Value),
}

/// What becomes of a tool call when its hook errs, panics or is late, or its plugin is down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnFailure {
    /// The user decides. With no user, the call is blocked.
    #[default]
    Ask,
    /// The call is blocked: for a guard that must never be passed by.
    Block,
    /// The call goes on: for a hook that only watches.
    Continue,
}

/// A tool call that has run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call, with the arguments that it ran with.
    pub call: ToolCall,
    /// What the model will read, as the hooks before this one left it.
    pub output: String,
    /// Whether the tool failed.
    pub failed: bool,
}

impl ToolResult {
    /// The result of `call`.
    pub fn new(call: ToolCall, output: &str, failed: bool) -> Self {
        Self { call, output: output.into(), failed }
    }
}

impl Hook for ToolResult {
    const NAME: &'static str = "on_tool_result";
    type Answer = Amend;
}

/// What becomes of a tool's output before the model reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Amend {
    /// It stays as it is.
    Keep,
    /// The model reads this instead.
    Replace(String),
    /// This follows it, on a line of its own.
    Append(String),
}
