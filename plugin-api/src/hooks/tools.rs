//! The hooks around a tool call.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Context, Plugin, Result};

impl<S: 'static> Plugin<S> {
    /// Judges every tool call before altatui checks its permissions. The first block ends the call.
    pub fn on_tool_call(
        self,
        handler: impl AsyncFn(Context<S>, ToolCall) -> Result<Verdict> + 'static,
    ) -> Self {
        self.cx.member.about.borrow_mut().judges_calls = true;
        self.hook(handler)
    }

    /// Answers a question that the user would be asked about a tool call. The timeline says so.
    pub fn on_permission(
        self,
        handler: impl AsyncFn(Context<S>, PermissionRequest) -> Result<Permission> + 'static,
    ) -> Self {
        self.hook(handler)
    }

    /// Sees the result of every tool call before the model does.
    pub fn on_tool_result(
        self,
        handler: impl AsyncFn(Context<S>, ToolResult) -> Result<Amend> + 'static,
    ) -> Self {
        self.hook(handler)
    }

    /// Rewrites what the model is told of a tool. It sees each tool before each request.
    pub fn on_tool_definition(
        self,
        handler: impl AsyncFn(Context<S>, &mut ToolDefinition) -> Result + 'static,
    ) -> Self {
        self.edit(async move |cx, tools: &mut Vec<ToolDefinition>| {
            for tool in tools {
                handler(cx.clone(), tool).await?;
            }
            Ok(())
        })
    }

    /// Adds environment variables to a shell command that is about to run.
    pub fn on_shell_env(
        self,
        handler: impl AsyncFn(Context<S>, &mut ShellEnv) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Says what becomes of a call that [`on_tool_call`](Self::on_tool_call) could not judge. Any
    /// other hook that fails is logged and skipped.
    pub fn on_hook_failure(self, policy: OnFailure) -> Self {
        self.cx.member.about.borrow_mut().on_failure = policy;
        self
    }

    /// Gives each hook this long to answer, instead of 10 seconds.
    pub fn hook_timeout(self, timeout: Duration) -> Self {
        self.cx.member.about.borrow_mut().hook_timeout_ms = timeout.as_millis().try_into().ok();
        self
    }
}

/// A call of any tool, whoever makes it and whoever provides it. `cx.session()` is its session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Tells it from the other calls of its session.
    pub id: String,
    /// The tool, such as `read_file`.
    pub name: String,
    /// Its arguments, as the hooks before this one left them.
    pub arguments: Value,
    /// Who provides the tool.
    pub kind: ToolKind,
    /// The plugin that provides it, if one does.
    pub plugin: Option<String>,
    /// What it runs in the shell, if anything.
    pub shell: Option<ShellCommand>,
    /// The files that it writes, moves or deletes, as far as its arguments tell.
    pub files: Vec<PathBuf>,
    /// The id of the call that makes this one, such as a script's.
    pub parent: Option<String>,
}

impl ToolCall {
    /// A call of the built-in tool `name`, for a test.
    pub fn new(name: &str, arguments: Value) -> Self {
        Self { name: name.into(), arguments, ..Self::default() }
    }

    /// A call that runs `command` in the shell, for a test. It is split at blanks only.
    pub fn shell(command: &str) -> Self {
        let parts = vec![command.split_whitespace().map(Into::into).collect()];
        let shell = Some(ShellCommand { command: command.into(), folder: ".".into(), parts });
        Self { shell, ..Self::new("shell_command", json!({ "command": command })) }
    }

    /// The command line, if this call runs one.
    pub fn shell_command(&self) -> Option<&str> {
        Some(&self.shell.as_ref()?.command)
    }

    /// The `path` argument as the model wrote it, if there is one.
    pub fn path(&self) -> Option<&str> {
        self.arguments["path"].as_str()
    }

    /// Whether a hook can replace its arguments and amend its result. Every call can be blocked,
    /// and one that cannot be changed is blocked by an attempt to.
    pub fn can_be_changed(&self) -> bool {
        self.kind != ToolKind::Agent
    }
}

/// Who provides a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolKind {
    /// altatui.
    #[default]
    BuiltIn,
    /// A plugin.
    Plugin,
    /// An MCP server.
    Mcp,
    /// Another agent that serves as the provider. It runs the tool itself.
    Agent,
}

/// What a tool call runs in the shell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellCommand {
    /// The command line.
    pub command: String,
    /// The folder that it runs in.
    pub folder: PathBuf,
    /// The words of each simple command in it, without their quotes: `a 'b c' | d` has two.
    pub parts: Vec<Vec<String>>,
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

/// A tool call that needs the user's approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PermissionRequest {
    /// The call.
    pub call: ToolCall,
    /// Why it needs approval. May be empty.
    pub reason: String,
    /// Whether [`Permission::Allow`] counts. It does not in `plan` mode, for a command that would
    /// leave the sandbox, or for editing, building or choosing plugins.
    pub can_allow: bool,
}

/// The answer to a [`PermissionRequest`]. One plugin's denial outranks another's leave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Permission {
    /// The question is left to other plugins, and then to the user.
    Ask,
    /// It runs unasked.
    Allow,
    /// It does not run, and the model reads this reason.
    Deny(String),
}

/// A tool call that has run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The call, with the arguments that it ran with.
    pub call: ToolCall,
    /// What the model will read, as the hooks before this one left it.
    pub output: String,
    /// Whether the tool failed.
    pub failed: bool,
}

impl ToolResult {
    /// The result of `call`, for a test.
    pub fn new(call: ToolCall, output: &str, failed: bool) -> Self {
        Self { call, output: output.into(), failed }
    }
}

/// What becomes of a tool's output before the model reads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Amend {
    /// It stays as it is.
    Keep,
    /// The model reads this instead.
    Replace(String),
    /// The model reads this instead, as a failure.
    Fail(String),
    /// This follows it, on a line of its own.
    Append(String),
    /// It stays, and this is stored with the call under the plugin's id. Events and
    /// [`crate::Session::entries`] have it; the model never does.
    Attach(Value),
}

/// What the model is told of a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolDefinition {
    /// What the model calls it by. A change to this has no effect.
    pub name: String,
    /// Tells the model when to use it.
    pub description: String,
    /// The JSON schema of its arguments.
    pub schema: Value,
}

/// The variables that plugins add to a shell command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShellEnv {
    /// The command line. A change to this has no effect.
    pub command: String,
    /// The folder that it runs in. A change to this has no effect.
    pub folder: PathBuf,
    /// What the hooks so far have added.
    pub variables: BTreeMap<String, String>,
}

impl ShellEnv {
    /// Sets a variable.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }
}
