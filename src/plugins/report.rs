//! What is said of one plugin: its report for the user, and its record for later launches.

use std::{fs::File, io::Read};

use alta_plugin_api::{
    OnFailure, Provider, ToolCall,
    wire::{About, Contribution},
};

use super::{
    build::{ENTRY, Record},
    discover::Found,
    names::describe,
    runtime::Instance,
    slot::{Phase, Slot},
};
use crate::protocol::{PluginReport, PluginState};

const MAX_README: u64 = 16 << 10;

pub(super) fn report(slot: &Slot) -> PluginReport {
    let (standing, record, on_disk) =
        (slot.standing(), slot.source.record(), slot.source.on_disk());
    let (found, (hook_calls, hook_time)) = (&standing.found, slot.journal.hooks());
    let last_build_failed = record.build.as_ref().is_some_and(|build| !build.succeeded);
    let state = found.held.unwrap_or(match standing.phase {
        Phase::Building => PluginState::Building,
        Phase::Starting => PluginState::Starting,
        _ if standing.running.is_some() => PluginState::Running,
        Phase::Quiet if on_disk.is_some() && !last_build_failed => PluginState::Stopped,
        Phase::Quiet | Phase::Failed => PluginState::Failed,
    });
    let is_unbuilt = |hash: String| !slot.source.binary(&hash).exists();
    let (source_changed, contributions) = match &standing.running {
        Some(running) => (Some(&running.hash) != on_disk.as_ref(), contributions(&running.lease)),
        None => (
            record.build.is_some() && on_disk.is_some_and(is_unbuilt),
            record.contributions.clone(),
        ),
    };
    PluginReport {
        id: found.id.clone(),
        description: found.built_in.map_or(&*record.description, |it| it.description).into(),
        scope: found.scope,
        state,
        source: found.built_in.is_none().then(|| found.folder.join(ENTRY)),
        source_changed,
        last_build: record.build.clone(),
        contributions,
        readme: readme(found),
        diagnostics: record.diagnostics.clone(),
        problems: [found.remarks.clone(), slot.journal.problems()].concat(),
        log: slot.journal.log.tail(),
        hook_calls,
        hook_micros: hook_time.as_micros().try_into().unwrap_or(u64::MAX),
    }
}

fn readme(found: &Found) -> Option<String> {
    // In an untrusted project it could be a link to anything.
    let path = Some(found.folder.join("README.md")).filter(|path| {
        found.held != Some(PluginState::Untrusted) && path.is_absolute() && path.is_file()
    })?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_README).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// Notes in the record what a version that has started is like.
pub(super) fn note_start(record: &mut Record, hash: &str, instance: &Instance) {
    let members = instance.members();
    let introduce = |(_, about): &(String, About)| match &about.display_name {
        Some(name) => format!("{name}: {}", about.description),
        None => about.description.clone(),
    };
    let (mut hooks, mut providers) = (Vec::new(), Vec::new());
    for (contribution, _) in instance.contributions().values() {
        match contribution {
            Contribution::Hook(name) => hooks.push(name.clone()),
            Contribution::Provider(provider) => providers.push(provider.clone()),
            _ => {}
        }
    }
    let key_variable = |it: &Provider| Some(it.config.get("api_key_env")?.as_str()?.to_owned());
    record.good = Some(hash.into());
    record.description = members.iter().map(introduce).collect::<Vec<_>>().join(" ");
    record.members = members.iter().map(|(id, _)| id.clone()).collect();
    record.contributions = contributions(instance);
    record.hooks = hooks;
    record.guards = guards(instance);
    record.key_variables = providers.iter().filter_map(key_variable).collect();
    record.providers = providers.into_iter().map(|it| it.name).collect();
    record.command_lines = members.iter().flat_map(|it| it.1.command_lines.clone()).collect();
}

pub(super) fn guards(instance: &Instance) -> Vec<(String, OnFailure)> {
    let members =
        instance.hooks::<ToolCall>().into_iter().map(|key| &instance.members()[key.plugin]);
    let mut guards: Vec<_> = members.map(|(id, about)| (id.clone(), about.on_failure)).collect();
    guards.dedup();
    guards
}

fn contributions(instance: &Instance) -> Vec<String> {
    let all = instance.contributions();
    let described = all.iter().map(|(key, (contribution, _))| {
        let what = describe(contribution);
        match &instance.members()[key.plugin] {
            (id, about) if about.name.is_some() => format!("{what} ({id})"),
            _ => what,
        }
    });
    described.collect()
}
