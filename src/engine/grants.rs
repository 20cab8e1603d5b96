//! What the user has granted in one session: its permission mode and its own allow rules.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use super::settings::Settings;
use crate::{config::Rule, policy::Policy, protocol::PermissionMode};

/// A session's sub-agents share it.
#[derive(Default)]
pub(super) struct Grants {
    /// The user's choice, which outranks the flag and the config.
    mode: Cell<Option<PermissionMode>>,
    rules: RefCell<Vec<Rule>>,
    /// The config's policy as it last was, and the same with these rules.
    policy: RefCell<Option<(Arc<Policy>, Arc<Policy>)>>,
}

impl Grants {
    /// For a session that the user opens from this one: the same mode, and none of its rules.
    pub fn handed_on(&self) -> Self {
        Self { mode: self.mode.clone(), ..Self::default() }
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

    pub fn policy(&self, settings: &Settings) -> Arc<Policy> {
        let (base, rules, mut kept) =
            (settings.policy(), self.rules.borrow(), self.policy.borrow_mut());
        if rules.is_empty() {
            return base;
        }
        kept.take_if(|(earlier, _)| !Arc::ptr_eq(earlier, &base));
        kept.get_or_insert_with(|| (base.clone(), Arc::new(base.allowing(&rules)))).1.clone()
    }

    pub fn rules(&self) -> Vec<Rule> {
        self.rules.borrow().clone()
    }

    pub fn allow(&self, rules: &[Rule]) {
        self.rules.borrow_mut().extend_from_slice(rules);
        self.policy.take();
    }

    pub fn revoke(&self, rule: &Rule) {
        self.rules.borrow_mut().retain(|granted| granted != rule);
        self.policy.take();
    }
}
