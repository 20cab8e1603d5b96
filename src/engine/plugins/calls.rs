//! The hooks on the path of a tool call.

use std::rc::Rc;

use alta_plugin_api::{
    PermissionRequest, ShellCommand, ShellEnv, ToolCall, ToolEffect, ToolKind, ToolResult,
};

use crate::{
    engine::{agent::Agent, calls::Call, toolbox},
    plugins::{Blocked, Hooks},
    policy::{Access, Request},
    protocol::{PermissionMode, Tone, ToolBody},
    tools::{Arguments, Output},
};

/// Who makes a call, if not the model by itself.
#[derive(Clone, Default)]
pub(in crate::engine) struct Caller {
    pub plugin: Option<String>,
    /// Whether the user stands behind it already, so that nothing is asked.
    pub as_user: bool,
    /// The call that makes this one.
    pub parent: Option<String>,
    /// Whether it is another agent, which runs the tool by itself, and so outside our sandbox.
    pub runs_it: bool,
}

pub(in crate::engine) async fn before_tool(
    agent: &Rc<Agent>,
    call: &mut Call,
) -> Result<(), Blocked> {
    let Some(hooks) = hooks::<ToolCall>(agent, call) else { return Ok(()) };
    // A copy, since the user may stop this halfway.
    let mut arguments = call.arguments.clone();
    let describe = |arguments: &Arguments| {
        let action = toolbox::action(agent, &call.tool, arguments.clone());
        describe(agent, call, arguments, &action.map_or(Access::Free, |it| it.access()))
    };
    let judged = hooks.judge(&mut arguments, describe).await;
    call.arguments = arguments;
    judged
}

/// For a call that another agent runs, which hooks can only block.
pub(in crate::engine) async fn before_foreign_tool(
    agent: &Agent,
    call: &Call,
    access: &Access,
) -> Result<(), Blocked> {
    let Some(hooks) = hooks::<ToolCall>(agent, call) else { return Ok(()) };
    hooks
        .judge(&mut call.arguments.clone(), |arguments| describe(agent, call, arguments, access))
        .await
}

/// Whether a plugin answers yes in the user's place.
pub(in crate::engine) async fn permits(
    agent: &Agent,
    call: &Call,
    access: &Access,
    request: &Request,
    leaves_sandbox: bool,
) -> Result<bool, Blocked> {
    let Some(hooks) = hooks::<PermissionRequest>(agent, call) else { return Ok(false) };
    let concerns_plugins = request.plugin.is_some()
        || matches!(access, Access::BuildPlugin { .. } | Access::UsersChoice { .. });
    let question = PermissionRequest {
        call: describe(agent, call, &call.arguments, access),
        reason: request.reason.clone(),
        can_allow: agent.mode() != PermissionMode::Plan
            && !leaves_sandbox
            && !call.caller.runs_it
            && !concerns_plugins,
    };
    let Some(plugin) = hooks.answer(&question).await? else { return Ok(false) };
    let notice = format!("Plugin {plugin} allowed this call of {}.", call.tool);
    agent.record_notice(Tone::Info, notice);
    Ok(true)
}

/// The variables that plugins add to a command.
pub(in crate::engine) async fn shell_env(
    agent: &Agent,
    call: &Call,
    access: &Access,
) -> Vec<(String, String)> {
    let Access::Command(access) = access else { return Vec::new() };
    let Some(hooks) = hooks::<ShellEnv>(agent, call) else { return Vec::new() };
    let (command, folder) = (access.command.clone(), access.workdir.real().to_owned());
    let mut env = ShellEnv { command, folder, ..ShellEnv::default() };
    hooks.edit(&mut env).await;
    env.variables.into_iter().collect()
}

pub(in crate::engine) async fn after_tool(
    agent: &Agent,
    call: &Call,
    access: &Access,
    output: &mut Output,
) {
    let Some(hooks) = hooks::<ToolResult>(agent, call) else { return };
    let mut result = ToolResult {
        call: describe(agent, call, &call.arguments, access),
        output: output.content.text.clone(),
        failed: output.failed,
    };
    let details = hooks.amend(&mut result).await;
    // What a plugin has taken out must not stay behind in a picture or on the card.
    if !result.output.starts_with(output.content.text.trim_end()) {
        output.content.images.clear();
        if matches!(output.body, ToolBody::Output(_)) {
            output.body = Output::shown(result.output.clone(), false).body;
        }
    }
    output.details = details;
    (output.content.text, output.failed) = (result.output, result.failed);
}

fn hooks<'a, H: alta_plugin_api::wire::Hook>(
    agent: &'a Agent,
    call: &Call,
) -> Option<Hooks<'a, H>> {
    Some(super::hooks(agent)?.except(call.caller.plugin.as_deref()))
}

pub(super) fn describe(
    agent: &Agent,
    call: &Call,
    arguments: &Arguments,
    access: &Access,
) -> ToolCall {
    let offer = agent.env.plugins.offered(agent, &call.tool).filter(|_| !call.caller.runs_it);
    let mut described = ToolCall {
        id: call.id.clone(),
        kind: match offer.as_ref().map(|it| it.about.effect) {
            None if call.caller.runs_it => ToolKind::Agent,
            None => ToolKind::BuiltIn,
            Some(ToolEffect::External) if call.tool.starts_with("mcp__") => ToolKind::Mcp,
            Some(_) => ToolKind::Plugin,
        },
        plugin: offer.map(|it| it.plugin),
        parent: call.caller.parent.clone(),
        ..ToolCall::new(&call.tool, arguments.clone().into())
    };
    // A path travels as text, and one that is no UTF-8 must not keep a guard from being asked.
    let path = |place: &crate::policy::Place| place.real().to_string_lossy().into_owned().into();
    match access {
        Access::Write(places) => described.files = places.iter().map(path).collect(),
        Access::Command(access) => {
            let (script, command) = (access.script(), access.command.clone());
            let parts = script.commands().map(|words| words.into_iter().map(Into::into).collect());
            let (folder, parts) = (path(&access.workdir), parts.collect());
            described.shell = Some(ShellCommand { command, folder, parts });
        }
        _ => {}
    }
    described
}
