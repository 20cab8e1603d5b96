//! Telling the front end what plugins show, and only what has changed.

use std::mem::replace;

use alta_plugin_api::{Command, wire::Key};

use super::{Host, Roster};
use crate::protocol::{
    BuildProgress, Item, Offers, PluginEvent, PluginOverview, SettingReport, StatusItem, Surface,
    Tone,
};

/// What the front end was last told.
#[derive(Default)]
pub(super) struct Published {
    status: Vec<StatusItem>,
    surfaces: Vec<Surface>,
    offers: Offers,
    progress: Option<BuildProgress>,
    overview: Option<PluginOverview>,
    commands: Vec<(String, Command)>,
    settings: Option<Vec<SettingReport>>,
    clashes: Vec<(String, String)>,
    shapers: Vec<(u64, Key)>,
}

impl Published {
    /// A view that has just opened has none.
    pub fn forget_overview(&mut self) {
        (self.overview, self.settings) = (None, None);
    }

    pub fn update_shapers(&mut self, host: &dyn Host, shapers: Vec<(u64, Key)>) {
        if replace(&mut self.shapers, shapers) != self.shapers {
            host.model_shapers_changed();
        }
    }

    pub fn update_surfaces(&mut self, host: &dyn Host, surfaces: Vec<Surface>) {
        if replace(&mut self.surfaces, surfaces) != self.surfaces {
            host.emit(PluginEvent::Surfaces(self.surfaces.clone()));
        }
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
        let listed = |it: &SettingReport| {
            let label = format!("{} › {}", it.plugin_name, it.setting.label);
            let about =
                format!("setting · {} {}", it.setting.description, it.setting.keywords.join(" "));
            (it.name(), Item { label, detail: about.trim_end_matches([' ', '·']).into() })
        };
        let offers = Offers {
            triggers: roster.pickers.into_iter().map(|it| it.about).collect(),
            settings: roster.settings.iter().map(listed).collect(),
        };
        if replace(&mut self.offers, offers) != self.offers {
            host.emit(PluginEvent::Offers(self.offers.clone()));
        }
        if replace(&mut self.progress, progress) != self.progress {
            host.emit(PluginEvent::Building(self.progress.clone()));
        }
        let settings = overview.is_some().then_some(roster.settings);
        if replace(&mut self.settings, settings) != self.settings
            && let Some(settings) = &self.settings
        {
            host.emit(PluginEvent::Settings(settings.clone()));
        }
        if replace(&mut self.overview, overview) != self.overview
            && let Some(overview) = &self.overview
        {
            host.emit(PluginEvent::Overview(overview.clone()));
        }
        let commands = roster.commands.into_iter().map(|it| (it.plugin, it.about));
        if replace(&mut self.commands, commands.collect()) != self.commands {
            host.commands_changed();
        }
        let told = replace(&mut self.clashes, roster.clashes);
        for (_, clash) in self.clashes.iter().filter(|clash| !told.contains(clash)) {
            host.notice(Tone::Warning, clash.clone());
        }
    }
}
