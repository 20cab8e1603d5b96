//! What plugins have to do with the screen and the engine must see to: commands, pickers, cards and
//! the look of tool calls.

use std::{mem::take, pin::pin, rc::Rc};

use alta_plugin_api::{Availability, Outcome, ToolUse};
use anyhow::{anyhow, ensure};
use tokio::task::spawn_local;

use super::calls::describe;
use crate::{
    engine::{
        Engine,
        agent::Agent,
        calls::Call,
        inbox::{Author, Prompt, Work},
    },
    plugins::signed,
    policy::Access,
    protocol::{Entry, Event, PluginCard, PluginEvent, Search, Tone, ToolBody},
    tools::Output,
};

/// None if no plugin has this command. One that is still starting is waited for.
pub(in crate::engine) async fn run_command(
    agent: &Rc<Agent>,
    name: &str,
    args: &str,
) -> Option<anyhow::Result<()>> {
    let plugins = &agent.env.plugins;
    let find = || plugins.roster().commands.into_iter().find(|it| it.about.name == name);
    if find().is_none() {
        plugins.supervisor.get()?.registry.settled().await;
    }
    let (command, session) = (find()?, agent.id());
    let run = async {
        let too_early = command.about.availability == Availability::Session;
        ensure!(
            !(too_early && agent.session().is_empty()),
            "/{name} needs a session that has begun."
        );
        let (plugin, outcome) = (command.plugin.clone(), command.run(session, args).await);
        let submit = |text: String, steers| {
            ensure!(!text.trim().is_empty(), "/{name} of plugin {plugin} gave an empty prompt.");
            agent.submit(Work::Prompt(Prompt {
                text,
                author: Author::Plugin(plugin.clone()),
                steers,
            }));
            Ok(())
        };
        match outcome.map_err(|error| anyhow!("/{name} of plugin {plugin} failed: {error}"))? {
            Outcome::Handled | Outcome::Cancelled => {}
            Outcome::Message(text) => agent.env.outbox.notice(Tone::Info, signed(&plugin, &text)),
            Outcome::Send(text) => submit(text, true)?,
            Outcome::Queue(text) => submit(text, false)?,
        }
        Ok(())
    };
    Some(run.await)
}

/// Drops the search before it, whose answer nobody wants now.
pub(super) fn search(engine: &Engine, search: Search) {
    let (env, session) = (engine.env.clone(), engine.agent().id());
    let searching = spawn_local(async move {
        let items = env.plugins.supervisor.get()?.screen.search(session, &search).await;
        env.outbox.send(Event::Plugin(PluginEvent::Choices(search, items)));
        Some(())
    });
    engine.env.plugins.search.replace(Some(searching.abort_handle())).inspect(|it| it.abort());
}

pub(super) async fn step_ended(engine: &Engine, session: Option<String>) {
    let session = session.unwrap_or_else(|| engine.agent().id());
    let ended = engine.env.plugins.step_ends.borrow().get(&session).cloned();
    if let Some(ended) = ended {
        ended.cancelled().await;
    }
}

pub(super) fn keep_card(engine: &Engine, session: Option<String>, card: PluginCard) {
    let agent = session.map_or_else(|| Some(engine.agent()), |id| engine.env.plugins.agent(&id));
    if let Some(agent) = agent {
        agent.record(Entry::Card(card));
        agent.save();
    }
}

/// Runs a call under the eyes of its tool's renderer, if it has one.
pub(in crate::engine) async fn rendered(
    agent: &Agent,
    call: &Call,
    access: &Access,
    running: impl Future<Output = Output>,
) -> Output {
    let renderer = agent.env.plugins.supervisor.get().and_then(|it| it.screen.renderer(&call.tool));
    let Some(renderer) = renderer.filter(|_| agent.is_attended()) else { return running.await };
    let used = |result| ToolUse { call: describe(agent, call, &call.arguments, access), result };
    let mut running = pin!(running);
    let mut output = tokio::select! {
        biased;
        output = &mut running => output,
        () = renderer.follow(agent.id(), used(None)) => running.await,
    };
    let text = output.content.text.clone();
    if let Some(frame) =
        renderer.draw(used(Some(if output.failed { Err(text) } else { Ok(text) }))).await
    {
        output.body = ToolBody::Drawn { frame, plain: Box::new(take(&mut output.body)) };
    }
    output
}
