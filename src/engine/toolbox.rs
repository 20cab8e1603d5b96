//! The tools that a model is offered, from wherever they come.

use std::rc::Rc;

use anyhow::{Context, anyhow};

use super::{agent::Agent, alta};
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
        .chain([&alta::SIGNATURE]);
    own.map(|signature| signature.spec()).chain(agent.env.plugins.tools(agent)).collect()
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
    agent.env.plugins.action(agent, name, arguments).with_context(|| {
        let offered = agent.model().map(|model| specs(agent, &model)).unwrap_or_default();
        format!(
            "there is no tool `{name}`; there are {}",
            offered.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>().join(", ")
        )
    })
}
