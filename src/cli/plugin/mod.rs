//! `altatui plugin`: runs a verb here, and lets the live engines know.

mod contributed;
mod engines;
mod host;

use std::rc::Rc;

use serde_json::Value;

pub(super) use self::contributed::Contributed;
use self::host::ShellHost;
use super::{Exit, say, warn};
use crate::{
    config::Paths,
    engine::{Adjustments, PluginProviders, ProjectFiles, block_on},
    plugins::{Host, Launch, Output, Supervisor, Verb},
    providers::Catalog,
    tui,
};

#[derive(clap::Args)]
pub(super) struct Plugin {
    #[command(subcommand)]
    verb: Verb,
    /// Print a JSON object to a line
    #[arg(long, global = true)]
    json: bool,
}

impl Plugin {
    pub fn run(self, paths: &Paths, project_files: ProjectFiles) -> anyhow::Result<Exit> {
        let mut host = ShellHost::new(paths, project_files)?;
        if let Verb::Build { id } | Verb::Reload { id } | Verb::Test { id } = &self.verb {
            host.vouch_for(id)?;
        }
        let plugins = managed_by(host, paths)?;
        let outcome = block_on(async {
            plugins.report_progress();
            // A build is in a process group of its own, which Ctrl+C does not reach.
            let outcome = tokio::select! {
                outcome = perform(self.verb, &plugins, paths) => Some(outcome),
                _ = tokio::signal::ctrl_c() => None,
            };
            plugins.shutdown().await;
            outcome
        })?;
        let output = match outcome {
            None => return Ok(Exit::Stopped),
            Some(outcome) => outcome.unwrap_or_else(|error| Output::Error(format!("{error:#}"))),
        };
        match &output {
            _ if self.json => output.records().iter().try_for_each(|it| say(&it.to_string()))?,
            Output::Open(place) => tui::open_in_editor(place)?,
            _ if output.failed() => warn(&output.text()),
            _ => say(&output.text())?,
        }
        Ok(if output.failed() { Exit::Failed } else { Exit::Done })
    }
}

/// A supervisor that manages plugins and runs none.
pub(super) fn manager(
    paths: &Paths,
    project_files: ProjectFiles,
) -> anyhow::Result<Rc<Supervisor>> {
    managed_by(ShellHost::new(paths, project_files)?, paths)
}

fn managed_by(host: ShellHost, paths: &Paths) -> anyhow::Result<Rc<Supervisor>> {
    let host = Rc::new(host);
    let launch = Launch { paths: paths.clone(), front_end: None, no_plugins: false };
    Ok(Supervisor::new(launch, host.clone(), host.configs()?, host.trusted()))
}

/// Runs `work` on the providers as plugins leave them. The plugins run for as long as it takes.
pub(super) fn with_providers<T>(
    paths: &Paths,
    work: impl AsyncFnOnce(Catalog) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (mut host, mut config) =
        (ShellHost::new(paths, ProjectFiles::IfTrusted)?, super::load_config(paths)?);
    host.asks = true;
    let (trusted, launch) = (
        host.trusted(),
        Launch {
            paths: paths.clone(),
            front_end: Some(alta_plugin_api::FrontEnd::Headless),
            no_plugins: false,
        },
    );
    let plugins = Supervisor::new(launch, Rc::new(host), config.plugins.clone(), trusted);
    block_on(async {
        plugins.start_for_providers();
        plugins.registry.settled().await;
        Adjustments::gather(&plugins, &config, paths).await.apply(&mut config);
        let outcome =
            work(Catalog::new(&config, paths).extended(Some(PluginProviders::of(&plugins)))).await;
        plugins.shutdown().await;
        outcome
    })?
}

/// What the plugin `id` answers to its own `alta` command, if it is on. It runs for just that.
pub(super) fn consult(paths: &Paths, id: &str, args: &[String]) -> anyhow::Result<Option<Value>> {
    let mut host = ShellHost::new(paths, ProjectFiles::IfTrusted)?;
    host.is_quiet = true;
    let plugins = managed_by(host, paths)?;
    let ask = async {
        plugins.start_alone(id).await?;
        let Some(command) = plugins.roster().alta_commands.pop() else { return Ok(None) };
        command.run(String::new(), args).await.map(Some).map_err(anyhow::Error::msg)
    };
    block_on(async {
        let answer = ask.await;
        plugins.shutdown().await;
        answer
    })?
}

async fn perform(verb: Verb, plugins: &Supervisor, paths: &Paths) -> anyhow::Result<Output> {
    // A live engine knows what runs, and what the user has let it build.
    if let Verb::Reload { id } = &verb {
        plugins.registry.refresh().await;
        if let Some(output) = engines::reload(paths, &plugins.registry.report(id)?).await {
            return Ok(output);
        }
    }
    let is_new = matches!(verb, Verb::Create { .. } | Verb::Add { .. });
    let output = verb.run(plugins).await?;
    Ok(match output {
        Output::List(own) => Output::List(engines::survey(paths).await.unwrap_or(own)),
        Output::Status(own) => {
            let live = engines::survey(paths).await.unwrap_or_default();
            // No built-in plugin has a source.
            let same = live.into_iter().find(|it| it.id == own.id && it.source == own.source);
            Output::Status(same.unwrap_or(own))
        }
        Output::Built(ref report, None) if is_new => {
            engines::reload(paths, report).await.unwrap_or(output)
        }
        Output::Switched { ref id, .. } => {
            // An engine stops what is now off, and reloads only what may run.
            let reloaded = engines::reload(paths, &plugins.registry.report(id)?).await;
            reloaded.filter(Output::failed).unwrap_or(output)
        }
        Output::Removed { .. } => {
            engines::survey(paths).await;
            output
        }
        _ => output,
    })
}
