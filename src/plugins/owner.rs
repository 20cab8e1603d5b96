//! A slot as its running plugin sees it.

use std::{
    path::PathBuf,
    rc::{Rc, Weak},
};

use alta_plugin_api::{
    FrontEnd,
    wire::{About, Setup},
};

use super::{
    build::digest,
    consent::Cause,
    discover::{Found, check_id},
    env::Env,
    runtime::Owner,
    slot::Slot,
};
use crate::protocol::PluginScope;

pub(super) struct SlotOwner {
    slot: Weak<Slot>,
    found: Found,
    front_end: Option<FrontEnd>,
    /// What all the plugins of its file are told.
    setup: Setup,
}

impl SlotOwner {
    pub fn new(env: &Env, slot: &Rc<Slot>, found: Found) -> Self {
        let setup = Setup {
            id: found.id.clone(),
            folder: found.folder.clone(),
            project: env.paths.project.clone(),
            repository: env.paths.repository(),
            working_folder: env.paths.cwd.clone(),
            alta_home: env.paths.alta_home.clone(),
            front_end: env.front_end.unwrap_or(FrontEnd::Headless),
            hidden_variables: env.secrets().variables,
            options: Default::default(),
            spaces: found.config.spaces.clone(),
        };
        Self { slot: Rc::downgrade(slot), found, front_end: env.front_end, setup }
    }
}

impl Owner for SlotOwner {
    fn admit(&self, about: &About) -> Result<(String, Option<Setup>), String> {
        let mut setup = self.setup.clone();
        if let Some(name) = &about.name {
            check_id(name).map_err(|error| format!("has a bad name: {error}"))?;
            setup.id = format!("{}.{name}", setup.id);
        }
        let id = setup.id.clone();
        setup.options = self.found.options_of(&id);
        let own = self.found.members.get(&id);
        own.filter(|own| !own.spaces.is_empty())
            .inspect(|own| setup.spaces.clone_from(&own.spaces));
        let is_off = own.is_some_and(|own| own.enabled == Some(false) || own.is_out_of_place);
        let elsewhere = about.only_in.filter(|only| self.front_end.is_some_and(|it| it != *only));
        match elsewhere {
            Some(FrontEnd::Tui) => self.note(&format!("Plugin {id} runs only in the terminal UI.")),
            Some(FrontEnd::Headless) => {
                self.note(&format!("Plugin {id} runs only in `altatui run`."))
            }
            None => {}
        }
        let runs = !is_off && elsewhere.is_none();
        if let Some(slot) = self
            .slot
            .upgrade()
            .filter(|_| runs && about.judges_calls && self.found.built_in.is_none())
        {
            // Before it has started, so that no call goes unjudged if it never does.
            let guard = (id.clone(), about.on_failure);
            slot.source.remember(|record| match record.guards.iter_mut().find(|it| it.0 == id) {
                Some(known) => *known = guard,
                None => record.guards.push(guard),
            });
        }
        Ok((id, runs.then_some(setup)))
    }

    fn note(&self, problem: &str) {
        self.slot.upgrade().map(|slot| slot.journal.note(problem));
    }

    fn log(&self, line: &str) {
        self.slot.upgrade().inspect(|slot| slot.journal.log.stamp(line));
    }

    fn report(&self, problem: &str) {
        if let Some(slot) = self.slot.upgrade() {
            slot.journal.warn(&format!("Plugin {}: {problem}", self.found.id));
        }
    }

    fn database_name(&self) -> PathBuf {
        // Another project may have another plugin of this id, with other tables.
        let repository = self.setup.repository.as_os_str().as_encoded_bytes();
        match self.found.scope {
            PluginScope::Project => format!("data-{}.db", digest([repository])).into(),
            _ => "data.db".into(),
        }
    }

    fn wants_reload(self: Rc<Self>) {
        if let Some(slot) = self.slot.upgrade() {
            slot.load_and_tell(Cause::Unasked);
        }
    }
}
