//! Telling the front end what plugins show, and only what has changed.

use std::mem::replace;

use super::{Host, Roster};
use crate::protocol::{BuildProgress, PlacedFrame, PluginEvent, PluginOverview, StatusItem, Tone};

/// What the front end was last told.
#[derive(Default)]
pub(super) struct Published {
    status: Vec<StatusItem>,
    widgets: Vec<PlacedFrame>,
    progress: Option<BuildProgress>,
    overview: Option<PluginOverview>,
    commands: Vec<[String; 3]>,
    clashes: Vec<(String, String)>,
}

impl Published {
    /// A view that has just opened has none.
    pub fn forget_overview(&mut self) {
        self.overview = None;
    }

    pub fn update(
        &mut self,
        host: &dyn Host,
        roster: Roster,
        progress: Option<BuildProgress>,
        overview: Option<PluginOverview>,
    ) {
        if replace(&mut self.status, roster.status) != self.status {
            host.emit(PluginEvent::StatusItems(self.status.clone()));
        }
        if replace(&mut self.widgets, roster.widgets) != self.widgets {
            host.emit(PluginEvent::Widgets(self.widgets.clone()));
        }
        if replace(&mut self.progress, progress) != self.progress {
            host.emit(PluginEvent::Building(self.progress.clone()));
        }
        if replace(&mut self.overview, overview) != self.overview
            && let Some(overview) = &self.overview
        {
            host.emit(PluginEvent::Overview(overview.clone()));
        }
        let commands = roster.commands.into_iter().map(|it| [it.name, it.description, it.plugin]);
        if replace(&mut self.commands, commands.collect()) != self.commands {
            host.commands_changed();
        }
        let told = replace(&mut self.clashes, roster.clashes);
        for (_, clash) in self.clashes.iter().filter(|clash| !told.contains(clash)) {
            host.notice(Tone::Warning, clash.clone());
        }
    }
}
