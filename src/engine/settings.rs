//! The config in force, with the trust, rules and mode that go with it.

use std::{
    cell::{Cell, RefCell},
    path::Path,
    rc::Rc,
    sync::Arc,
};

use anyhow::Context;
use tokio::sync::watch;
use toml_edit::{Array, DocumentMut, value};

use super::{Options, ProjectFiles};
use crate::{
    config::{Config, Paths, Rule, edit_toml, table_at},
    policy::{
        Policy,
        trust::{Fingerprint, Trust},
    },
    protocol::PermissionMode,
};

type Adjustment = Rc<dyn Fn(&mut Config)>;

pub(super) struct Settings {
    paths: Paths,
    project_files: ProjectFiles,
    /// As the files have it. A reading that finds them changed replaces this.
    unadjusted: watch::Sender<Rc<Config>>,
    /// What plugins change in that.
    adjustment: RefCell<Option<Adjustment>>,
    config: RefCell<Rc<Config>>,
    policy: RefCell<Arc<Policy>>,
    /// Whether the project's files are in use.
    trusted: Cell<bool>,
    launch_mode: Option<PermissionMode>,
    launch_rules: Vec<Rule>,
}

impl Settings {
    pub fn load(paths: &Paths, options: &Options) -> anyhow::Result<Self> {
        let trusted = options.project_files.are_used(paths)?;
        let config = Rc::new(Config::load(paths, trusted)?);
        Ok(Self {
            paths: paths.clone(),
            project_files: options.project_files,
            policy: RefCell::new(Arc::new(Policy::new(paths, &config, &options.allow))),
            unadjusted: watch::Sender::new(config.clone()),
            adjustment: RefCell::default(),
            config: RefCell::new(config),
            trusted: Cell::new(trusted),
            launch_mode: options.mode,
            launch_rules: options.allow.clone(),
        })
    }

    pub fn config(&self) -> Rc<Config> {
        self.config.borrow().clone()
    }

    /// Without the rules that a session has been granted. An agent's own policy has those too.
    pub fn policy(&self) -> Arc<Policy> {
        self.policy.borrow().clone()
    }

    /// The mode of a session in which the user has chosen none.
    pub fn default_mode(&self) -> PermissionMode {
        self.launch_mode.or(self.config.borrow().permissions.mode).unwrap_or_default()
    }

    pub fn project_is_trusted(&self) -> bool {
        self.trusted.get()
    }

    /// The project's files as they are now, and whether that content is approved.
    pub fn check_trust(&self) -> anyhow::Result<(Fingerprint, Trust)> {
        let fingerprint = Fingerprint::take(&self.paths)?;
        let trust = fingerprint.check(&self.paths)?;
        Ok((fingerprint, trust))
    }

    /// Approves this content, and begins to use the project's files.
    pub fn trust(&self, fingerprint: &Fingerprint) -> anyhow::Result<()> {
        fingerprint.approve(&self.paths)?;
        self.trusted.set(true);
        // That is news even if the project has no config of its own.
        self.unadjusted.send_modify(|_| {});
        self.reload()
    }

    /// Whether all that would be approved along with a change at `path` is approved already.
    pub fn vouches_for(&self, path: &Path) -> bool {
        let trust = Fingerprint::take(&self.paths)
            .and_then(|all| all.narrowed_to(&self.paths, path).check(&self.paths));
        trust.is_ok_and(|trust| trust.holds())
    }

    /// Keeps the trust fresh after a change at `path` that the user made or approved here.
    pub fn approve_change(&self, path: &Path) -> anyhow::Result<()> {
        if self.trusted.get() && self.project_files == ProjectFiles::IfTrusted {
            Fingerprint::take(&self.paths)?.narrowed_to(&self.paths, path).approve(&self.paths)?;
        }
        Ok(())
    }

    /// Reads the files again. A project's file that has changed behind the user's back is not taken up.
    pub fn reload(&self) -> anyhow::Result<()> {
        if let Some(file) = self
            .paths
            .project_config()
            .filter(|_| self.trusted.get() && self.project_files == ProjectFiles::IfTrusted)
        {
            let approved = Fingerprint::take(&self.paths)?
                .narrowed_to(&self.paths, &file)
                .check(&self.paths)?
                .holds();
            anyhow::ensure!(
                approved,
                "{} has changed, so the config was not read again; review it with /trust",
                self.paths.display(&file)
            );
        }
        let config = Config::load(&self.paths, self.trusted.get())?;
        if config == *self.unadjusted() {
            return Ok(());
        }
        self.unadjusted.send_replace(Rc::new(config));
        self.apply_adjustment();
        self.policy.replace(Arc::new(Policy::new(&self.paths, &self.config(), &self.launch_rules)));
        Ok(())
    }

    pub fn unadjusted(&self) -> Rc<Config> {
        self.unadjusted.borrow().clone()
    }

    pub fn readings(&self) -> watch::Receiver<Rc<Config>> {
        self.unadjusted.subscribe()
    }

    /// Lays this over the files from now on. It must leave alone what the policy is made from.
    pub fn adjust(&self, adjustment: Adjustment) {
        self.adjustment.replace(Some(adjustment));
        self.apply_adjustment();
    }

    fn apply_adjustment(&self) {
        let mut config = self.unadjusted();
        self.adjustment.borrow().iter().for_each(|adjust| adjust(Rc::make_mut(&mut config)));
        self.config.replace(config);
    }

    /// Changes the user's `config.toml`, and puts it in force.
    pub fn edit(
        &self,
        change: impl FnOnce(&mut DocumentMut) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        edit_toml(&self.paths.user_config(), change)?;
        self.reload()
    }

    /// The rules that "always" has saved for this project.
    pub fn saved_rules(&self) -> anyhow::Result<Vec<Rule>> {
        let mut own = Config::load_file(&self.paths, &self.paths.user_config())?;
        Ok(own.projects.remove(&self.paths.project).unwrap_or_default().allow)
    }

    pub fn allow_always(&self, rules: &[Rule]) -> anyhow::Result<()> {
        self.edit_saved_rules(|saved| saved.extend(rules.iter().map(ToString::to_string)))
    }

    /// Takes back a rule that was given for always.
    pub fn revoke(&self, rule: &Rule) -> anyhow::Result<()> {
        if !self.saved_rules()?.contains(rule) {
            return Ok(());
        }
        self.edit_saved_rules(|saved| {
            saved.retain(|text| text.as_str().and_then(|it| it.parse().ok()).as_ref() != Some(rule))
        })
    }

    fn edit_saved_rules(&self, change: impl FnOnce(&mut Array)) -> anyhow::Result<()> {
        self.edit(|document| {
            let project = table_at(document, &["projects", &self.paths.project.to_string_lossy()])?;
            change(
                project
                    .entry("allow")
                    .or_insert(value(Array::new()))
                    .as_array_mut()
                    .context("`allow` is not a list")?,
            );
            Ok(())
        })
    }
}
