//! A call of a plugin's tool, in the shape of every other.

use anyhow::{Context as _, anyhow};
use serde_json::Value;

use crate::{
    plugins::PluginTool,
    policy::Access,
    tools::{Action, Arguments, Context, Output, Running},
};

pub(super) struct ToolAction {
    pub tool: PluginTool,
    pub arguments: Arguments,
}

impl Action for ToolAction {
    fn heading(&self) -> (String, String) {
        let subject = match self.arguments.values().collect::<Vec<_>>()[..] {
            [] => String::new(),
            [Value::String(only)] => only.clone(),
            _ => Value::from(self.arguments.clone()).to_string(),
        };
        (self.tool.name.clone(), subject)
    }

    fn access(&self) -> Access {
        Access::PluginTool { read_only: self.tool.read_only }
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let Self { tool, arguments } = *self;
        Box::pin(async move {
            let reply = context.cancel.run_until_cancelled(tool.call(arguments.into())).await;
            let text = reply.context("The user stopped it.")?;
            Ok(Output::shown(
                text.map_err(|error| anyhow!("Plugin {}: {error}", tool.plugin))?,
                false,
            ))
        })
    }
}
