//! One plugin's way from its folder to a binary, and the record of how that last went.

use std::{
    cell::{Ref, RefCell},
    path::PathBuf,
    rc::Rc,
};

use anyhow::{Context, bail, ensure};

use super::{
    build::{Builder, Cache, Job, Record, Sources, TestRun},
    consent::{Cause, Consent},
    discover::Found,
    env::Env,
};
use crate::protocol::{PluginScope, PluginState};

pub(super) struct Source {
    env: Rc<Env>,
    builder: Rc<Builder>,
    cache: Cache,
    consent: Consent,
    record: RefCell<Record>,
    /// The hash of the source when it was last read, if it could be.
    on_disk: RefCell<Option<String>>,
    /// The folders that held it then.
    folders: RefCell<Vec<PathBuf>>,
}

impl Source {
    pub fn new(env: Rc<Env>, builder: Rc<Builder>, found: &Found) -> Self {
        let cache = Cache::new(&env.paths, &found.id, &found.folder);
        let source = Self {
            record: RefCell::new(cache.record()),
            on_disk: RefCell::new(found.built_in.map(|_| String::new())),
            folders: RefCell::new(vec![found.folder.clone()]),
            consent: Consent::default(),
            env,
            builder,
            cache,
        };
        source.env.hide_variables(&source.record().key_variables);
        source
    }

    pub fn record(&self) -> Ref<'_, Record> {
        self.record.borrow()
    }

    /// Changes the record, here and on disk.
    pub fn remember(&self, change: impl FnOnce(&mut Record)) {
        self.record.replace(self.cache.update(change));
        self.env.hide_variables(&self.record().key_variables);
        self.env.changed();
    }

    /// The hash of the last version that started, in this launch or in another.
    pub fn last_good(&self) -> Option<String> {
        self.cache.record().good
    }

    pub fn on_disk(&self) -> Option<String> {
        self.on_disk.borrow().clone()
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.borrow().clone()
    }

    /// Where the binary of the sources with this hash is, if it has been built.
    pub fn binary(&self, hash: &str) -> PathBuf {
        self.cache.binary(hash)
    }

    pub fn clear_cache(&self) {
        self.cache.clear();
    }

    pub async fn read(&self, found: &Found) -> anyhow::Result<Sources> {
        let sources = Sources::read(&found.folder).await;
        if let Ok(sources) = &sources {
            self.folders.replace(sources.folders().map(|it| found.folder.join(it)).collect());
        }
        self.on_disk.replace(sources.as_ref().ok().map(|it| it.hash().to_owned()));
        self.env.changed();
        sources.map_err(|error| anyhow::anyhow!("Plugin {} cannot be built: {error:#}.", found.id))
    }

    /// Reads it, if it may run here and the user stands behind it as it is.
    pub async fn read_approved(&self, found: &Found, cause: Cause) -> anyhow::Result<Sources> {
        let id = &found.id;
        match found.held {
            None => {
                ensure!(found.built_in.is_none(), "Plugin {id} is built in, and has no source.")
            }
            Some(PluginState::Disabled) if found.remarks.is_empty() => {
                bail!("Plugin {id} is switched off; `altatui plugin enable {id}` switches it on.")
            }
            Some(_) => bail!("Plugin {id} cannot run. {}", found.remarks.join(" ")),
        }
        let sources = self.read(found).await?;
        let given = self.consent.obtain(&self.env, found, sources.hash(), cause).await;
        ensure!(given, "Plugin {id} has changed and was not built; `/reload {id}` builds it.");
        Ok(sources)
    }

    /// The hash under which the cache holds the binary of these sources, built now if need be.
    pub async fn provide(
        &self,
        found: &Found,
        sources: &Sources,
        cause: Cause,
    ) -> anyhow::Result<String> {
        let vouched = found.scope == PluginScope::Project && cause != Cause::Launch;
        let mut hash = sources.hash().to_owned();
        if self.binary(&hash).exists() {
            // An edit that did not compile may have been undone.
            self.remember(|record| {
                if record.build.take_if(|build| !build.succeeded).is_some() {
                    record.diagnostics.clear();
                }
            });
        } else {
            let may_pin = vouched || found.scope == PluginScope::User;
            hash = self.build(self.job(found, sources, may_pin)).await?;
        }
        // Only what was built is approved: the folder may have changed again meanwhile.
        if vouched && Sources::read(&found.folder).await.is_ok_and(|now| now.hash() == hash) {
            self.env.host.approve(&found.folder);
        }
        Ok(hash)
    }

    pub async fn test(&self, found: &Found) -> anyhow::Result<TestRun> {
        let sources = self.read_approved(found, Cause::Asked).await?;
        self.builder.test(self.job(found, &sources, false)).await
    }

    async fn build(&self, job: Job<'_>) -> anyhow::Result<String> {
        let (id, read_as) = (job.id, job.sources.hash());
        let build = self.builder.build(job).await;
        self.remember(|record| {
            (record.build, record.diagnostics) = (Some(build.summary), build.diagnostics);
        });
        // The lock file that the build wrote is no edit.
        if self.on_disk().as_deref() == Some(read_as) && build.hash.is_some() {
            self.on_disk.replace(build.hash.clone());
        }
        build.hash.with_context(|| format!("Plugin {id} did not build: {}.", self.first_error()))
    }

    fn first_error(&self) -> String {
        let record = self.record();
        let Some(error) = record.diagnostics.first() else { return String::new() };
        let Some(at) = &error.location else { return error.message.clone() };
        format!("{}:{}:{}: {}", self.env.paths.display(&at.file), at.line, at.column, error.message)
    }

    fn job<'a>(&'a self, found: &'a Found, sources: &'a Sources, may_pin: bool) -> Job<'a> {
        Job { id: &found.id, folder: &found.folder, sources, cache: &self.cache, may_pin }
    }
}
