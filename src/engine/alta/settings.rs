//! `alta settings`.

use std::rc::Rc;

use anyhow::ensure;
use serde_json::{Value, json};

use super::{Outcome, Records, Verb};
use crate::{
    engine::agent::Agent,
    plugins::{change_setting, find_setting},
    policy::Access,
    protocol::SettingReport,
    tools::Context,
};

#[derive(clap::Subcommand)]
pub(super) enum Settings {
    /// Those that have each of these words; without any, all
    List { words: Vec<String> },
    /// One, by its PLUGIN.KEY
    Get { name: String },
    /// Change one that is writable. A list is a JSON array
    Set {
        name: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Give one its default
    Reset { name: String },
}

impl Verb for Settings {
    fn access(&self, _agent: &Agent) -> Access {
        match self {
            Self::List { .. } | Self::Get { .. } => Access::Free,
            Self::Set { .. } | Self::Reset { .. } => Access::PluginTool { read_only: false },
        }
    }

    fn run(self: Box<Self>, agent: Rc<Agent>, _context: Context) -> Records {
        Box::pin(async move {
            let plugins = agent.env.plugins.supervisor()?;
            let change = |name: &str, text| {
                let writable = find_setting(plugins, name)?.setting.agents_may_write;
                ensure!(writable, "only the user can change {name}, in /settings");
                change_setting(plugins, name, text)
            };
            let mut reports = plugins.roster().settings;
            match &*self {
                Self::List { words } => reports.retain(|it| it.matches(&words.join(" "))),
                Self::Get { name } => reports = vec![find_setting(plugins, name)?],
                Self::Set { name, value } => reports = vec![change(name, Some(value))?],
                Self::Reset { name } => reports = vec![change(name, None)?],
            }
            Ok(reports.iter().map(record).collect::<Outcome>())
        })
    }
}

fn record(report: &SettingReport) -> Value {
    let setting = &report.setting;
    json!({
        "type": "setting",
        "name": report.name(),
        "label": setting.label,
        "description": setting.description,
        "takes": setting.kind.to_string(),
        "value": report.value,
        "default": setting.default,
        "writable": setting.agents_may_write,
    })
}
