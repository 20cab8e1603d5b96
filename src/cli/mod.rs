//! The command line: its arguments, and what each command starts.

mod auth;
mod doctor;
mod headless;
mod interactive;
mod launch;
mod models;
mod piped;
mod plugin;
mod progress;
mod relay;
mod session;
mod trust;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    sync::Mutex,
};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::launch::Launch;
use crate::{
    config::{Config, LogFile, Paths},
    engine::StartError,
    policy::trust::Fingerprint,
    protocol::printable,
};

/// A coding agent for the terminal, extended by Rust plugins
#[derive(Parser)]
#[command(name = "altatui", version, disable_help_subcommand = true)]
struct Cli {
    /// The first prompt
    prompt: Option<String>,
    #[command(flatten)]
    launch: Launch,
    /// Work in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Be the engine behind this socket, which is standard input
    #[arg(long, hide = true)]
    engine: Option<PathBuf>,
    /// Join standard input and output to this socket
    #[arg(long, hide = true)]
    relay: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Answer one prompt without the UI: the answer on stdout, progress on stderr
    Run(headless::Run),
    /// Go back to a session that is still running
    Attach {
        /// The session; by default this project's
        id: Option<String>,
    },
    /// List, show, export, stop or delete sessions
    #[command(subcommand)]
    Session(session::Verb),
    /// Create, build, inspect and manage plugins
    Plugin(plugin::Plugin),
    /// Trust this project's config and plugins as they are now
    Trust {
        #[command(subcommand)]
        verb: Option<trust::Verb>,
    },
    /// Save, list or forget providers' keys
    #[command(subcommand)]
    Auth(auth::Verb),
    /// List the models that your providers serve
    Models {
        /// Only this provider's
        provider: Option<String>,
    },
    /// Check this machine, and say what to install or mend
    Doctor,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    CannotStart = 2,
    Stopped = 3,
    TimedOut = 4,
    SessionInUse = 5,
    NoProvider = 6,
}

pub fn main() -> ExitCode {
    let exit = parse_and_dispatch().unwrap_or_else(|error| {
        // The reader has what it wanted, as after `| head`.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return Exit::Done as u8;
        }
        warn(&format!("altatui: {error:#}"));
        if matches!(error.downcast_ref(), Some(StartError::InUse { .. })) {
            Exit::SessionInUse as u8
        } else {
            Exit::CannotStart as u8
        }
    });
    ExitCode::from(exit)
}

/// Plugins are looked at only for a line that may concern their commands, so no other start waits.
fn parse_and_dispatch() -> anyhow::Result<u8> {
    let may_concern_plugins = |cli: &Cli| {
        let is_word = |prompt: &String| !prompt.contains(char::is_whitespace);
        cli.prompt.as_ref().is_some_and(is_word)
            || matches!(cli.command, Some(Command::Completions { .. }))
    };
    if let Some(cli) = Cli::try_parse().ok().filter(|cli| !may_concern_plugins(cli)) {
        return dispatch(cli, Cli::command).map(|exit| exit as u8);
    }
    // Whatever keeps plugins from being found is told by the command that then runs.
    let Ok((mut plugins, understood)) = contributed() else {
        return dispatch(Cli::parse(), Cli::command).map(|exit| exit as u8);
    };
    let whole = plugins.extend(Cli::command());
    refuse_mistyped_command(&whole, &understood)?;
    let matches = whole.clone().get_matches();
    match matches.subcommand().and_then(|(name, its)| plugins.run(name, its)) {
        Some(code) => code,
        None => dispatch(Cli::from_arg_matches(&matches)?, || whole).map(|exit| exit as u8),
    }
}

/// A first word that is one slip away from a command would else be sent to the model.
fn refuse_mistyped_command(cli: &clap::Command, matches: &clap::ArgMatches) -> anyhow::Result<()> {
    let is_meant = std::env::args_os().any(|argument| argument == "--");
    let Some(word) = matches.get_one::<String>("prompt").filter(|_| !is_meant) else {
        return Ok(());
    };
    let names = cli.get_subcommands().map(clap::Command::get_name);
    match names.map(|name| (strsim::damerau_levenshtein(name, word), name)).min() {
        Some((1, name)) => anyhow::bail!(
            "`{word}` is not a command; did you mean `altatui {name}`? `altatui -- {word}` sends it as a prompt"
        ),
        _ => Ok(()),
    }
}

/// The plugins' commands, in the folder and with the trust that the line asks for. And as much of
/// the line as can be understood without them.
fn contributed() -> anyhow::Result<(plugin::Contributed, clap::ArgMatches)> {
    let lenient =
        Cli::command().ignore_errors(true).disable_help_flag(true).disable_version_flag(true);
    let (matches, here) = (lenient.try_get_matches()?, std::env::current_dir()?);
    let options = Launch::from_arg_matches(&matches)?.options(None);
    std::env::set_current_dir(matches.get_one::<PathBuf>("folder").unwrap_or(&here))?;
    let paths = Paths::discover();
    std::env::set_current_dir(here)?;
    Ok((plugin::Contributed::find(&paths?, options.project_files, options.no_plugins)?, matches))
}

fn dispatch(cli: Cli, whole: impl FnOnce() -> clap::Command) -> anyhow::Result<Exit> {
    if let Some(socket) = &cli.relay {
        return relay::run(socket);
    }
    if let Some(folder) = &cli.folder {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot work in {}", folder.display()))?;
    }
    if let (Some(_), Some(word)) = (&cli.command, &cli.prompt) {
        anyhow::bail!("`{word}` is not a command; quote a prompt of several words");
    }
    let paths = Paths::discover;
    match (cli.command, cli.engine) {
        (None, Some(socket)) => interactive::be_engine(&cli.launch, socket),
        (None, None) => interactive::start(&cli.launch, cli.prompt),
        (Some(Command::Run(run)), _) => run.run(cli.launch, paths()?),
        (Some(Command::Attach { id }), _) => interactive::attach(cli.launch, &paths()?, id),
        (Some(Command::Session(verb)), _) => verb.run(&paths()?),
        (Some(Command::Plugin(plugin)), _) => {
            plugin.run(&paths()?, cli.launch.options(None).project_files)
        }
        (Some(Command::Doctor), _) => doctor::run(&paths()?),
        (Some(Command::Trust { verb }), _) => trust::run(verb, &paths()?),
        (Some(Command::Auth(verb)), _) => verb.run(&paths()?),
        (Some(Command::Models { provider }), _) => models::list(&paths()?, provider),
        (Some(Command::Completions { shell }), _) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut whole(), "altatui", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Exit::Done)
        }
    }
}

/// The config, with the project's if that is trusted.
fn load_config(paths: &Paths) -> anyhow::Result<Config> {
    Ok(Config::load(paths, Fingerprint::take(paths)?.check(paths)?.holds())?)
}

/// A line on stdout, safe for a terminal.
fn say(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text))
}

/// A line on stderr, safe for a terminal. Nothing can be done if that is closed.
fn warn(text: &str) {
    let _ = io::stderr().write_all(format!("{}\n", printable(text)).as_bytes());
}

/// Sends tracing, and panics, to `logs/altatui.log`. `ALTA_LOG` sets the level.
fn start_log(paths: &Paths) {
    let level = std::env::var("ALTA_LOG")
        .ok()
        .and_then(|level| level.parse().ok())
        .unwrap_or(tracing::Level::INFO);
    let file = Mutex::new(LogFile::new(paths.log()));
    let _ = tracing_subscriber::fmt()
        .with_writer(file)
        .with_max_level(level)
        .log_internal_errors(false)
        .try_init();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        report(panic);
    }));
}

#[test]
fn plugins_know_which_commands_are_altatuis() {
    let cli = Cli::command();
    assert!(cli.get_subcommands().map(clap::Command::get_name).eq(crate::plugins::COMMAND_LINES));
}
