//! What the running plugins add up to at one moment, in the order of their ids.

use std::{path::PathBuf, rc::Rc, time::Duration};

use alta_plugin_api::{
    Command, Config, ModelList, Outcome, Provider, Tool, ToolEffect, ToolOutput,
    wire::{Contribution, Key, Payload, Trigger},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Host, Registry,
    names::{Names, check_line},
    runtime::{Invocation, Lease},
    settings,
    slot::Slot,
};
use crate::protocol::{SettingReport, StatusItem};

const TOOL_LIMIT: Duration = Duration::from_secs(600);
const MAX_STATUS: usize = 200;

/// Holding a roster, or a part of it, keeps its versions of the plugins running.
#[derive(Default)]
pub struct Roster {
    pub commands: Vec<Offer<Command>>,
    pub tools: Vec<Offer<Tool>>,
    pub alta_commands: Vec<Offer<AltaCommand>>,
    pub providers: Vec<Offer<Provider>>,
    pub sign_ins: Vec<Offer<SignIn>>,
    /// Each with the provider whose tokens it renews.
    pub refreshers: Vec<Offer<String>>,
    pub settings: Vec<SettingReport>,
    pub system_texts: Vec<String>,
    pub developer_texts: Vec<String>,
    pub skill_folders: Vec<PathBuf>,
    pub(super) status: Vec<StatusItem>,
    pub(super) pickers: Vec<Offer<Trigger>>,
    /// What was left out and why, by the id of the plugin's folder.
    pub(super) clashes: Vec<(String, String)>,
}

/// Something of a plugin's that can be called, and what the plugin says of it.
#[derive(Clone)]
pub struct Offer<T> {
    pub plugin: String,
    pub about: T,
    pub(super) target: Target,
}

#[derive(Clone)]
pub struct AltaCommand {
    pub name: String,
    pub help: String,
}

pub struct SignIn {
    pub provider: String,
    pub label: String,
}

#[derive(Clone)]
pub(super) struct Target {
    pub lease: Rc<Lease>,
    pub key: Key,
}

impl Target {
    pub fn invocation(&self, session: Option<String>, input: impl Into<Payload>) -> Invocation {
        Invocation { session, limit: Some(TOOL_LIMIT), ..Invocation::new(self.key, input) }
    }

    pub fn hook_invocation(
        &self,
        session: Option<String>,
        input: impl Into<Payload>,
    ) -> Invocation {
        Invocation {
            limit: Some(self.lease.hook_limit(self.key)),
            ..self.invocation(session, input)
        }
    }

    pub async fn call_hook<T: DeserializeOwned>(
        &self,
        session: Option<String>,
        input: impl Into<Payload>,
    ) -> Result<T, String> {
        self.call(self.hook_invocation(session, input)).await
    }

    /// Dropping the future cancels the call.
    pub async fn call<T: DeserializeOwned>(&self, call: Invocation) -> Result<T, String> {
        let reply = self.lease.line.call(call).await?;
        serde_json::from_value(reply).map_err(|error| format!("its answer is malformed: {error}"))
    }
}

impl<T> Offer<T> {
    pub fn is_running(&self) -> bool {
        self.target.lease.line.is_running()
    }

    /// Calls it for no session, with as much time as a tool has.
    pub async fn ask<R: DeserializeOwned>(&self, input: Value) -> Result<R, String> {
        self.target.call(self.target.invocation(None, input)).await
    }

    /// Like `ask`, with as much time as a hook has.
    pub async fn ask_briefly<R: DeserializeOwned>(&self, input: Value) -> Result<R, String> {
        self.target.call_hook(None, input).await
    }

    /// Like `ask`, with no limit. Its news goes to `progress`.
    pub async fn ask_at_length(
        &self,
        input: Value,
        progress: Rc<dyn Fn(Value)>,
    ) -> Result<(), String> {
        let call =
            Invocation { progress: Some(progress), ..Invocation::new(self.target.key, input) };
        self.target.call(call).await
    }
}

impl Offer<Command> {
    /// A command may take for ever, so it keeps no replaced version running.
    pub fn run(
        self,
        session: String,
        args: &str,
    ) -> impl Future<Output = Result<Outcome, String>> + use<> {
        let call =
            Invocation { limit: None, ..self.target.invocation(Some(session), Value::from(args)) };
        let line = &self.target.lease.line;
        // Since it has no limit, an earlier one may be stuck unnoticed.
        line.check_pulse();
        let running = line.call(call);
        async { serde_json::from_value(running.await?).map_err(|error| error.to_string()) }
    }
}

impl Offer<Tool> {
    pub async fn call(
        &self,
        session: String,
        arguments: Value,
        progress: Rc<dyn Fn(String)>,
    ) -> Result<ToolOutput, String> {
        let mut call = self.target.invocation(Some(session), arguments);
        call.progress = Some(Rc::new(move |news| {
            if let Value::String(text) = news {
                progress(text);
            }
        }));
        self.target.call(call).await
    }
}

impl Offer<AltaCommand> {
    pub async fn run(&self, session: String, args: &[String]) -> Result<Value, String> {
        self.target.call(self.target.invocation(Some(session), Value::from(args))).await
    }
}

impl Roster {
    pub(super) fn of(slots: &[Rc<Slot>], host: &dyn Host) -> Self {
        let (mut roster, mut names) = (Self::default(), Names::new(host));
        for slot in slots {
            let standing = slot.standing();
            let Some(lease) = standing.running.as_ref().map(|it| &it.lease) else { continue };
            for (&key, (contribution, view)) in lease.contributions().iter() {
                let target = Target { lease: lease.clone(), key };
                match names.claim(&lease.members()[key.plugin].0, contribution) {
                    Ok(()) => roster.add(slot, target, contribution.clone(), view.as_ref()),
                    Err(clash) => roster.clashes.push((slot.id(), clash)),
                }
            }
        }
        // These come in whatever order their servers start, and the model's cache needs one order.
        let name = |tool: &Tool| (tool.effect == ToolEffect::External).then(|| tool.name.clone());
        roster.tools.sort_by_cached_key(|tool| name(&tool.about));
        roster
    }

    fn add(&mut self, slot: &Slot, target: Target, what: Contribution, view: Option<&StatusItem>) {
        let plugin = target.lease.members()[target.key.plugin].0.clone();
        match (what, view) {
            (Contribution::Command(about), _) => {
                self.commands.push(Offer { plugin, about, target })
            }
            (Contribution::Tool(about), _) => self.tools.push(Offer { plugin, about, target }),
            (Contribution::AltaCommand { name, help }, _) => {
                self.alta_commands.push(Offer {
                    plugin,
                    about: AltaCommand { name, help },
                    target,
                });
            }
            (Contribution::Provider(about), _) => {
                self.providers.push(Offer { plugin, about, target })
            }
            (Contribution::SignIn { provider, label }, _) => {
                self.sign_ins.push(Offer { plugin, about: SignIn { provider, label }, target });
            }
            (Contribution::Refresh(about), _) => {
                self.refreshers.push(Offer { plugin, about, target })
            }
            (Contribution::Setting(setting), _) => {
                let (report, problem) = settings::report(slot, &target, *setting);
                self.settings.push(report);
                self.clashes.extend(problem.map(|problem| (slot.id(), problem)));
            }
            (Contribution::SystemText(text), _) => self.system_texts.push(text),
            (Contribution::DeveloperText(text), _) => self.developer_texts.push(text),
            (Contribution::Skills(within), _) => {
                self.skill_folders.push(slot.standing().found.folder.join(within));
            }
            (Contribution::Status, Some(item)) if !item.text.is_empty() => {
                self.status.push(StatusItem { text: one_line(&item.text), ..item.clone() });
            }
            (Contribution::Picker(about), _) => self.pickers.push(Offer { plugin, about, target }),
            (Contribution::CommandLine(name), _) => {
                let lines = &target.lease.members()[target.key.plugin].1.command_lines;
                let faults =
                    lines.iter().filter(|it| it.name == name).filter_map(|it| check_line(it).err());
                self.clashes.extend(faults.map(|fault| {
                    (
                        slot.id(),
                        format!(
                            "The command altatui {name} of plugin {plugin} is left out: {fault}."
                        ),
                    )
                }));
            }
            (
                Contribution::Hook(_)
                | Contribution::Status
                | Contribution::Widget(_)
                | Contribution::Renderer(_),
                _,
            ) => {}
        }
    }
}

/// Names what adds providers or changes models or the config. A reload gives it other names.
pub(super) fn model_shapers(registry: &Registry) -> Vec<(u64, Key)> {
    let mut shapers = Vec::new();
    for it in registry.instances() {
        let providers = it.all(|it| matches!(it, Contribution::Provider(_)));
        let keys = [providers, it.hooks::<Config>(), it.hooks::<ModelList>()].concat();
        shapers.extend(keys.into_iter().map(|key| (it.number(), key)));
    }
    shapers
}

fn one_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().chars().take(MAX_STATUS).collect()
}
