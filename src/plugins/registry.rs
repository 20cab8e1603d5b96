//! Which plugins there are, as the folders and the config say, and how they stand.

use std::{
    cell::{Cell, RefCell},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use anyhow::{Context, bail};
use tokio::sync::Notify;

use super::{
    PluginConfigs, Roster,
    build::Builder,
    consent::Cause,
    discover::{Found, discover, root},
    env::Env,
    report::report,
    runtime::Instance,
    samples::templates,
    slot::Slot,
};
use crate::protocol::{PluginOverview, PluginReport, PluginScope, PluginState, Tone};

pub struct Registry {
    pub(super) env: Rc<Env>,
    pub(super) builder: Rc<Builder>,
    /// Has the watcher look at the sources.
    pub(super) stir: Arc<Notify>,
    slots: RefCell<Vec<Rc<Slot>>>,
    configs: RefCell<PluginConfigs>,
    trusted: Cell<bool>,
    /// Whether it runs plugins. A command line only manages them.
    started: Cell<bool>,
    /// The keys that the front end has left out, each by its plugin.
    key_clashes: RefCell<Vec<(String, String)>>,
}

impl Registry {
    pub(super) fn new(env: Rc<Env>, configs: PluginConfigs, trusted: bool) -> Rc<Self> {
        Rc::new(Self {
            builder: Rc::new(Builder::new(env.clone())),
            env,
            stir: Arc::default(),
            slots: RefCell::default(),
            configs: RefCell::new(configs),
            trusted: Cell::new(trusted),
            started: Cell::new(false),
            key_clashes: RefCell::default(),
        })
    }

    /// Starts or stops the project's plugins. Trust must have been checked just now.
    pub fn set_trusted(&self, trusted: bool, configs: PluginConfigs) {
        self.trusted.set(trusted);
        self.configs.replace(configs);
        self.scan();
        self.launch();
        // They read the project's files as they start.
        for slot in self.slots().iter().filter(|slot| slot.found().built_in.is_some()) {
            if slot.found().held.is_none() {
                slot.load_and_tell(Cause::Launch);
            }
        }
    }

    /// Looks at the config, the folders and the sources again. It starts nothing.
    pub async fn refresh(&self) {
        self.reconfigure();
        for slot in self.slots() {
            slot.look().await;
        }
    }

    /// Whether a plugin that is not built in is still on its way up.
    pub fn awaits_source_plugin(&self) -> bool {
        self.slots()
            .iter()
            .any(|it| it.standing().is_pending() && it.standing().found.built_in.is_none())
    }

    /// The plugins that are still on their way up.
    pub fn pending(&self) -> Vec<String> {
        self.slots().iter().filter(|slot| slot.standing().is_pending()).map(|it| it.id()).collect()
    }

    /// Waits until every plugin runs or has failed.
    pub async fn settled(&self) {
        let mut changes = self.env.changes();
        while !self.pending().is_empty() && changes.changed().await.is_ok() {}
    }

    /// Fails while a plugin with `required = true` is not running.
    pub fn check_required(&self) -> anyhow::Result<()> {
        for (id, config) in self.configs.borrow().iter().filter(|_| !self.env.off) {
            let runs =
                |it: Rc<Slot>| it.instance().is_some() && (it.id() == *id || it.has_member(id));
            if config.required && config.enabled != Some(false) && !self.slot(id).is_ok_and(runs) {
                bail!(
                    "The required plugin {id} is not running; `altatui plugin status {id}` says why."
                );
            }
        }
        Ok(())
    }

    /// The plugin that added this provider when it last ran, if it is not running now.
    pub fn owes_provider(&self, name: &str) -> Option<String> {
        let had = |slot: &Rc<Slot>| slot.source.record().providers.iter().any(|it| it == name);
        self.slots().into_iter().find(|it| it.instance().is_none() && had(it)).map(|it| it.id())
    }

    pub fn set_key_clashes(&self, clashes: Vec<(String, String)>) {
        self.key_clashes.replace(clashes);
        self.env.changed();
    }

    pub fn overview(&self) -> PluginOverview {
        let mut clashes = self.roster().clashes;
        for (plugin, clash) in self.key_clashes.borrow().iter() {
            clashes.extend(self.slot(plugin).map(|slot| (slot.id(), clash.clone())));
        }
        let report = |slot: &Rc<Slot>| {
            let mut report = report(slot);
            let own = clashes.iter().filter(|(id, _)| *id == report.id);
            report.problems.extend(own.map(|(_, clash)| clash.clone()));
            report
        };
        PluginOverview {
            plugins: self.slots().iter().map(report).collect(),
            templates: templates(),
            problems: self.builder.missing_toolchain().into_iter().collect(),
        }
    }

    pub fn report(&self, id: &str) -> anyhow::Result<PluginReport> {
        let id = self.slot(id)?.id();
        self.overview().plugins.into_iter().find(|report| report.id == id).context("it is gone")
    }

    /// The id of the plugin with this `plugin.rs`, if it is one that may run here.
    pub fn runs_as(&self, source: &Path) -> Option<String> {
        let mut all = self.slots().into_iter().map(|slot| slot.found());
        all.find(|it| it.has_live_source() && Some(&*it.folder) == source.parent()).map(|it| it.id)
    }

    pub(super) fn roster(&self) -> Roster {
        Roster::of(&self.slots(), &*self.env.host)
    }

    /// Where the plugin of this id is now; with a scope, where a new one would be. It changes nothing.
    pub(super) fn folder_of(&self, id: &str, new_in: Option<PluginScope>) -> PathBuf {
        let found = || self.discover().into_iter().find(|it| it.id == id);
        let existing = || found().or_else(|| Some(self.slot(id).ok()?.found()));
        let root = root(&self.env.paths, new_in.unwrap_or(PluginScope::User));
        match new_in.is_none().then(existing).flatten() {
            Some(found) => found.folder,
            None => root.unwrap_or_default().join(id),
        }
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.trusted.get()
    }

    pub(super) fn is_started(&self) -> bool {
        self.started.get()
    }

    /// What the config files say of its key `enabled`.
    pub(super) fn is_enabled(&self, id: &str) -> Option<bool> {
        self.configs.borrow().get(id)?.enabled
    }

    pub(super) fn slots(&self) -> Vec<Rc<Slot>> {
        self.slots.borrow().clone()
    }

    /// Those that run, in order.
    pub(super) fn instances(&self) -> Vec<Rc<Instance>> {
        self.slots.borrow().iter().filter_map(|slot| slot.instance()).collect()
    }

    /// By its id, or by `id.name` for one of the several in its file.
    pub(super) fn slot(&self, id: &str) -> anyhow::Result<Rc<Slot>> {
        let slots = self.slots();
        let holds = |slot: &&Rc<Slot>| {
            slot.standing().found.members.contains_key(id) || slot.has_member(id)
        };
        let found = slots.iter().find(|slot| slot.id() == id).or_else(|| slots.iter().find(holds));
        found.cloned().with_context(|| {
            let ids: Vec<_> = slots.iter().map(|slot| slot.id()).collect();
            let known = if ids.is_empty() { "none".into() } else { ids.join(", ") };
            format!("there is no plugin `{id}`; installed: {known}")
        })
    }

    /// Runs plugins from now on.
    pub(super) fn start(&self) {
        if !self.env.off {
            self.scan();
        }
        self.started.set(true);
        self.launch();
    }

    /// Lets go of every slot, for good.
    pub(super) fn clear(&self) {
        self.slots.take();
    }

    /// Reads the config and the folders again. A broken config leaves the last one in force.
    pub(super) fn reconfigure(&self) {
        match self.env.host.configs() {
            Ok(configs) => drop(self.configs.replace(configs)),
            Err(error) => self.env.host.notice(Tone::Warning, format!("{error:#}")),
        }
        self.scan();
    }

    pub(super) fn scan(&self) {
        let (all, mut old) = (self.discover(), self.slots.take());
        let before: Vec<_> = old.iter().map(|slot| slot.found()).collect();
        for mut found in all {
            if self.env.off {
                found.hold(
                    PluginState::Disabled,
                    "Plugins are switched off for this launch.".into(),
                );
            }
            let same = |slot: &mut Rc<Slot>| {
                slot.id() == found.id && slot.standing().found.folder == found.folder
            };
            let slot = match old.extract_if(.., same).next() {
                Some(slot) => slot,
                None => Slot::new(self.env.clone(), self.builder.clone(), found.clone()),
            };
            if found.has_live_source() {
                self.stir.notify_one();
            }
            let is_due =
                self.started.get() && before.iter().any(|earlier| found.takes_over_from(earlier));
            slot.update(found);
            if is_due {
                slot.load_and_tell(Cause::Unasked);
            }
            self.slots.borrow_mut().push(slot);
        }
        old.iter().for_each(|slot| slot.abandon());
    }

    fn discover(&self) -> Vec<Found> {
        let before: Vec<_> = self.slots().iter().map(|slot| slot.found()).collect();
        let may_shadow = |folder: &Path| {
            let stands = before
                .iter()
                .any(|it| it.folder == folder && it.held != Some(PluginState::Untrusted));
            before.is_empty() || stands || self.env.host.is_approved(folder)
        };
        discover(&self.env.paths, &self.configs.borrow(), self.trusted.get(), may_shadow)
    }

    fn launch(&self) {
        for slot in self.slots().iter().filter(|_| self.started.get()) {
            let untried = slot.standing().running.is_none() && !slot.standing().is_down();
            if untried && slot.standing().found.held.is_none() {
                slot.load_and_tell(Cause::Launch);
            }
        }
    }
}
