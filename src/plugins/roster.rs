//! What the running plugins add up to at one moment, in the order of their ids.

use std::{
    collections::HashMap,
    rc::Rc,
    time::{Duration, Instant},
};

use alta_plugin_api::{
    OnFailure, ToolCall, ToolOutput,
    wire::{Contribution, Hook, Key, View},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Host, runtime::Lease, slot::Slot};
use crate::protocol::{Frame, PlacedFrame, Run, StatusItem};

const HOOK_LIMIT: Duration = Duration::from_secs(10);
const TOOL_LIMIT: Duration = Duration::from_secs(600);
const MAX_STATUS: usize = 200;

/// Holding a roster, or a part of it, keeps its versions of the plugins running.
#[derive(Default)]
pub struct Roster {
    pub commands: Vec<PluginCommand>,
    pub tools: Vec<PluginTool>,
    pub(super) hooks: Vec<PluginHook>,
    pub(super) status: Vec<StatusItem>,
    pub(super) widgets: Vec<PlacedFrame>,
    /// What was left out and why, by the id of the plugin's folder.
    pub(super) clashes: Vec<(String, String)>,
}

#[derive(Clone)]
struct Target {
    lease: Rc<Lease>,
    key: Key,
}

impl Target {
    async fn call<T: DeserializeOwned>(&self, input: Value, limit: Duration) -> Result<T, String> {
        let reply = self.lease.share().call(self.key, input, Some(limit)).await?;
        serde_json::from_value(reply).map_err(|error| format!("its answer is malformed: {error}"))
    }
}

pub struct PluginCommand {
    pub plugin: String,
    pub name: String,
    pub description: String,
    target: Target,
}

impl PluginCommand {
    /// A command may take for ever, so it keeps no replaced version running.
    pub fn run(self, args: &str) -> impl Future<Output = Result<(), String>> + use<> {
        let call = self.target.lease.share().call(self.target.key, args.into(), None);
        async { call.await.map(drop) }
    }
}

#[derive(Clone)]
pub struct PluginTool {
    pub plugin: String,
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// Whether its plugin says that it changes nothing.
    pub read_only: bool,
    target: Target,
}

impl PluginTool {
    pub fn is_running(&self) -> bool {
        self.target.lease.is_running()
    }

    /// Dropping the future cancels the call.
    pub async fn call(&self, arguments: Value) -> Result<String, String> {
        self.target.call(arguments, TOOL_LIMIT).await.map(|output: ToolOutput| output.text)
    }
}

pub(super) struct PluginHook {
    pub plugin: String,
    pub slot: Rc<Slot>,
    pub on_failure: OnFailure,
    name: String,
    limit: Duration,
    /// None while its plugin is down.
    target: Option<Target>,
}

impl PluginHook {
    pub fn is<H: Hook>(&self) -> bool {
        self.name == H::NAME
    }

    /// A failure is noted against the plugin.
    pub async fn call<H: Hook>(&self, input: &H) -> Result<H::Answer, String> {
        let target = self.target.as_ref().ok_or("it is not running")?;
        let input = serde_json::to_value(input).map_err(|error| error.to_string())?;
        let began = Instant::now();
        let answer = target.call(input, self.limit).await;
        self.slot.count_hook(began.elapsed());
        answer.inspect_err(|error| drop(self.slot.note(&format!("{} failed: {error}", H::NAME))))
    }
}

impl Roster {
    pub(super) fn of(slots: &[Rc<Slot>], host: &dyn Host) -> Self {
        let (mut roster, mut names) = (Self::default(), Names { host, owners: HashMap::new() });
        for slot in slots {
            let standing = slot.standing();
            if let Some(running) = &standing.running {
                roster.add(slot, &running.lease, &mut names);
            } else if standing.is_down() {
                let missed = standing.record.guards.iter().map(|(plugin, on_failure)| PluginHook {
                    plugin: plugin.clone(),
                    slot: slot.clone(),
                    on_failure: *on_failure,
                    name: ToolCall::NAME.into(),
                    limit: HOOK_LIMIT,
                    target: None,
                });
                roster.hooks.extend(missed);
            }
        }
        roster
    }

    fn add(&mut self, slot: &Rc<Slot>, lease: &Rc<Lease>, names: &mut Names) {
        for (&key, (contribution, view)) in lease.contributions().iter() {
            let (plugin, about) = &lease.members()[key.plugin];
            if let Err(clash) = names.claim(plugin, contribution) {
                self.clashes.push((slot.id(), clash));
                continue;
            }
            let (plugin, target) = (plugin.clone(), Target { lease: lease.clone(), key });
            match (contribution.clone(), view) {
                (Contribution::Command { name, description }, _) => {
                    self.commands.push(PluginCommand { plugin, name, description, target });
                }
                (Contribution::Tool { name, description, schema, read_only }, _) => {
                    self.tools.push(PluginTool {
                        plugin,
                        name,
                        description,
                        schema,
                        read_only,
                        target,
                    });
                }
                (Contribution::Hook(name), _) => self.hooks.push(PluginHook {
                    plugin,
                    slot: slot.clone(),
                    on_failure: about.on_failure,
                    name,
                    limit: about.hook_timeout_ms.map_or(HOOK_LIMIT, Duration::from_millis),
                    target: Some(target),
                }),
                (Contribution::Status, Some(View::Text(text))) if !text.is_empty() => {
                    self.status.push(StatusItem { plugin, text: one_line(text) });
                }
                (Contribution::Widget(region), Some(view)) => {
                    let frame = match view {
                        View::Frame(frame) => frame.clone(),
                        View::Text(text) => {
                            let run = Run { text: one_line(text), style: Default::default() };
                            Frame { rows: vec![vec![run]] }
                        }
                    };
                    if !frame.rows.is_empty() {
                        self.widgets.push(PlacedFrame { plugin, region, frame });
                    }
                }
                (Contribution::Status | Contribution::Widget(_), _) => {}
            }
        }
    }
}

fn one_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().chars().take(MAX_STATUS).collect()
}

/// Gives each command's and each tool's name to the first that claims it.
struct Names<'a> {
    host: &'a dyn Host,
    owners: HashMap<String, String>,
}

impl Names<'_> {
    fn claim(&mut self, plugin: &str, contribution: &Contribution) -> Result<(), String> {
        let spelt = |name: &str, marks: &str| {
            let fits = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
            (1..=64).contains(&name.len()) && name.chars().all(fits)
        };
        let (what, fault) = match contribution {
            Contribution::Command { name, .. } => (
                format!("command /{name}"),
                match () {
                    () if !spelt(name, "._-:") => {
                        Some("a name has up to 64 letters, digits, `.`, `_`, `-` or `:`")
                    }
                    () => self.host.has_command(name).then_some("altatui has one of that name"),
                },
            ),
            Contribution::Tool { name, schema, .. } => (
                format!("tool {name}"),
                match () {
                    () if !spelt(name, "_-") => {
                        Some("a name has up to 64 letters, digits, `_` or `-`")
                    }
                    () if schema["type"] != "object" => {
                        Some("its arguments must be a struct with named fields")
                    }
                    () => self.host.has_tool(name).then_some("altatui has one of that name"),
                },
            ),
            _ => return Ok(()),
        };
        let taken =
            self.owners.get(&what).map(|owner| format!("plugin {owner} has one of that name"));
        if let Some(fault) = fault.map(String::from).or(taken) {
            return Err(format!("The {what} of plugin {plugin} is left out: {fault}."));
        }
        self.owners.insert(what, plugin.into());
        Ok(())
    }
}
