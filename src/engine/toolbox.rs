//! The tools that a model is offered, from wherever they come.

use std::rc::Rc;

use anyhow::{Context, anyhow};

use super::{agent::Agent, alta, exec};
use crate::{
    providers::{Model, ToolCall, ToolSpec},
    tools::{Action, Arguments, BUILTINS, Builtin},
};

/// In an order that never changes, so that the server's cache holds.
pub(super) fn specs(agent: &Agent, model: &Model) -> Vec<ToolSpec> {
    // Each model is offered the one edit format that it was trained on. Either works if called.
    let name = model.id().rsplit('/').next().unwrap_or_default();
    let patches = name.contains("codex")
        || (name.starts_with("gpt-") && !name.starts_with("gpt-3") && !name.starts_with("gpt-4o"));
    let left_out = if patches { "replace_in_file" } else { "apply_patch" };
    let own = BUILTINS
        .iter()
        .map(|tool| &tool.signature)
        .filter(|tool| tool.name != left_out)
        .chain(has_code_mode(agent).then_some(&exec::SIGNATURE));
    own.map(|signature| signature.spec()).chain(added_specs(agent)).collect()
}

/// Those that another agent does not have by itself.
pub(super) fn added_specs(agent: &Agent) -> Vec<ToolSpec> {
    [alta::SIGNATURE.spec()].into_iter().chain(agent.env.plugins.tools(agent)).collect()
}

/// Whether a plugin cannot have this name for a tool.
pub(super) fn is_built_in(name: &str) -> bool {
    Builtin::named(name).is_some() || [alta::SIGNATURE.name, exec::SIGNATURE.name].contains(&name)
}

fn has_code_mode(agent: &Agent) -> bool {
    agent.env.settings.config().tools.code_mode == Some(true)
}

/// The arguments of a call, or what the model did wrong.
pub(super) fn arguments(agent: &Agent, call: &ToolCall) -> anyhow::Result<Arguments> {
    let takes_none = |tool: &ToolSpec| {
        tool.name == call.name
            && tool.parameters["properties"].as_object().is_none_or(|it| it.is_empty())
    };
    if call.arguments.trim().is_empty() {
        let plainly_none = agent.env.plugins.tools(agent).iter().any(takes_none);
        return plainly_none
            .then(Arguments::new)
            .context("the call came without arguments; send them as a JSON object");
    }
    call.parsed_arguments().map_err(|error| {
        anyhow!("the arguments are not a JSON object ({error}); send the call again")
    })
}

pub(super) fn action(
    agent: &Rc<Agent>,
    name: &str,
    arguments: Arguments,
) -> anyhow::Result<Box<dyn Action>> {
    if let Some(tool) = Builtin::named(name) {
        return tool.parse(arguments, &agent.env.paths);
    }
    if name == alta::SIGNATURE.name {
        return alta::parse(agent, arguments);
    }
    if name == exec::SIGNATURE.name && has_code_mode(agent) {
        return exec::parse(agent, arguments);
    }
    agent.env.plugins.action(agent, name, arguments).with_context(|| {
        let offered = agent.model().map(|model| specs(agent, &model)).unwrap_or_default();
        format!(
            "there is no tool `{name}`; there are {}",
            offered.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ")
        )
    })
}
