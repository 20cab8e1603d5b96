//! Consulting the plugins that have a hook, and how their answers combine.

use std::{collections::BTreeMap, rc::Rc, time::Instant};

use alta_plugin_api::{
    Amend, Decision, OnFailure, Permission, PermissionRequest, ToolCall, ToolResult, Verdict,
    wire::{Edit, Hook, Payload},
};
use serde_json::{Map, Value};

use super::{
    Supervisor,
    roster::Target,
    runtime::{Letter, News},
    slot::Slot,
};
use crate::protocol::{Answer, Form};

/// The handlers of one hook, in order, as they were when they were looked up.
pub struct Hooks<'a, H> {
    plugins: &'a Supervisor,
    session: Option<String>,
    handlers: Vec<Handler>,
    moment: std::marker::PhantomData<H>,
}

struct Handler {
    plugin: String,
    slot: Rc<Slot>,
    on_failure: OnFailure,
    /// None for the guard of a plugin that is down.
    target: Option<Target>,
}

/// What the hooks have done with something that they were lent.
#[derive(Default)]
pub struct Edited {
    /// The plugins that changed it.
    pub by: Vec<String>,
    /// The plugin that settled it, and how.
    pub decision: Option<(String, Decision)>,
    /// Whether one of them failed, and so was skipped.
    pub has_failure: bool,
}

/// A tool call that a plugin did not let run.
#[derive(Debug, thiserror::Error)]
#[error("Blocked by plugin {plugin}: {reason}")]
pub struct Blocked {
    pub plugin: String,
    pub reason: String,
}

impl<'a, H: Hook> Hooks<'a, H> {
    pub(super) fn of(plugins: &'a Supervisor, slots: &[Rc<Slot>], session: Option<String>) -> Self {
        let mut handlers = Vec::new();
        for slot in slots {
            let standing = slot.standing();
            let handler = |plugin: &String, on_failure, target| Handler {
                plugin: plugin.clone(),
                slot: slot.clone(),
                on_failure,
                target,
            };
            if let Some(lease) = standing.running.as_ref().map(|running| &running.lease) {
                for key in lease.hooks::<H>() {
                    let (plugin, about) = &lease.members()[key.plugin];
                    let target = Target { lease: lease.clone(), key };
                    handlers.push(handler(plugin, about.on_failure, Some(target)));
                }
            } else if standing.is_down() && H::NAME == ToolCall::NAME {
                let guards = &slot.source.record().guards;
                handlers
                    .extend(guards.iter().map(|(plugin, policy)| handler(plugin, *policy, None)));
            }
        }
        Self { plugins, session, handlers, moment: std::marker::PhantomData }
    }

    pub fn is_empty(&self) -> bool {
        self.handlers.is_empty()
    }

    /// The plugins that had this hook when they last ran, and are on their way up.
    pub fn awaited(&self) -> Vec<String> {
        let is_awaited = |slot: &&Rc<Slot>| {
            slot.standing().is_pending()
                && slot.source.record().hooks.iter().any(|it| it == H::NAME)
        };
        self.plugins.registry.slots().iter().filter(is_awaited).map(|slot| slot.id()).collect()
    }

    /// Leaves out the plugin that brought the moment about, which would else be called without end.
    pub fn except(mut self, plugin: Option<&str>) -> Self {
        self.handlers.retain(|handler| Some(handler.plugin.as_str()) != plugin);
        self
    }

    /// Tells each handler, and waits for none.
    pub(super) fn tell(self, news: impl FnOnce() -> News) {
        let mut targets = self.handlers.into_iter().filter_map(|it| it.target).peekable();
        let Some(news) = targets.peek().map(|_| news()) else { return };
        for Target { lease, key } in targets {
            lease.share().tell(Letter { key, session: self.session.clone(), news: news.clone() });
        }
    }

    /// A failure is noted against the plugin.
    async fn call(&self, handler: &Handler, input: &H) -> Result<H::Answer, String> {
        let target = handler.target.as_ref().ok_or("it is not running")?;
        let input = Payload::of(input).map_err(|error| error.to_string())?;
        let began = Instant::now();
        let mut call = target.hook_invocation(self.session.clone(), input);
        let dialog_time = call.dialog_time.get_or_insert_default().clone();
        let answer = target.call(call).await;
        handler.slot.journal.count_hook(began.elapsed().saturating_sub(dialog_time.total()));
        answer.inspect_err(|error| target.lease.note_failure(target.key, error))
    }
}

impl<H: Edit> Hooks<'_, H> {
    /// Lends `matter` to each in turn, until one settles it. One that fails is skipped.
    pub async fn edit(&self, matter: &mut H) -> Edited {
        let mut edited = Edited::default();
        for handler in &self.handlers {
            let answer = self.call(handler, matter).await;
            edited.has_failure |= answer.is_err();
            let Ok(Some(changed)) = answer else { continue };
            *matter = changed;
            edited.by.push(handler.plugin.clone());
            if let Some(decision) = matter.decision() {
                edited.decision = Some((handler.plugin.clone(), decision.clone()));
                break;
            }
        }
        edited
    }
}

impl Hooks<'_, ToolCall> {
    /// Lets them judge a call and change its arguments. `describe` says what those would do.
    pub async fn judge(
        &self,
        arguments: &mut Map<String, Value>,
        describe: impl Fn(&Map<String, Value>) -> ToolCall,
    ) -> Result<(), Blocked> {
        let mut described = None;
        for handler in &self.handlers {
            let call = described.get_or_insert_with(|| describe(arguments));
            let verdict = match self.call(handler, call).await {
                Ok(verdict) => verdict,
                Err(failure) => self.unjudged(handler, call, &failure).await,
            };
            let reason = match verdict {
                Verdict::Continue => continue,
                Verdict::Replace(_) if !call.can_be_changed() => {
                    "it wanted other arguments, and this call cannot be changed".into()
                }
                Verdict::Replace(Value::Object(replaced)) => {
                    (*arguments, described) = (replaced, None);
                    continue;
                }
                Verdict::Replace(_) => {
                    "it replaced the arguments with what is not a JSON object".into()
                }
                Verdict::Block(reason) => reason,
            };
            return Err(Blocked { plugin: handler.plugin.clone(), reason });
        }
        Ok(())
    }

    async fn unjudged(&self, handler: &Handler, call: &ToolCall, failure: &str) -> Verdict {
        let blocked = Verdict::Block(format!("it could not check this call: {failure}"));
        match handler.on_failure {
            OnFailure::Continue => return Verdict::Continue,
            OnFailure::Block => return blocked,
            OnFailure::Ask => {}
        }
        let id = handler.slot.id();
        let subject = call.shell_command().map_or_else(|| call.arguments.to_string(), Into::into);
        let form = Form::Decision {
            detail: format!("{failure}\n\n{}: {subject}", call.name),
            options: vec![
                "Deny the call".into(),
                "Go on without its check".into(),
                format!("Switch {id} off and go on"),
            ],
        };
        let title = format!("Plugin {} could not check a tool call", handler.plugin);
        match self.plugins.host().ask(self.session.clone(), title, None, form).await {
            Answer::Chosen(1) => Verdict::Continue,
            Answer::Chosen(2) => {
                if let Err(error) = self.plugins.set_enabled(&id, false) {
                    handler.slot.journal.warn(&format!("{error:#}"));
                }
                Verdict::Continue
            }
            _ => blocked,
        }
    }
}

impl Hooks<'_, PermissionRequest> {
    /// The first plugin that allows the call, if one does and may. Any one can deny it.
    pub async fn answer(&self, request: &PermissionRequest) -> Result<Option<String>, Blocked> {
        let mut allowed_by = None;
        for handler in &self.handlers {
            let plugin = handler.plugin.clone();
            match self.call(handler, request).await {
                Ok(Permission::Deny(reason)) => return Err(Blocked { plugin, reason }),
                Ok(Permission::Allow) if request.can_allow => {
                    allowed_by = allowed_by.or(Some(plugin))
                }
                _ => {}
            }
        }
        Ok(allowed_by)
    }
}

impl Hooks<'_, ToolResult> {
    /// Lets them amend a result, and gives what they attached, by plugin. One that fails is skipped.
    pub async fn amend(&self, result: &mut ToolResult) -> BTreeMap<String, Value> {
        let mut details = BTreeMap::new();
        for handler in &self.handlers {
            match self.call(handler, result).await {
                Ok(Amend::Replace(text)) => result.output = text,
                Ok(Amend::Fail(text)) => (result.output, result.failed) = (text, true),
                Ok(Amend::Append(text)) => {
                    result.output = format!("{}\n{text}", result.output.trim_end())
                }
                Ok(Amend::Attach(value)) => drop(details.insert(handler.plugin.clone(), value)),
                Ok(Amend::Keep) | Err(_) => {}
            }
        }
        details
    }
}
