//! `/new`, `/resume`, `/rename`, `/export`, `/fork`, `/rewind` and `/compact`.

use std::{fs::File, io::BufWriter, rc::Rc};

use anyhow::{Context, ensure};

use super::ensure_idle;
use crate::{
    engine::{
        Engine, StartError, drafts,
        inbox::Work,
        session::{Session, prompt_text},
    },
    protocol::{Event, Standing, Tone},
    store::{Format, SessionInfo},
};

pub(super) async fn new(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    engine.switch_to(Session::create(&engine.env, None)?)
}

pub(super) async fn resume(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let env = &engine.env;
    if args.is_empty() {
        env.outbox.send(Event::PickSession);
        return Ok(());
    }
    let info = env.store.find(args)?;
    if let Some(agent) = engine.open_session(&info.id) {
        ensure!(info.id != engine.agent().id(), "That is this session.");
        engine.show(agent);
        return Ok(());
    }
    let holder = match Session::open(env, info.clone()) {
        Err(StartError::InUse { holder, .. }) => holder,
        session => return engine.switch_to(session?),
    };
    let socket = holder.local_socket();
    // From an empty session there is nothing to weigh: the user has come to attach.
    if socket.is_none() || !engine.agent().session().is_empty() {
        let options = ["Go on in a copy", "Attach to it, in place of any other terminal"];
        let (detail, offered) =
            (format!("It is open in {holder}."), 1 + usize::from(socket.is_some()));
        match env.questions.decide("That session is in use", detail, &options[..offered]).await {
            None => return Ok(()),
            Some(0) => return copy(engine, &info, i64::MAX),
            Some(_) => {}
        }
    }
    if let Some(socket) = socket {
        drafts::leave(&engine.agent());
        env.outbox.send(Event::MovedTo { socket, session: info.id });
    }
    Ok(())
}

/// Points to the runs that go on elsewhere in this project.
pub(super) fn tell_of_live_runs(engine: &Engine) -> anyhow::Result<()> {
    let env = &engine.env;
    for (session, holder) in env.store.live(&env.paths)? {
        let state = match holder.standing {
            Standing::Waiting => "A run is waiting for your answer",
            Standing::Running => "A run is going on",
            Standing::Jobs => "A job is going on",
            Standing::Open | Standing::Finished => continue,
        };
        let text = format!("{state}: “{}”. /resume joins it.", session.title);
        env.outbox.notice(Tone::Warning, text);
    }
    Ok(())
}

pub(super) async fn rename(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let (env, agent) = (&engine.env, engine.agent());
    let old = agent.session().info().title.clone();
    let title = match args {
        "" => env.questions.input("The session's name", &old, "", false).await.unwrap_or_default(),
        given => given.into(),
    };
    if !title.is_empty() {
        agent.session_mut().rename(&env.store, &title)?;
        agent.record_notice(Tone::Info, format!("This session is now “{title}”."));
        agent.save();
    }
    Ok(())
}

/// The file's ending chooses the format. No file is overwritten.
pub(super) async fn export(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let (env, agent) = (&engine.env, engine.agent());
    ensure!(!agent.session().is_empty(), "There is nothing to export yet.");
    agent.save();
    let info = agent.session().info().clone();
    let name = if args.is_empty() { format!("altatui-{}.md", info.id) } else { args.into() };
    let format = if name.ends_with(".jsonl") { Format::Jsonl } else { Format::Markdown };
    let file = File::create_new(env.paths.absolute(&name));
    let file = file.with_context(|| format!("cannot create {name}"))?;
    env.store.export(&info, format, BufWriter::new(file))?;
    env.outbox.notice(Tone::Success, format!("Exported to {name}."));
    Ok(())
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
        engine.agent().emit(Event::RestorePrompt { text });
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
