//! Whether the user stands behind the source of a project's plugin as it is now.
//!
//! Trust covers the source as it was. A `git pull` or the agent may have changed it since.

use std::cell::{Cell, RefCell};

use super::{discover::Found, env::Env};
use crate::protocol::{Answer, Form, PluginScope};

/// Why a plugin is being loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// altatui has started, or the workspace has just been trusted.
    Launch,
    /// The user asked for this very plugin to be built, or approved that.
    Asked,
    /// A save, a reload of all, or the plugin's own wish.
    Unasked,
}

#[derive(Default)]
pub(super) struct Consent {
    /// The hash of the source that the user last stood behind.
    covered: RefCell<Option<String>>,
    /// The user is working on it, and stands behind every change in this launch.
    developing: Cell<bool>,
}

impl Consent {
    /// Asks the user if need be.
    pub async fn obtain(&self, env: &Env, found: &Found, hash: &str, cause: Cause) -> bool {
        let given = found.scope != PluginScope::Project
            || cause != Cause::Unasked
            || self.developing.get()
            || self.covered.borrow().as_deref() == Some(hash)
            || env.host.is_approved(&found.folder)
            || self.ask(env, found).await;
        if given {
            self.covered.replace(Some(hash.into()));
        }
        given
    }

    async fn ask(&self, env: &Env, found: &Found) -> bool {
        let detail = format!(
            "{} has changed since you trusted this workspace. A plugin runs with all your rights.",
            env.paths.display(&found.folder)
        );
        let options = ["Not now", "Build it", "Build it, and every change until I quit"];
        let form = Form::Decision { detail, options: options.map(Into::into).into() };
        let answer =
            env.host.ask(None, format!("Build the plugin {}?", found.id), None, form).await;
        self.developing.set(answer == Answer::Chosen(2));
        matches!(answer, Answer::Chosen(1 | 2))
    }
}
