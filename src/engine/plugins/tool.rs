//! A call of a plugin's tool, in the shape of every other.

use alta_plugin_api::{Tool, ToolEffect, ToolOutput};
use anyhow::{Context as _, anyhow};
use serde_json::Value;

use crate::{
    plugins::Offer,
    policy::Access,
    protocol::Subject,
    tools::{self, Action, Arguments, Context, Output, Running, Workspace},
};

pub(super) struct ToolAction {
    pub tool: Offer<Tool>,
    pub session: String,
    pub arguments: Arguments,
}

impl Action for ToolAction {
    fn heading(&self) -> (String, String) {
        let subject = match self.arguments.values().collect::<Vec<_>>()[..] {
            [] => String::new(),
            [Value::String(only)] => only.clone(),
            _ => Value::from(self.arguments.clone()).to_string(),
        };
        (self.tool.about.name.clone(), subject)
    }

    fn access(&self) -> Access {
        match self.tool.about.effect {
            ToolEffect::External => {
                let runner = self.tool.about.runner.as_deref().unwrap_or("Another program");
                Access::Unknown { reason: format!("{runner} carries it out.") }
            }
            effect => Access::PluginTool { read_only: effect == ToolEffect::ReadOnly },
        }
    }

    /// An argument to a line. Later lines of a text are set in, so that none passes for another.
    fn preview(&self, _workspace: &Workspace) -> anyhow::Result<Subject> {
        let line = |(name, value): (&String, &Value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            format!("{name}: {value}").replace('\n', "\n    ") + "\n"
        };
        Ok(Subject::Text(self.arguments.iter().map(line).collect()))
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let Self { tool, session, arguments } = *self;
        Box::pin(async move {
            let call = tool.call(session, arguments.into(), context.progress);
            let reply =
                context.cancel.run_until_cancelled(call).await.context("The user stopped it.")?;
            let ToolOutput { text, images, failed } =
                reply.map_err(|error| anyhow!("Plugin {}: {error}", tool.plugin))?;
            let mut output = Output::shown(text, failed);
            for image in images {
                match tools::checked_image(&image.into()) {
                    Ok(image) => output.content.images.push(image),
                    Err(error) => {
                        output.content.text += &format!("\n[An image is left out: {error}.]")
                    }
                }
            }
            Ok(output)
        })
    }
}
