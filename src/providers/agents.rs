//! Other agents that can stand in for a model, and how each is started to speak ACP.

use std::{collections::BTreeMap, env};

use anyhow::Context;

use crate::config::ProviderConfig;

#[derive(Clone, Debug)]
pub struct AgentCommand {
    pub program: String,
    pub arguments: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The npm package that has the program, for a preset.
    pub package: Option<&'static str>,
}

pub struct AgentPreset {
    /// Its name in `--model NAME`, and its `type`.
    pub name: &'static str,
    pub label: &'static str,
    line: &'static [&'static str],
    package: &'static str,
    env: &'static [(&'static str, &'static str)],
}

#[rustfmt::skip]
pub const AGENT_PRESETS: &[AgentPreset] = &[
    AgentPreset { name: "claude-code", label: "Claude Code", line: &["claude-agent-acp"], package: "@agentclientprotocol/claude-agent-acp", env: &[] },
    AgentPreset { name: "codex-acp", label: "Codex", line: &["codex-acp"], package: "@agentclientprotocol/codex-acp", env: &[] },
    AgentPreset { name: "gemini-cli", label: "Gemini CLI", line: &["gemini", "--acp"], package: "@google/gemini-cli", env: &[] },
    // By default it asks about nothing, and so no rule of ours would hold.
    AgentPreset { name: "opencode", label: "opencode", line: &["opencode", "acp"], package: "opencode-ai",
                  env: &[("OPENCODE_PERMISSION", r#"{"edit":"ask","bash":"ask","webfetch":"ask"}"#)] },
];

impl AgentPreset {
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENT_PRESETS.iter().find(|preset| preset.name == name)
    }

    pub fn is_installed(&self) -> bool {
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path)
            .any(|folder| self.line.first().is_some_and(|it| folder.join(it).is_file()))
    }
}

impl AgentCommand {
    /// Whether `type` stands for another agent.
    pub(super) fn is_type(kind: &str) -> bool {
        kind == "acp" || AgentPreset::named(kind).is_some()
    }

    /// None if this provider is no agent.
    pub(super) fn of(name: &str, entry: &ProviderConfig) -> anyhow::Result<Option<Self>> {
        let kind = entry.kind.as_deref().unwrap_or(if entry.api_url.is_none() { name } else { "" });
        if !Self::is_type(kind) {
            return Ok(None);
        }
        let preset = AgentPreset::named(kind);
        let mut line = preset.iter().flat_map(|preset| preset.line).map(|word| (*word).to_owned());
        let program = entry.command.clone().or(line.next());
        let env = preset
            .iter()
            .flat_map(|it| it.env)
            .map(|(name, value)| ((*name).into(), (*value).into()));
        Ok(Some(Self {
            program: program.with_context(|| format!("[providers.{name}] needs a command"))?,
            arguments: entry.arguments.clone().unwrap_or_else(|| line.collect()),
            env: env.chain(entry.env.clone()).collect(),
            package: preset.map(|preset| preset.package),
        }))
    }
}
