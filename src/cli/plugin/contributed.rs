//! `altatui NAME …`: the commands that plugins add to the command line.

use std::{
    collections::{BTreeMap, HashSet},
    io::{self, IsTerminal, Write},
    rc::Rc,
    time::Instant,
};

use alta_plugin_api::{ArgumentKind, CommandLine};
use clap::{Arg, ArgAction, ArgMatches, Command, parser::ValueSource};
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::json;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{
        mpsc::{self, UnboundedReceiver},
        watch,
    },
    task::spawn_blocking,
};

use super::host::{Asked, Notices, ShellHost};
use crate::{
    cli::{Exit, warn},
    config::Paths,
    engine::{ProjectFiles, block_on},
    plugins::{Host, Launch, Supervisor},
    protocol::{Place, Surface, printable},
    tui::standalone::{self, Deed, Standalone},
};

/// The command lines of the plugins that may run here, as their last builds declared them.
pub(in crate::cli) struct Contributed {
    plugins: Rc<Supervisor>,
    surfaces: watch::Receiver<Vec<Surface>>,
    questions: UnboundedReceiver<Asked>,
    notices: Notices,
    /// Each with the id of its plugin.
    lines: Vec<(String, CommandLine)>,
}

impl Contributed {
    pub fn find(paths: &Paths, files: ProjectFiles, no_plugins: bool) -> anyhow::Result<Self> {
        let mut host = ShellHost::new(paths, files)?;
        let (asked, questions) = mpsc::unbounded_channel();
        (host.asks, host.questions) = (io::stdin().is_terminal(), Some(asked));
        let (surfaces, configs, trusted) =
            (host.surfaces.subscribe(), host.configs()?, host.trusted());
        let notices = host.notices.clone();
        let launch = Launch { paths: paths.clone(), front_end: None, no_plugins };
        let plugins = Supervisor::new(launch, Rc::new(host), configs, trusted);
        Ok(Self { lines: plugins.screen.command_lines(), plugins, surfaces, questions, notices })
    }

    /// Adds those whose names are free, and forgets the others.
    pub fn extend(&mut self, mut cli: Command) -> Command {
        for (plugin, line) in std::mem::take(&mut self.lines) {
            if cli.find_subcommand(&line.name).is_none()
                && crate::plugins::check_line(&line).is_ok()
            {
                cli = cli.subcommand(subcommand(&plugin, &line));
                self.lines.push((plugin, line));
            }
        }
        cli
    }

    /// None if no plugin has this command.
    pub fn run(self, name: &str, matches: &ArgMatches) -> Option<anyhow::Result<u8>> {
        let (plugin, line) = self.lines.iter().find(|(_, line)| line.name == name)?;
        let mut given = BTreeMap::new();
        for (_, name, _) in &line.arguments {
            if matches.value_source(name) == Some(ValueSource::CommandLine) {
                let values = matches.get_raw(name).into_iter().flatten();
                given.insert(name, values.map(|it| it.to_string_lossy()).collect::<Vec<_>>());
            }
        }
        let plugins = &self.plugins;
        let running = async {
            plugins.screen.resize(standalone::output_size());
            plugins.report_progress();
            let code = tokio::select! {
                code = plugins.screen.run_command_line(plugin, name, json!(given)) => Ok(code.unwrap_or_else(|error| {
                    warn(&format!("altatui {name}: {error:#}"));
                    Exit::Failed as u8
                })),
                failure = show(plugins, self.surfaces, self.questions, &self.notices) => failure.map(|()| Exit::Failed as u8),
                _ = tokio::signal::ctrl_c() => Ok(Exit::Stopped as u8),
                _ = terminated() => Ok(Exit::Stopped as u8),
            };
            plugins.shutdown().await;
            code
        };
        Some(block_on(running).map_err(Into::into).flatten())
    }
}

async fn terminated() -> io::Result<()> {
    signal(SignalKind::terminate())?.recv().await;
    Ok(())
}

fn subcommand(plugin: &str, line: &CommandLine) -> Command {
    // clap keeps names for good, unless it is built with a feature that slows every start.
    let lasting = |name: &String| -> &'static str { name.clone().leak() };
    let arguments = line.arguments.iter().map(|(kind, name, help)| {
        let (name, help) = (lasting(name), printable(help).into_owned());
        let argument = Arg::new(name).help(help);
        match kind {
            ArgumentKind::Flag => argument.long(name).action(ArgAction::SetTrue),
            ArgumentKind::Option => argument.long(name).action(ArgAction::Append),
            ArgumentKind::Required => argument.required(true),
            ArgumentKind::Rest => argument.action(ArgAction::Append),
        }
    });
    let about = format!("{} (plugin {plugin})", printable(&line.about));
    Command::new(lasting(&line.name)).about(about).args(arguments)
}

/// Prints each surface, or on a terminal lets the user work in it. It ends only by failing.
async fn show(
    plugins: &Supervisor,
    mut surfaces: watch::Receiver<Vec<Surface>>,
    mut questions: UnboundedReceiver<Asked>,
    notices: &Notices,
) -> anyhow::Result<()> {
    let (mut done, is_terminal) = (HashSet::new(), io::stdout().is_terminal());
    loop {
        let is_due = |it: &&Surface| {
            matches!(it.place, Place::Output | Place::Dialog(_) | Place::View { .. })
                && it.frame.is_some()
                && !done.contains(&it.id.0)
        };
        let due = surfaces.borrow_and_update().iter().find(is_due).cloned();
        let Some(surface) = due else {
            surfaces.changed().await?;
            continue;
        };
        let id = surface.id;
        if surface.place != Place::Output && is_terminal && io::stdin().is_terminal() {
            let _held = notices.hold();
            interact(plugins, surface, &mut surfaces, &mut questions).await?;
        } else {
            let theme = is_terminal.then(|| plugins.host().theme());
            io::stdout().write_all(standalone::printed(&surface, theme).as_bytes())?;
        }
        done.insert(id.0);
        plugins.screen.steer(id, None);
    }
}

async fn interact(
    plugins: &Supervisor,
    surface: Surface,
    surfaces: &mut watch::Receiver<Vec<Surface>>,
    questions: &mut UnboundedReceiver<Asked>,
) -> anyhow::Result<()> {
    let (id, mut screen) = (surface.id, Standalone::open(surface, plugins.host().theme())?);
    let await_key =
        || spawn_blocking(|| poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], None));
    let (mut key, mut resized, mut asker) =
        (await_key(), signal(SignalKind::window_change())?, None);
    while screen.draw(&surfaces.borrow_and_update())? {
        let deadline = screen.deadline();
        let overdue = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now).into());
        let deeds = tokio::select! {
            ready = &mut key => {
                let deeds = if ready?.is_ok() { screen.input(true)? } else { Vec::new() };
                key = await_key();
                deeds
            }
            () = overdue, if deadline.is_some() => screen.input(false)?,
            changed = surfaces.changed() => changed.map(|()| Vec::new())?,
            Some((title, plugin, form, back)) = questions.recv(), if asker.is_none() => {
                screen.ask(title, plugin, form);
                asker = Some(back);
                continue;
            }
            _ = resized.recv() => {
                plugins.screen.resize(standalone::output_size());
                continue;
            }
        };
        for deed in deeds {
            match deed {
                Deed::Pressed(key) => plugins.screen.steer(id, Some(&key)),
                Deed::Answered(answer) => drop(asker.take().map(|back| back.send(answer))),
                Deed::Closed => return Ok(()),
            }
        }
    }
    Ok(())
}
