//! What the user has granted in one session: its permission mode and its own allow rules.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::settings::Settings;
use crate::{config::Rule, policy::Policy, protocol::PermissionMode};

/// A session's sub-agents share it.
#[derive(Default)]
pub(super) struct Grants {
    /// The user's choice, which outranks the flag and the config.
    mode: Cell<Option<PermissionMode>>,
    rules: RefCell<Vec<Rule>>,
}

impl Grants {
    /// For a session that the user opens from this one: the same mode, and none of its rules.
    pub fn handed_on(&self) -> Self {
        Self { mode: self.mode.clone(), rules: RefCell::default() }
    }

    pub fn mode(&self, settings: &Settings) -> PermissionMode {
        self.mode.get().unwrap_or_else(|| settings.default_mode())
    }

    pub fn set_mode(&self, mode: PermissionMode) {
        self.mode.set(Some(mode));
    }

    /// A session that was left in a careful mode comes back in it. `auto` must be chosen anew.
    pub fn restore(&self, left_in: Option<PermissionMode>) {
        if let Some(mode @ (PermissionMode::Plan | PermissionMode::Ask)) = left_in {
            self.set_mode(mode);
        }
    }

    pub fn policy(&self, settings: &Settings) -> Rc<Policy> {
        match &self.rules.borrow()[..] {
            [] => settings.policy(),
            rules => Rc::new(settings.policy_allowing(rules)),
        }
    }

    pub fn rules(&self) -> Vec<Rule> {
        self.rules.borrow().clone()
    }

    pub fn allow(&self, rules: &[Rule]) {
        self.rules.borrow_mut().extend_from_slice(rules);
    }

    pub fn revoke(&self, rule: &Rule) {
        self.rules.borrow_mut().retain(|granted| granted != rule);
    }
}
