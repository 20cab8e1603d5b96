//! A slot as its running plugin sees it.

use std::rc::{Rc, Weak};

use alta_plugin_api::wire::{About, Setup};

use super::{
    consent::Cause,
    discover::{Found, check_id},
    runtime::Owner,
    slot::Slot,
};

pub(super) struct SlotOwner {
    pub slot: Weak<Slot>,
    pub found: Found,
    /// The setup of a file's only plugin.
    pub setup: Setup,
}

impl Owner for SlotOwner {
    fn admit(&self, about: &About) -> Result<(String, Option<Setup>), String> {
        let mut setup = self.setup.clone();
        let Some(name) = &about.name else { return Ok((setup.id.clone(), Some(setup))) };
        check_id(name).map_err(|error| format!("has a bad name: {error}"))?;
        setup.id = format!("{}.{name}", setup.id);
        let own = self.found.members.get(&setup.id).cloned().unwrap_or_default();
        setup.options.extend(own.options);
        Ok((setup.id.clone(), Some(setup).filter(|_| own.enabled != Some(false))))
    }

    fn report(&self, problem: &str) {
        if let Some(slot) = self.slot.upgrade() {
            slot.warn(&format!("Plugin {}: {problem}", self.found.id));
        }
    }

    fn wants_reload(self: Rc<Self>) {
        if let Some(slot) = self.slot.upgrade() {
            slot.load_and_tell(Cause::Unasked);
        }
    }
}
