//! How the answers of several plugins to one hook combine: a function for each hook.

use alta_plugin_api::{Amend, OnFailure, ToolCall, ToolResult, Verdict};
use serde_json::{Map, Value};

use super::{Supervisor, roster::PluginHook};
use crate::protocol::{Answer, Form};

/// A tool call that a plugin did not let run.
#[derive(Debug, thiserror::Error)]
#[error("Blocked by plugin {plugin}: {reason}")]
pub struct Blocked {
    pub plugin: String,
    pub reason: String,
}

/// Lets the hooks judge a tool call, and change its arguments.
pub async fn before_tool(
    plugins: &Supervisor,
    name: &str,
    arguments: &mut Map<String, Value>,
) -> Result<(), Blocked> {
    for hook in plugins.hooks::<ToolCall>() {
        let call = ToolCall::new(name, arguments.clone().into());
        let verdict = match hook.call(&call).await {
            Ok(verdict) => verdict,
            Err(failure) => unjudged(plugins, &hook, &call, &failure).await,
        };
        let reason = match verdict {
            Verdict::Continue => continue,
            Verdict::Replace(Value::Object(replaced)) => {
                *arguments = replaced;
                continue;
            }
            Verdict::Replace(_) => {
                "it replaced the arguments with what is not a JSON object".into()
            }
            Verdict::Block(reason) => reason,
        };
        return Err(Blocked { plugin: hook.plugin, reason });
    }
    Ok(())
}

async fn unjudged(
    plugins: &Supervisor,
    hook: &PluginHook,
    call: &ToolCall,
    failure: &str,
) -> Verdict {
    let blocked = Verdict::Block(format!("it could not check this call: {failure}"));
    match hook.on_failure {
        OnFailure::Continue => return Verdict::Continue,
        OnFailure::Block => return blocked,
        OnFailure::Ask => {}
    }
    let id = hook.slot.id();
    let subject = call.shell_command().map_or_else(|| call.arguments.to_string(), Into::into);
    let form = Form::Decision {
        detail: format!("{failure}\n\n{}: {subject}", call.name),
        options: vec![
            "Deny the call".into(),
            "Go on without its check".into(),
            format!("Switch {id} off and go on"),
        ],
    };
    let title = format!("Plugin {} could not check a tool call", hook.plugin);
    match plugins.host().ask(title, None, form).await {
        Answer::Chosen(1) => Verdict::Continue,
        Answer::Chosen(2) => {
            if let Err(error) = plugins.set_enabled(&id, false) {
                hook.slot.warn(&format!("{error:#}"));
            }
            Verdict::Continue
        }
        _ => blocked,
    }
}

/// Lets the hooks amend a tool's output. One that fails is skipped.
pub async fn after_tool(
    plugins: &Supervisor,
    name: &str,
    arguments: &Map<String, Value>,
    output: &mut String,
    failed: bool,
) {
    let hooks = plugins.hooks::<ToolResult>();
    if hooks.is_empty() {
        return;
    }
    let mut result = ToolResult::new(ToolCall::new(name, arguments.clone().into()), output, failed);
    for hook in hooks {
        match hook.call(&result).await {
            Ok(Amend::Replace(text)) => result.output = text,
            Ok(Amend::Append(text)) => {
                result.output = format!("{}\n{text}", result.output.trim_end())
            }
            Ok(Amend::Keep) | Err(_) => {}
        }
    }
    *output = result.output;
}
