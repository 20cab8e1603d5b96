//! The supervisor's side of the screen: sizes and keys for every plugin's surfaces, pickers and
//! renderers, and trying a plugin with no user.

use std::{rc::Rc, time::Duration};

use alta_plugin_api::{
    Choice, CommandLine, Outcome, ToolUse,
    wire::{Contribution, Rendering},
};
use anyhow::{Context, anyhow, ensure};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Offer, Registry,
    consent::Cause,
    roster::Target,
    runtime::{FRAME_WAIT, Instance, Invocation, Trial},
};
use crate::protocol::{self, Frame, Item, KeyPress, Place, Search, Size, Surface, SurfaceId};

const MOST_CHOICES: usize = 50;
/// How long a command that is tried may take.
const TRIAL_LIMIT: Duration = Duration::from_secs(60);

pub struct Screen {
    registry: Rc<Registry>,
}

impl Screen {
    pub(super) fn new(registry: Rc<Registry>) -> Self {
        Self { registry }
    }

    pub fn resize(&self, size: Size) {
        self.registry.env.size.set(Some(size));
        self.refit();
    }

    /// Gives a surface a key, or with none closes it.
    pub fn steer(&self, id: SurfaceId, key: Option<&KeyPress>) {
        self.registry.instances().iter().for_each(|instance| instance.surfaces().steer(id, key));
    }

    /// A failure is noted in the plugin's report, and gives no choices.
    pub async fn search(&self, session: String, search: &Search) -> Vec<Item> {
        let picker =
            self.registry.roster().pickers.into_iter().find(|it| it.about == search.trigger);
        let Some(Offer { target, .. }) = picker else { return Vec::new() };
        let found = target.call_hook::<Vec<Choice>>(Some(session), json!(search.query)).await;
        let found = found.inspect_err(|error| target.lease.note_failure(target.key, error));
        let items = found.into_iter().flatten().take(MOST_CHOICES);
        items.map(|choice| Item { label: choice.text, detail: choice.detail }).collect()
    }

    /// The first plugin's, if anything is drawn at all.
    pub fn renderer(&self, tool: &str) -> Option<Renderer> {
        let size = self.registry.env.size.get()?;
        let wanted = Contribution::Renderer(tool.into());
        let target = self.registry.slots().iter().find_map(|slot| {
            let lease = slot.standing().running.as_ref()?.lease.clone();
            Some(Target { key: lease.find(|it| *it == wanted)?, lease })
        })?;
        let viewport =
            protocol::viewport(&Place::Tool(String::new()), size, self.registry.env.host.theme());
        Some(Renderer { target, viewport })
    }

    /// Each with the id of its plugin's folder, as its last build declared them. It starts nothing.
    pub fn command_lines(&self) -> Vec<(String, CommandLine)> {
        self.registry.scan();
        let slots = self.registry.slots().into_iter().filter(|slot| slot.found().held.is_none());
        let declared = slots.flat_map(|slot| {
            let lines = slot.source.record().command_lines.clone();
            lines.into_iter().map(move |line| (slot.id(), line))
        });
        declared.collect()
    }

    /// Starts one plugin, and runs its command line of this name.
    pub async fn run_command_line(&self, id: &str, name: &str, given: Value) -> anyhow::Result<u8> {
        let (instance, wanted) = (self.running(id).await?, Contribution::CommandLine(name.into()));
        let key = instance.find(|it| *it == wanted).context("the plugin no longer has it")?;
        let code =
            instance.line.call(Invocation::new(key, given)).await.map_err(|it| anyhow!(it))?;
        Ok(serde_json::from_value(code)?)
    }

    /// Runs a plugin's command, if one is given, and then reads its status items and regions. Gives
    /// what the user would have seen. No prompt is sent.
    pub(super) async fn try_out(
        &self,
        id: &str,
        command: Option<(&str, String)>,
        trial: Trial,
    ) -> anyhow::Result<Vec<(String, String)>> {
        let (instance, trial) = (self.running(id).await?, Rc::new(trial));
        let surfaces = instance.surfaces();
        ensure!(surfaces.trial.borrow().is_none(), "plugin {id} is being tried already");
        surfaces.trial.replace(Some(trial.clone()));
        let _over = EndOfTrial(&instance);
        if let Some((name, args)) = command {
            let key = instance
                .find(|it| matches!(it, Contribution::Command(command) if command.name == name))
                .with_context(|| format!("plugin {id} has no command /{name}"))?;
            let call =
                Invocation { limit: Some(TRIAL_LIMIT), ..Invocation::new(key, Value::from(args)) };
            let call = instance.line.begin(call);
            trial.call.set(Some(call.id));
            let reply = call.reply().await;
            match serde_json::from_value(reply.map_err(|it| anyhow!("/{name} failed: {it}"))?)? {
                Outcome::Handled => {}
                Outcome::Cancelled => trial.note("cancelled", ""),
                Outcome::Message(text) => trial.note("notice", text),
                Outcome::Send(text) | Outcome::Queue(text) => trial.note("prompt, not sent", text),
            }
        }
        surfaces.redraw().await;
        instance.line.draw_status().await;
        let items =
            instance.contributions().values().filter_map(|it| it.1.clone()).collect::<Vec<_>>();
        items.into_iter().for_each(|item| trial.note("status item", item.text));
        let regions =
            surfaces.shown().into_iter().filter(|it| matches!(it.place, Place::Region(_)));
        regions.for_each(|region| trial.saw(&region));
        Ok(trial.take_sights())
    }

    pub(super) fn refit(&self) {
        self.registry.instances().iter().for_each(|instance| instance.surfaces().refit());
    }

    /// In the order of the plugins' ids, and then of their opening.
    pub(super) fn surfaces(&self) -> Vec<Surface> {
        self.registry.instances().iter().flat_map(|instance| instance.surfaces().shown()).collect()
    }

    /// A command line starts the plugin for the occasion.
    async fn running(&self, id: &str) -> anyhow::Result<Rc<Instance>> {
        let slot = self.registry.slot(id)?;
        if !self.registry.is_started() {
            slot.load(Cause::Launch).await?.context("altatui is closing")??;
        }
        slot.instance()
            .with_context(|| format!("plugin {id} is not running; `plugin status {id}` says why"))
    }
}

struct EndOfTrial<'a>(&'a Instance);

impl Drop for EndOfTrial<'_> {
    fn drop(&mut self) {
        self.0.surfaces().trial.take();
        self.0.surfaces().refit();
    }
}

/// A plugin's way to draw the calls of one tool.
pub struct Renderer {
    target: Target,
    viewport: protocol::Viewport,
}

impl Renderer {
    /// Shows a running call until the future is dropped.
    pub async fn follow(&self, session: String, used: ToolUse) {
        let input = json!(Rendering { used, once: None });
        let call = Invocation { limit: None, ..self.target.invocation(Some(session), input) };
        let _ = self.target.call::<Value>(call).await;
    }

    /// None if it draws nothing, or nothing in time.
    pub async fn draw(&self, used: ToolUse) -> Option<Frame> {
        let input = json!(Rendering { used, once: Some(self.viewport) });
        let drawing = self.target.call::<Frame>(self.target.invocation(None, input));
        let mut frame = timeout(FRAME_WAIT, drawing).await.ok()?.ok()?;
        frame.rows.truncate(self.viewport.rows.into());
        Some(frame).filter(|frame| !frame.is_empty())
    }
}
