//! `altatui doctor`: what works on this machine, and what to do about the rest.

mod login;

use anyhow::{Context, ensure};

use super::{Exit, load_config, plugin, say};
use crate::{
    config::Paths,
    engine::{ProjectFiles, block_on},
    plugins::toolchain_version,
    policy::{Sandbox, trust::Fingerprint},
    protocol::PluginState,
    providers::{Catalog, ModelChoice},
};

type Check = fn(&Paths) -> anyhow::Result<String>;

const CHECKS: &[(&str, Check)] = &[
    ("config", config),
    ("terminal", login::terminal),
    ("logout", login::logout),
    ("provider", provider),
    ("trust", trust),
    ("sandbox", sandbox),
    ("toolchain", |paths| block_on(toolchain_version(paths))?),
    ("plugins", plugins),
    ("mcp", mcp),
];

pub(super) fn run(paths: &Paths) -> anyhow::Result<Exit> {
    let mut exit = Exit::Done;
    for (name, check) in CHECKS {
        let (mark, text) = match check(paths) {
            Ok(text) => ("ok", text),
            Err(error) => {
                exit = Exit::Failed;
                ("fix", format!("{error:#}"))
            }
        };
        say(&format!("{mark:4} {name:10} {text}"))?;
    }
    Ok(exit)
}

fn config(paths: &Paths) -> anyhow::Result<String> {
    let warnings = load_config(paths)?.warnings;
    ensure!(warnings.is_empty(), "{}", warnings.join("; "));
    Ok(paths.display(&paths.user_config()))
}

fn provider(paths: &Paths) -> anyhow::Result<String> {
    let config = load_config(paths)?;
    let model = Catalog::new(&config, paths).model(&ModelChoice::default())?;
    let model = model.context(
        "none is set up; set a key such as ANTHROPIC_API_KEY, or start altatui to choose one",
    )?;
    let listed = block_on(model.provider().models())??.len();
    Ok(format!("{} answers; models listed: {listed}", model.provider().name()))
}

fn trust(paths: &Paths) -> anyhow::Result<String> {
    let trust = Fingerprint::take(paths)?.check(paths)?;
    ensure!(trust.holds(), "{trust} Review that, then run `altatui trust`.");
    Ok(trust.to_string())
}

fn sandbox(paths: &Paths) -> anyhow::Result<String> {
    if load_config(paths).is_ok_and(|config| config.sandbox.enabled == Some(false)) {
        return Ok("switched off in the config".into());
    }
    Sandbox::probe(paths).map_err(anyhow::Error::msg).context("commands will ask first")?;
    Ok("commands run in it".into())
}

fn plugins(paths: &Paths) -> anyhow::Result<String> {
    let plugins = plugin::manager(paths, ProjectFiles::IfTrusted)?;
    block_on(plugins.registry.refresh())?;
    let all = plugins.registry.overview().plugins;
    let failed: Vec<_> =
        all.iter().filter(|it| it.state == PluginState::Failed).map(|it| &*it.id).collect();
    ensure!(failed.is_empty(), "{} failed; `altatui plugin status ID` says why", failed.join(", "));
    Ok(format!("{} installed", all.len()))
}

fn mcp(paths: &Paths) -> anyhow::Result<String> {
    let Some(answer) = plugin::consult(paths, "mcp", &["check".into()])? else {
        return Ok("the plugin is switched off".into());
    };
    let servers: Vec<String> = serde_json::from_value(answer)?;
    Ok(if servers.is_empty() { "no server is listed".into() } else { servers.join("; ") })
}
