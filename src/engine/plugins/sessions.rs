//! What plugins ask to have done in a session: one arm for each [`SessionAction`].

use std::rc::Rc;

use alta_plugin_api::{
    self as api, AltaOutput,
    wire::{Delivery, MAX_MESSAGE, SessionAction},
};
use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Caller, events};
use crate::{
    engine::{
        Engine,
        agent::Agent,
        alta,
        calls::Calls,
        commands, drafts,
        inbox::{Author, Prompt, Work},
    },
    plugins::SessionRequest,
    protocol::{Event, PluginEvent},
    store::SessionInfo,
};

pub(super) async fn serve(engine: &Rc<Engine>, request: SessionRequest) -> anyhow::Result<Value> {
    let SessionRequest { plugin, session, as_user, action } = request;
    let (env, id) = (&engine.env, session.unwrap_or_else(|| engine.agent().id()));
    let open = || env.plugins.agent(&id).with_context(|| format!("session {id} is not open"));
    let in_front = || {
        ensure!(engine.agent().id() == id, "session {id} is not the one in front");
        Ok(())
    };
    Ok(match action {
        SessionAction::List(limit) => {
            let stored = env.store.sessions(Some(&env.paths.project), limit)?;
            json!(stored.into_iter().map(|it| describe(engine, it)).collect::<Vec<_>>())
        }
        SessionAction::Info => json!(describe(engine, find(engine, &id)?)),
        SessionAction::Entries(limit) => entries(engine, &find(engine, &id)?.id, limit)?,
        SessionAction::Prompt(text, delivery) => {
            let agent = open()?;
            ensure!(!text.trim().is_empty(), "the prompt is empty");
            ensure!(delivery != Delivery::Now || !agent.is_busy(), "a run is under way");
            let author = if as_user { Author::User } else { Author::Plugin(plugin) };
            agent.submit(Work::Prompt(Prompt {
                text,
                author,
                steers: delivery == Delivery::Steer,
            }));
            Value::Null
        }
        SessionAction::Command(line) => {
            in_front()?;
            let line = line.trim().trim_start_matches('/');
            let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            if let Some(deed) = commands::reserved_to_user(name, args) {
                bail!("only the user can {deed}");
            }
            commands::perform(engine, name, args.trim()).await.map(|()| Value::Null)?
        }
        SessionAction::Alta(args) => {
            let caller = Caller { plugin: Some(plugin), as_user, ..Caller::default() };
            json!(run_alta(&open()?, caller, args).await?)
        }
        SessionAction::Draft => env.store.draft(&id)?.into(),
        SessionAction::SetDraft(text) => {
            in_front()?;
            drafts::keep(&engine.agent(), &text);
            env.outbox.send(Event::Plugin(PluginEvent::SetDraft(text)));
            Value::Null
        }
    })
}

fn find(engine: &Engine, id: &str) -> anyhow::Result<SessionInfo> {
    let env = &engine.env;
    let open = env.plugins.agent(id).map(|agent| agent.session().info().clone());
    let info = open.map_or_else(|| env.store.find(id), Ok)?;
    ensure!(
        info.project == env.paths.project.to_string_lossy(),
        "session {id} is another project's"
    );
    Ok(info)
}

fn describe(engine: &Engine, info: SessionInfo) -> api::SessionInfo {
    let SessionInfo { id, title, parent, updated_at, .. } = info;
    let agent = engine.env.plugins.agent(&id);
    let (model, busy) = agent.map(|it| (it.model(), it.is_busy())).unwrap_or_default();
    api::SessionInfo {
        id,
        title,
        parent,
        updated_at,
        model: model.map(|it| it.choice().to_string()),
        busy,
    }
}

fn entries(engine: &Engine, id: &str, limit: u32) -> anyhow::Result<Value> {
    engine.env.plugins.agent(id).inspect(|agent| agent.save());
    let (store, end) = (&engine.env.store, engine.env.store.timeline_length(id)?);
    let stored = store.entries(id, end.saturating_sub(limit as usize)..end)?;
    let entries = json!(stored.into_iter().map(events::entry).collect::<Vec<_>>());
    ensure!(entries.to_string().len() < MAX_MESSAGE, "those entries are over 16 MB; ask for fewer");
    Ok(entries)
}

async fn run_alta(
    agent: &Rc<Agent>,
    caller: Caller,
    args: Vec<String>,
) -> anyhow::Result<AltaOutput> {
    let cancel = CancellationToken::new();
    let (_stop, calls) = (cancel.clone().drop_guard(), Calls::made_by(agent, cancel, caller));
    // A task of its own, so that the call ends in order, with its card, if the plugin stops waiting.
    let call = async move { calls.run_one(alta::SIGNATURE.name, json!({ "args": args })).await };
    let text =
        tokio::task::spawn_local(call).await?.map_or_else(|text| text, |content| content.text);
    let mut records: Vec<Value> =
        text.lines().map_while(|line| serde_json::from_str(line).ok()).collect();
    let exit = records.pop().filter(|last| last["type"] == "exit").context(text)?;
    Ok(AltaOutput { records, exit_code: serde_json::from_value(exit["code"].clone())? })
}
