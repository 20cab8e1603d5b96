//! Telling the front end what plugins show, and only what has changed.

use std::{
    cell::{Cell, RefCell},
    mem::replace,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::{Command, wire::Key};
use tokio::time::{sleep, timeout};

use super::{Host, Registry, Roster, Screen, roster::model_shapers};
use crate::protocol::{
    BuildProgress, Item, Offers, PluginEvent, PluginOverview, SettingReport, StatusItem, Surface,
    Tone,
};

/// However fast plugins change what they show, the front end hears of it no more often than this.
const FRAME: Duration = Duration::from_millis(16);

pub(super) struct Publisher {
    registry: Rc<Registry>,
    screen: Screen,
    observed: Cell<bool>,
    published: RefCell<Published>,
    surfaces: RefCell<Vec<Surface>>,
}

impl Publisher {
    pub fn new(registry: Rc<Registry>) -> Rc<Self> {
        let (observed, published, surfaces) = Default::default();
        Rc::new(Self {
            screen: Screen::new(registry.clone()),
            registry,
            observed,
            published,
            surfaces,
        })
    }

    /// Publishes every change from now on. A frame alone costs no look at anything else.
    pub fn start(self: &Rc<Self>) {
        let (env, [this, painter]) = (&self.registry.env, [self.clone(), self.clone()]);
        let mut changes = env.changes();
        env.spawn(async move {
            while changes.changed().await.is_ok() {
                this.publish();
                sleep(FRAME).await;
            }
        });
        env.spawn(async move {
            let env = &painter.registry.env;
            loop {
                env.redrawn.notified().await;
                painter.publish_surfaces();
                let _ = timeout(FRAME, env.hurry.notified()).await;
            }
        });
    }

    /// While on, the overview is published too, at first whole.
    pub fn observe(&self, on: bool) {
        self.observed.set(on);
        let mut published = self.published.borrow_mut();
        (published.overview, published.settings) = (None, None);
    }

    pub fn publish(&self) {
        let (registry, host) = (&self.registry, &*self.registry.env.host);
        let overview = self.observed.get().then(|| registry.overview());
        // The theme may be another.
        self.screen.refit();
        self.publish_surfaces();
        let mut published = self.published.borrow_mut();
        published.update(host, registry.roster(), registry.builder.progress(), overview);
        if replace(&mut published.shapers, model_shapers(registry)) != published.shapers {
            host.model_shapers_changed();
        }
    }

    fn publish_surfaces(&self) {
        let surfaces = self.screen.surfaces();
        if self.surfaces.replace(surfaces.clone()) != surfaces {
            self.registry.env.host.emit(PluginEvent::Surfaces(surfaces));
        }
    }
}

/// What the front end was last told.
#[derive(Default)]
struct Published {
    status: Vec<StatusItem>,
    offers: Offers,
    progress: Option<BuildProgress>,
    overview: Option<PluginOverview>,
    commands: Vec<(String, Command)>,
    settings: Option<Vec<SettingReport>>,
    clashes: Vec<(String, String)>,
    shapers: Vec<(u64, Key)>,
}

impl Published {
    fn update(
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
