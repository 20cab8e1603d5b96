//! The engine's slash commands, and what it asks at start.

mod changes;
mod jobs;
mod login;
mod logs;
mod model;
mod permissions;
mod reports;
mod sessions;
mod setup;
pub(super) mod trust;

use std::{rc::Rc, time::Duration};

use anyhow::{Context, bail, ensure};
use futures_util::{FutureExt, future::LocalBoxFuture};
use tokio::{task::spawn_local, time::timeout};

pub(super) use self::permissions::set_mode;
use super::{
    Engine, ProjectFiles, Resume, backlog,
    inbox::{Author, Prompt, Work},
    plugins, skills,
};
use crate::{
    config::Rule,
    protocol::{CommandInfo, Event, Tone},
    providers::Catalog,
};

/// Long enough for plugins that are built already to start, and to bring a provider.
const SET_UP_DELAY: Duration = Duration::from_secs(1);

struct Command {
    name: &'static str,
    description: &'static str,
    run: for<'a> fn(&'a Rc<Engine>, &'a str) -> LocalBoxFuture<'a, anyhow::Result<()>>,
}

macro_rules! commands {
    ($($name:literal, $description:literal => $run:path;)*) => {
        &[$(Command { name: $name, description: $description, run: |engine, args| Box::pin($run(engine, args)) }),*]
    };
}

const COMMANDS: &[Command] = commands! {
    "model", "Choose a model or a provider" => model::choose;
    "effort", "Set how hard the model thinks" => model::effort;
    "login", "Sign in to a provider" => login::login;
    "new", "Start a new session" => sessions::new;
    "resume", "Switch to another session, running or earlier" => sessions::resume;
    "rename", "Give this session a name" => sessions::rename;
    "export", "Write this session to a file: Markdown, or JSONL by its ending" => sessions::export;
    "logs", "Show the end of altatui's log" => logs::show;
    "fork", "Go on in a copy of this session" => sessions::fork;
    "rewind", "Go back to before one of your prompts, in a copy of this session" => sessions::rewind;
    "undo", "Put the files back as they were before the last turn that changed any" => changes::undo;
    "redo", "Bring back what /undo took away" => changes::redo;
    "diff", "Show what this session has changed" => changes::diff;
    "jobs", "List the commands that run in the background, and stop one" => jobs::review;
    "compact", "Summarise older messages to make room; add what to focus on" => sessions::compact;
    "context", "Show what fills the model's window" => reports::context;
    "usage", "Show tokens, cache hits and cost" => reports::usage;
    "permissions", "Review rules; add plan, ask, default or auto to set the mode" => permissions::review;
    "reload", "Rebuild the plugins that have changed, or those that you name" => plugins::reload;
    "trust", "Review this project's config and plugins" => trust::review;
};

pub(super) fn is_built_in(name: &str) -> bool {
    COMMANDS.iter().any(|command| command.name == name)
}

/// What this command would do, if typing it is the user's consent, which no plugin may give.
pub(super) fn reserved_to_user(name: &str, args: &str) -> Option<&'static str> {
    match name {
        _ if args.trim().is_empty() => None,
        "permissions" => Some("set the permission mode"),
        // A project's plugin that is named is built as it is now, trusted or not.
        "reload" => Some("reload a plugin by its name"),
        _ => None,
    }
}

/// Sends the list of commands. It is called again whenever the plugins' commands change.
pub(super) fn publish(engine: &Engine) {
    let info = |name: &str, description: &str| CommandInfo {
        name: name.into(),
        description: description.into(),
        ..CommandInfo::default()
    };
    let mut all: Vec<_> = COMMANDS
        .iter()
        .map(|command| info(command.name, command.description))
        .chain(engine.env.plugins.commands())
        .collect();
    for (name, prompt) in skills::prompts(&engine.env) {
        if all.iter().all(|command| command.name != name) {
            all.push(info(&name, &prompt.description));
        }
    }
    engine.env.outbox.send(Event::Commands(all));
}

/// What is typed next waits until the command has begun, so that a prompt after `/new` goes to the
/// new session. It does not wait for the command's end, which may never come.
pub(super) fn begin(engine: Rc<Engine>, name: String, args: String) {
    let (agent, cancel) = (engine.agent(), engine.backlog.close());
    spawn_local(async move {
        // A command that has nothing to wait for runs, however soon Esc or the exit follows.
        let command = tokio::select! {
            biased;
            command = plugins::intercept(&agent, name.clone(), args) => command,
            () = cancel.cancelled() => {
                engine.env.outbox.notice(Tone::Warning, format!("/{name} was not run."));
                None
            }
        };
        let run = async {
            let Some((name, args)) = command else { return };
            let result = perform(&engine, &name, args.trim()).await;
            result.unwrap_or_else(|error| engine.env.outbox.error(&error));
        };
        let catch_up = async {
            // The command may go on for long, and must not keep a session open that it has left.
            let (agent, held) = (agent, engine.backlog.open());
            if cancel.is_cancelled() {
                backlog::hand_back(&engine, &agent, held);
            } else {
                held.into_iter().for_each(|request| engine.handle(request));
            }
            engine.agent().post_standing();
        };
        tokio::join!(biased; run, catch_up);
    });
}

pub(super) async fn perform(engine: &Rc<Engine>, name: &str, args: &str) -> anyhow::Result<()> {
    match COMMANDS.iter().find(|command| command.name == name) {
        Some(command) => (command.run)(engine, args).await,
        None => match plugins::run_command(&engine.agent(), name, args).await {
            Some(result) => result,
            None => send_prompt_file(engine, name, args),
        },
    }
}

/// `$ARGUMENTS` stands for what follows the command. A file without it gets that at its end.
fn send_prompt_file(engine: &Engine, name: &str, args: &str) -> anyhow::Result<()> {
    let body = skills::prompts(&engine.env)
        .remove(name)
        .with_context(|| format!("There is no command /{name}."))?
        .body;
    let expanded = if body.contains("$ARGUMENTS") {
        body.replace("$ARGUMENTS", args)
    } else {
        format!("{body}\n\n{args}").trim().into()
    };
    let text = format!("/{name} {args}").trim().into();
    engine.agent().submit(Work::Prompt(Prompt {
        text,
        author: Author::Template(expanded),
        steers: false,
    }));
    Ok(())
}

/// Settles trust and the model. A headless engine fails where an interactive one asks.
pub(super) fn start_up(engine: &Rc<Engine>) -> anyhow::Result<()> {
    let env = &engine.env;
    let undecided =
        !env.settings.project_is_trusted() && env.options.project_files == ProjectFiles::IfTrusted;
    if !env.questions.is_interactive() {
        if undecided {
            bail!(
                "{} Review that, then run `altatui trust`; or pass --trust for this once, or --ignore-project.",
                env.settings.check_trust()?.1
            );
        }
        env.plugins.start(engine);
        warn_of_config(engine);
        let (engine, chosen) = (engine.clone(), first_model(engine));
        if !env.plugins.may_bring_model() {
            env.ready.cancel();
            return chosen;
        }
        spawn_local(async move {
            let chosen = or_model_of_plugin(&engine, chosen).await;
            chosen.unwrap_or_else(|error| engine.env.outbox.error(&error));
            engine.env.ready.cancel();
        });
        return Ok(());
    }
    publish(engine);
    env.plugins.start(engine);
    let engine = engine.clone();
    let mut settling = Box::pin(async move {
        let env = &engine.env;
        let report =
            |result: anyhow::Result<()>| result.unwrap_or_else(|error| env.outbox.error(&error));
        if undecided {
            report(trust::review(&engine, "").await);
        }
        warn_of_config(&engine);
        let chosen = first_model(&engine);
        // A provider that is named is waited for. With none, a plugin's build must not hold up the set-up.
        let patience = if chosen.is_ok() { SET_UP_DELAY } else { Duration::MAX };
        report(timeout(patience, or_model_of_plugin(&engine, chosen)).await.unwrap_or(Ok(())));
        match env.options.resume {
            Resume::Pick => report(sessions::resume(&engine, "").await),
            Resume::No => report(sessions::tell_of_live_runs(&engine)),
            Resume::Latest | Resume::Id(_) => {}
        }
        if engine.agent().model().is_none() {
            report(setup::add_provider(&engine).await);
        }
        env.ready.cancel();
        report(or_model_of_plugin(&engine, Ok(())).await);
    });
    // What needs no answer is settled before the front end hears anything, so no state flashes by.
    if settling.as_mut().now_or_never().is_none() {
        spawn_local(settling);
    }
    Ok(())
}

fn first_model(engine: &Engine) -> anyhow::Result<()> {
    match &engine.env.options.model {
        Some(choice) => engine.agent().choose_model(choice),
        None => engine.agent().adopt_model(None),
    }
}

/// With no model so far, waits for the plugins that are starting, and tries again.
async fn or_model_of_plugin(engine: &Engine, chosen: anyhow::Result<()>) -> anyhow::Result<()> {
    let env = &engine.env;
    if engine.agent().model().is_some() {
        return chosen;
    }
    env.plugins.settle(env).await;
    first_model(engine)
}

fn warn_of_config(engine: &Engine) {
    let (env, config) = (&engine.env, engine.env.settings.config());
    let known =
        config.warnings.iter().cloned().chain(env.options.allow.iter().filter_map(Rule::doubt));
    for warning in known.chain(Catalog::new(&config, &env.paths).warnings()) {
        env.outbox.notice(Tone::Warning, warning);
    }
}

fn ensure_idle(engine: &Engine) -> anyhow::Result<()> {
    ensure!(!engine.agent().is_busy(), "The agent is at work. Wait for it, or stop it with Esc.");
    Ok(())
}
