//! How one plugin stands, as plain data, and the report that is made of it.

use std::{fs::File, io::Read, path::PathBuf, rc::Rc, time::Duration};

use alta_plugin_api::{
    OnFailure, ToolCall,
    wire::{About, Contribution, Hook},
};

use super::{
    build::{ENTRY, Record, Sources},
    discover::Found,
    names::describe,
    runtime::Lease,
};
use crate::protocol::{PluginReport, PluginState};

const MAX_PROBLEMS: usize = 5;
const MAX_README: u64 = 16 << 10;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing is under way, and nothing went wrong that left it down.
    #[default]
    Quiet,
    Building,
    Starting,
    Failed,
}

pub(super) struct Running {
    pub lease: Rc<Lease>,
    /// Of its source.
    pub hash: String,
    /// What it was started with.
    pub found: Found,
}

pub(super) struct Standing {
    pub found: Found,
    pub record: Record,
    pub phase: Phase,
    pub running: Option<Running>,
    /// The hash of the source when it was last read, if it could be.
    pub on_disk: Option<String>,
    /// The folders that held the source then.
    pub folders: Vec<PathBuf>,
    pub problems: Vec<String>,
    pub hook_calls: u64,
    pub hook_time: Duration,
}

impl Standing {
    pub fn new(found: Found, mut record: Record) -> Self {
        if let Some(built_in) = found.built_in {
            record.description = built_in.description.into();
        }
        Self {
            folders: vec![found.folder.clone()],
            on_disk: found.built_in.map(|_| String::new()),
            found,
            record,
            phase: Phase::Quiet,
            running: None,
            problems: Vec::new(),
            hook_calls: 0,
            hook_time: Duration::ZERO,
        }
    }

    /// Returns whether the source differs from when it was last read.
    pub fn saw(&mut self, sources: Option<&Sources>) -> bool {
        if let Some(sources) = sources {
            self.folders = sources.folders().map(|within| self.found.folder.join(within)).collect();
        }
        let hash = sources.map(|sources| sources.hash().to_owned());
        std::mem::replace(&mut self.on_disk, hash) != self.on_disk
    }

    pub fn add_problem(&mut self, problem: String) {
        self.problems.retain(|earlier| *earlier != problem);
        self.problems.push(problem);
        self.problems.drain(..self.problems.len().saturating_sub(MAX_PROBLEMS));
    }

    /// Whether it is on its way up, with no earlier version standing in.
    pub fn is_pending(&self) -> bool {
        let just_crashed = self.running.as_ref().is_some_and(|it| !it.lease.is_running());
        just_crashed || (self.is_down() && self.phase != Phase::Failed)
    }

    /// Whether it should be running and is not.
    pub fn is_down(&self) -> bool {
        self.found.held.is_none() && self.running.is_none() && self.phase != Phase::Quiet
    }

    /// Whether a reload would change anything.
    pub fn is_outdated(&self) -> bool {
        let current = |it: &Running| {
            Some(&it.hash) == self.on_disk.as_ref()
                && it.found.same_options(&self.found, &it.lease.setting_keys())
        };
        self.found.held.is_none()
            && !self.is_pending()
            && !self.running.as_ref().is_some_and(current)
    }

    pub fn state(&self) -> PluginState {
        let last_build_failed = self.record.build.as_ref().is_some_and(|build| !build.succeeded);
        self.found.held.unwrap_or(match self.phase {
            Phase::Building => PluginState::Building,
            Phase::Starting => PluginState::Starting,
            _ if self.running.is_some() => PluginState::Running,
            Phase::Quiet if self.on_disk.is_some() && !last_build_failed => PluginState::Stopped,
            Phase::Quiet | Phase::Failed => PluginState::Failed,
        })
    }

    /// `is_built` says whether the source on disk has a binary.
    pub fn report(&self, is_built: bool, log: String) -> PluginReport {
        let Self { found, record, .. } = self;
        let source_changed = match &self.running {
            Some(running) => Some(&running.hash) != self.on_disk.as_ref(),
            None => record.build.is_some() && self.on_disk.is_some() && !is_built,
        };
        PluginReport {
            id: found.id.clone(),
            description: record.description.clone(),
            scope: found.scope,
            state: self.state(),
            source: found.built_in.is_none().then(|| found.folder.join(ENTRY)),
            source_changed,
            last_build: record.build.clone(),
            contributions: match &self.running {
                Some(running) => contributions(&running.lease),
                None => record.contributions.clone(),
            },
            readme: self.readme(),
            diagnostics: record.diagnostics.clone(),
            problems: found.remarks.iter().chain(&self.problems).cloned().collect(),
            log,
            hook_calls: self.hook_calls,
            hook_micros: self.hook_time.as_micros().try_into().unwrap_or(u64::MAX),
        }
    }

    fn readme(&self) -> Option<String> {
        // In an untrusted project it could be a link to anything.
        let path = Some(self.found.folder.join("README.md")).filter(|path| {
            self.found.held != Some(PluginState::Untrusted) && path.is_absolute() && path.is_file()
        })?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(MAX_README).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }
}

/// Notes in the record what a version that has started is like.
pub(super) fn remember(record: &mut Record, running: &Running) {
    let members = running.lease.members();
    let introduce = |(_, about): &(String, About)| match &about.display_name {
        Some(name) => format!("{name}: {}", about.description),
        None => about.description.clone(),
    };
    let descriptions: Vec<_> = members.iter().map(introduce).collect();
    record.good = Some(running.hash.clone());
    record.description = descriptions.join(" ");
    record.contributions = contributions(&running.lease);
    record.guards = guards(&running.lease);
    record.command_lines = members.iter().flat_map(|it| it.1.command_lines.clone()).collect();
}

fn guards(lease: &Lease) -> Vec<(String, OnFailure)> {
    let mut guards: Vec<_> = (lease.contributions().iter())
        .filter(|(_, (it, _))| matches!(it, Contribution::Hook(name) if name == ToolCall::NAME))
        .map(|(key, _)| &lease.members()[key.plugin])
        .map(|(id, about)| (id.clone(), about.on_failure))
        .collect();
    guards.dedup();
    guards
}

fn contributions(lease: &Lease) -> Vec<String> {
    let all = lease.contributions();
    let described = all.iter().map(|(key, (contribution, _))| {
        let what = describe(contribution);
        match &lease.members()[key.plugin] {
            (id, about) if about.name.is_some() => format!("{what} ({id})"),
            _ => what,
        }
    });
    described.collect()
}
