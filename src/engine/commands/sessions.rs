//! `/new`, `/resume`, `/fork`, `/rewind` and `/compact`.

use std::rc::Rc;

use anyhow::ensure;

use super::ensure_idle;
use crate::{
    engine::{
        Engine, StartError,
        inbox::Work,
        session::{Session, prompt_text},
    },
    protocol::{Event, Tone},
    store::{Claim, SessionInfo},
};

const LISTED: u32 = 2000;

pub(super) async fn new(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    engine.switch_to(Session::create(&engine.env, None)?)
}

pub(super) async fn resume(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let env = &engine.env;
    let Some(info) =
        (if args.is_empty() { pick(engine).await? } else { Some(env.store.find(args)?) })
    else {
        return Ok(());
    };
    ensure!(info.id != engine.agent().id(), "That is this session.");
    if let Some(agent) = engine.open_session(&info.id) {
        engine.show(agent);
        return Ok(());
    }
    let holder = match Session::open(env, info.clone()) {
        Err(StartError::InUse { holder, .. }) => holder,
        session => return engine.switch_to(session?),
    };
    let options = ["Go on in a copy", "Attach to it, in place of any other terminal"];
    let (detail, offered) =
        (format!("It is open in {holder}."), 1 + usize::from(holder.local_socket().is_some()));
    match (
        env.questions.decide("That session is in use", detail, &options[..offered]).await,
        holder.local_socket(),
    ) {
        (Some(0), _) => copy(engine, &info, i64::MAX)?,
        (Some(_), Some(socket)) => env.outbox.send(Event::MovedTo { socket }),
        _ => {}
    }
    Ok(())
}

async fn pick(engine: &Engine) -> anyhow::Result<Option<SessionInfo>> {
    let (env, current) = (&engine.env, engine.agent().id());
    let mut sessions = env.store.sessions(Some(&env.paths.project), LISTED)?;
    sessions.retain(|session| session.id != current);
    ensure!(!sessions.is_empty(), "This project has no other session.");
    let choice = |session: SessionInfo| {
        let live = if Claim::holder(&env.paths, &session.id).is_some() { " · live" } else { "" };
        let (title, detail) = (session.title.clone(), format!("{}{live}", session.age()));
        (session, title, detail)
    };
    Ok(env
        .questions
        .select("Resume a session", sessions.into_iter().map(choice).collect(), 0)
        .await)
}

pub(super) async fn fork(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let info = engine.agent().session().info().clone();
    ensure!(!info.title.is_empty(), "There is nothing to fork yet.");
    copy(engine, &info, i64::MAX)
}

pub(super) async fn rewind(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    ensure_idle(engine)?;
    let (env, info) = (&engine.env, engine.agent().session().info().clone());
    let choice = |(position, json): (i64, String)| {
        let text = prompt_text(&json)?;
        let label = text.lines().next()?.chars().take(200).collect();
        Some(((position, text), label, String::new()))
    };
    let choices: Vec<_> =
        env.store.prompts(&info.id)?.into_iter().rev().filter_map(choice).collect();
    ensure!(!choices.is_empty(), "There is nothing to rewind yet.");
    if let Some((position, text)) = env.questions.select("Go back to before", choices, 0).await {
        copy(engine, &info, position)?;
        env.outbox.send(Event::RestorePrompt { text });
    }
    Ok(())
}

fn copy(engine: &Engine, original: &SessionInfo, end: i64) -> anyhow::Result<()> {
    ensure_idle(engine)?;
    engine.switch_to(Session::fork(&engine.env, original, end)?)?;
    engine.env.outbox.notice(
        Tone::Info,
        format!("This is a copy. Session {} and your files are as they were.", original.id),
    );
    Ok(())
}

pub(super) async fn compact(engine: &Rc<Engine>, focus: &str) -> anyhow::Result<()> {
    engine.agent().submit(Work::Compact(focus.into()));
    Ok(())
}
