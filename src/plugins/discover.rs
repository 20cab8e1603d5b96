//! Finding plugin folders, and deciding which of them may run.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use serde_json::{Map, Value, json};

use super::{PluginConfigs, build::ENTRY};
use crate::{
    builtin::{self, BuiltIn},
    config::{Paths, PluginConfig, is_plugin_folder},
    protocol::{PluginScope, PluginState},
};

/// A plugin's folder, with what the config says of it.
#[derive(Clone, Debug)]
pub(super) struct Found {
    /// Where two folders have one id, the one that does not run is `id@user` or `id@project`.
    pub id: String,
    pub scope: PluginScope,
    /// Empty for a built-in plugin.
    pub folder: PathBuf,
    pub built_in: Option<&'static BuiltIn>,
    pub config: PluginConfig,
    /// The tables of the several plugins in its file, by their full ids.
    pub members: PluginConfigs,
    /// Why it is not to be built or run.
    pub held: Option<PluginState>,
    pub remarks: Vec<String>,
}

impl Found {
    /// Whether a running process would have been started the same, but for the keys `live`.
    pub fn same_options(&self, other: &Self, live: &[String]) -> bool {
        let tables = |found: &Self| {
            let members = found.members.iter().filter(|(_, it)| it.enabled == Some(false));
            let all = found.members.iter().chain([(&found.id, &found.config)]);
            let keys = all
                .flat_map(|(id, it)| it.options.iter().map(move |(key, value)| (id, key, value)));
            json!([
                members.map(|(id, _)| id).collect::<Vec<_>>(),
                keys.filter(|it| !live.contains(it.1)).collect::<Vec<_>>()
            ])
        };
        tables(self) == tables(other)
    }

    /// The keys of one of its plugins, over those of the folder.
    pub fn options_of(&self, member: &str) -> Map<String, Value> {
        let own = self.members.get(member).into_iter().flat_map(|it| it.options.clone());
        self.config.options.clone().into_iter().chain(own).collect()
    }

    fn new(id: String, scope: PluginScope, folder: PathBuf, configs: &PluginConfigs) -> Self {
        let config = configs.get(&id).cloned().unwrap_or_default();
        let prefix = format!("{id}.");
        let mut members = configs.clone();
        members.retain(|key, _| key.starts_with(&prefix));
        let mut found = Self {
            id,
            scope,
            folder,
            built_in: None,
            config,
            members,
            held: None,
            remarks: vec![],
        };
        if let Err(error) = check_id(&found.id) {
            found.hold(PluginState::Unsupported, format!("{error}; rename its folder."));
        } else if scope != PluginScope::BuiltIn
            && !found.folder.join(ENTRY).exists()
            && found.folder.join("plugin.cs").exists()
        {
            found.hold(PluginState::Unsupported, "It is a C# plugin, for CodeAlta.".into());
        } else if found.config.enabled == Some(false) {
            found.held = Some(PluginState::Disabled);
        } else if found.config.is_out_of_place {
            let remark = format!("It is kept to other spaces: {}.", found.config.spaces.join(", "));
            found.hold(PluginState::Disabled, remark);
        }
        found
    }

    /// Whether it has a source that may be built and run.
    pub fn has_live_source(&self) -> bool {
        self.held.is_none() && self.built_in.is_none()
    }

    /// Whether it is back in force, or stands where another was. Left stopped, it would guard nothing.
    pub fn takes_over_from(&self, earlier: &Self) -> bool {
        let was_off = matches!(earlier.held, Some(PluginState::Disabled | PluginState::Shadowed));
        let is_same =
            earlier.folder == self.folder && earlier.id.split('@').next() == Some(&self.id);
        self.held.is_none()
            && if is_same { was_off } else { earlier.id == self.id && earlier.held.is_none() }
    }

    pub fn hold(&mut self, state: PluginState, remark: String) {
        self.held = Some(state);
        self.remarks.push(remark);
    }

    fn can_shadow(&self) -> bool {
        !matches!(self.held, Some(PluginState::Untrusted | PluginState::Unsupported))
    }
}

pub(super) fn is_id(id: &str) -> bool {
    id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.len() <= 64
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

pub(super) fn check_id(id: &str) -> anyhow::Result<()> {
    ensure!(
        is_id(id),
        "`{id}` is not a plugin id, which starts with a letter or digit and has up to 64 letters, \
         digits, `.`, `_` or `-`"
    );
    Ok(())
}

/// The folder that holds the plugins of a scope.
pub(super) fn root(paths: &Paths, scope: PluginScope) -> Option<PathBuf> {
    match scope {
        PluginScope::User => Some(paths.alta_home.join("plugins")),
        PluginScope::Project => Some(paths.project_alta()?.join("plugins")),
        PluginScope::BuiltIn => None,
    }
}

/// Every plugin, in the order of their ids, and the built-in ones last.
///
/// A project's plugin puts another out of action only if `may_shadow` its folder, since that may have
/// appeared after the workspace was trusted.
pub(super) fn discover(
    paths: &Paths,
    configs: &PluginConfigs,
    trusted: bool,
    may_shadow: impl Fn(&Path) -> bool,
) -> Vec<Found> {
    let built_in = |it: &'static BuiltIn| Found {
        built_in: Some(it),
        ..Found::new(it.id.into(), PluginScope::BuiltIn, PathBuf::new(), configs)
    };
    let mut all: Vec<_> = builtin::ALL.iter().map(built_in).collect();
    for scope in [PluginScope::User, PluginScope::Project] {
        let mut places = root(paths, scope).map(|root| subfolders(&root)).unwrap_or_default();
        for (id, config) in configs {
            let in_scope = config.from_project == (scope == PluginScope::Project);
            if let Some(path) = config.path.as_deref().filter(|_| in_scope) {
                places.retain(|(other, _)| other != id);
                places.push((id.clone(), path.to_owned()));
            }
        }
        for (id, folder) in places {
            let mut found = Found::new(id, scope, folder, configs);
            let usurps =
                || all.iter().any(|other| other.id == found.id) && !may_shadow(&found.folder);
            if scope == PluginScope::Project && found.can_shadow() && (!trusted || usurps()) {
                let remark = "This workspace is not trusted; `altatui trust` lets its plugins run.";
                found.hold(PluginState::Untrusted, remark.into());
            }
            settle_id(&mut all, &mut found);
            all.push(found);
        }
    }
    all.sort_by_cached_key(|found| (found.built_in.is_some(), found.id.clone()));
    all
}

fn settle_id(earlier: &mut [Found], later: &mut Found) {
    let Some(first) = earlier.iter_mut().find(|other| other.id == later.id) else { return };
    let names = |scope| match scope {
        PluginScope::BuiltIn => ("@built-in", "the built-in"),
        PluginScope::User => ("@user", "your own"),
        PluginScope::Project => ("@project", "the project's"),
    };
    let ((first_suffix, firsts), (later_suffix, laters)) = (names(first.scope), names(later.scope));
    if later.can_shadow() {
        later.remarks.push(format!("It shadows {firsts} plugin of the same id."));
        first.hold(PluginState::Shadowed, format!("It gives way to {laters} plugin of this id."));
        first.id.push_str(first_suffix);
    } else {
        later.id.push_str(later_suffix);
    }
}

fn subfolders(root: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    entries
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
        .filter(|(name, path)| !name.starts_with('.') && is_plugin_folder(path))
        .collect()
}
