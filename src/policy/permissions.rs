//! The ruling on a tool call: deny rules first, then the mode and the allow rules.

use std::path::Path;

use super::{
    Access, Confinement, Decision, Place, ReadFilter, Request, Ruling, commands::CommandJudge,
    footprint, places::Landmarks, rules::RuleSet, shell::files::Reach,
};
use crate::{
    config::{Config, Paths, Rule},
    protocol::PermissionMode::{self, Auto, Plan},
};

#[derive(Clone)]
pub struct Policy {
    pub(super) allow: RuleSet,
    pub(super) deny: RuleSet,
    pub(super) landmarks: Landmarks,
    pub(super) sandbox_has_network: bool,
}

impl Policy {
    /// `granted` holds the allow rules of this launch, beyond the config's.
    pub fn new(paths: &Paths, config: &Config, granted: &[Rule]) -> Self {
        let (mut allow, mut deny) = (RuleSet::default(), RuleSet::default());
        config.permissions.allow.iter().chain(granted).for_each(|rule| allow.allow(rule, paths));
        config.permissions.deny.iter().for_each(|rule| deny.deny(rule, paths));
        Self {
            allow,
            deny,
            landmarks: Landmarks::new(paths, config),
            sandbox_has_network: config.sandbox.network == Some(true),
        }
    }

    /// The same, with more allow rules.
    pub fn allowing(&self, rules: &[Rule]) -> Self {
        let mut policy = self.clone();
        rules.iter().for_each(|rule| policy.allow.allow(rule, &self.landmarks.paths));
        policy
    }

    /// Whether judging this may take a walk of folders, which blocks for as long as they are large.
    pub fn may_walk_for(&self, access: &Access) -> bool {
        matches!(access, Access::Command(command) if footprint::may_walk(self, command.script()))
    }

    /// `subject` is what a pattern is matched against for a tool that has no path or command.
    pub fn judge(
        &self,
        tool: &str,
        subject: &str,
        access: &Access,
        mode: PermissionMode,
        has_sandbox: bool,
    ) -> Ruling {
        let plain = |decision| Ruling {
            decision,
            confinement: Confinement::None,
            read_only: matches!(access, Access::Read(_) | Access::PluginTool { read_only: true }),
        };
        let denied = match access {
            Access::Read(_) | Access::Write(_) | Access::Command(_) => None,
            Access::Web { host } => {
                self.deny.matching(tool, host).chain(self.deny.matching(tool, subject)).next()
            }
            _ => self.deny.matching(tool, subject).next(),
        };
        if let Some(rule) = self.deny.whole_tool(tool).or(denied) {
            return plain(Decision::denied_by(rule));
        }
        let allowed = |text| {
            self.allow.whole_tool(tool).is_some()
                || self.allow.matching(tool, text).next().is_some()
        };
        plain(match access {
            Access::Command(command) => {
                return CommandJudge::new(self, command).rule(mode, has_sandbox);
            }
            Access::Free | Access::PluginTool { read_only: true } => Decision::Allow,
            Access::Read(place) => self.judge_read(place, mode),
            Access::Write(places) => self.judge_writes(tool, places, mode),
            Access::Web { host } if mode == Auto || self.allow.admits_url(tool, host, subject) => {
                Decision::Allow
            }
            Access::Web { host } => {
                Decision::ask(format!("{host} is a new host."), vec![Rule::new(tool, host)])
            }
            Access::BuildPlugin { .. } if mode == Plan => {
                Decision::refused_in_plan("plugins cannot be built")
            }
            Access::BuildPlugin { .. } if mode == Auto || allowed(subject) => Decision::Allow,
            Access::BuildPlugin { folder } => {
                plugin_question(Place::new(folder.clone()).real().into())
            }
            Access::PluginTool { .. } if mode == Plan => {
                Decision::refused_in_plan("a tool that may change things cannot run")
            }
            Access::PluginTool { .. } if mode != PermissionMode::Ask || allowed(subject) => {
                Decision::Allow
            }
            Access::PluginTool { .. } => {
                Decision::ask("", vec![Rule { tool: tool.into(), pattern: None }])
            }
            // A rule says that it may run, not that it changes nothing.
            Access::Unknown { reason } if mode == Plan => Decision::ask(reason, Vec::new()),
            Access::Unknown { .. } if mode == Auto || allowed(subject) => Decision::Allow,
            Access::Unknown { reason } => {
                Decision::ask(reason, vec![Rule { tool: tool.into(), pattern: None }])
            }
            Access::UsersChoice { .. } if mode == Plan => {
                Decision::refused_in_plan("nothing can be changed")
            }
            Access::UsersChoice { reason } => Decision::ask(reason, Vec::new()),
        })
    }

    /// What a search of `root` may show. Credentials are left out, unless `root` itself is one.
    pub fn read_filter(&self, root: &Place) -> ReadFilter {
        let below =
            self.landmarks.credentials_under(root.real()).filter(|path| *path != root.real());
        ReadFilter { denied: self.deny.reads.clone(), credentials: below.cloned().collect() }
    }

    /// The deny rule that keeps every reader from this place.
    pub fn hides(&self, place: &Place) -> Option<&Rule> {
        self.deny.reads.touching(place)
    }

    /// The reason, for the model, if a deny rule hides one of these places.
    pub fn forbids_reading(&self, places: &[Place]) -> Option<String> {
        places.iter().find_map(|place| self.hides(place)).map(super::forbidden_by)
    }

    /// The same for a reader that cannot be kept from any file below these folders. It walks them.
    pub fn forbids_searching(&self, folders: &[Place]) -> Option<String> {
        let mut paths = folders.iter().flat_map(Place::both);
        let file = paths.find_map(|it| self.deny.reads.any_under(it, Reach::Everything))?;
        let file = self.landmarks.paths.display(&file);
        Some(format!("it may read {file}, which a deny rule forbids; name narrower paths"))
    }

    /// Whether the project is one that edits may change unasked, and checkpoints cover.
    pub fn project_is_writable(&self) -> bool {
        self.landmarks.writable_project().is_some()
    }

    /// Whether the place may hold credentials, and no rule allows reading it.
    pub fn is_guarded_credential(&self, place: &Place) -> bool {
        // A pattern such as `*` is not meant for these; one that names a path is.
        let named = self.allow.reads.all_matching(place.real()).any(|it| names_a_root(it.0));
        !named && place.both().into_iter().any(|path| self.landmarks.is_credential(path))
    }

    fn judge_read(&self, place: &Place, mode: PermissionMode) -> Decision {
        match self.hides(place) {
            Some(rule) => Decision::denied_by(rule),
            None if mode != Auto && self.is_guarded_credential(place) => {
                Decision::ask("It may hold credentials.", vec![exact_rule("read_file", place)])
            }
            None => Decision::Allow,
        }
    }

    /// The deny rule that keeps every writer from this place. An edit shows what it changes, so
    /// what cannot be read cannot be edited.
    pub(super) fn seals(&self, place: &Place) -> Option<&Rule> {
        self.deny.writes.touching(place).or_else(|| self.hides(place))
    }

    fn judge_writes(&self, tool: &str, places: &[Place], mode: PermissionMode) -> Decision {
        if let Some(rule) = places.iter().find_map(|place| self.seals(place)) {
            return Decision::denied_by(rule);
        }
        if mode == Plan {
            return Decision::refused_in_plan("files cannot be changed");
        }
        let mut requests =
            places.iter().filter_map(|place| match self.judge_write(tool, place, mode) {
                Decision::Ask(request) => Some(request),
                _ => None,
            });
        let Some(mut joint) = requests.next() else { return Decision::Allow };
        for other in requests {
            if !joint.reason.contains(&other.reason) {
                joint.reason = format!("{} {}", joint.reason, other.reason).trim().into();
            }
            joint.plugin = joint.plugin.filter(|folder| other.plugin.as_ref() == Some(folder));
            let new: Vec<_> =
                other.rules.into_iter().filter(|rule| !joint.rules.contains(rule)).collect();
            joint.rules.extend(new);
        }
        Decision::Ask(joint)
    }

    pub(super) fn judge_write(&self, tool: &str, place: &Place, mode: PermissionMode) -> Decision {
        if mode == Auto {
            return Decision::Allow;
        }
        let rules: Vec<_> = self.allow.writes.all_matching(place.real()).collect();
        // Only a rule that spells such a place out is meant for it, not one that happens to cover it.
        let is_meant = |is_such: fn(&Landmarks, &Place) -> bool| {
            let is_such = |path: &Path| is_such(&self.landmarks, &Place::new(path.into()));
            let is_telling = |rule| names_a_root(rule) || !is_such(&self.landmarks.paths.project);
            rules.iter().any(|(rule, root)| is_such(root) && is_telling(rule))
        };
        let inside = self
            .landmarks
            .writable_project()
            .is_some_and(|project| place.real().starts_with(project));
        if let Some(folder) = self.landmarks.plugin_of(place) {
            if is_meant(Landmarks::holds_only_plugins) {
                Decision::Allow
            } else {
                plugin_question(folder)
            }
        } else if self.landmarks.is_protected(place) {
            let reason = "It can change what git or altatui runs.";
            if is_meant(Landmarks::is_protected) {
                Decision::Allow
            } else {
                Decision::ask(reason, Vec::new())
            }
        } else if !inside {
            let ask =
                Decision::ask("It is outside the project.", vec![exact_rule("write_file", place)]);
            if rules.iter().any(|it| names_a_root(it.0)) { Decision::Allow } else { ask }
        } else if mode == PermissionMode::Default
            || !rules.is_empty()
            || self.allow.whole_tool(tool).is_some()
        {
            Decision::Allow
        } else {
            Decision::ask("", vec![Rule::new("write_file", "./**")])
        }
    }
}

fn names_a_root(rule: &Rule) -> bool {
    rule.pattern
        .as_ref()
        .is_some_and(|pattern| pattern.starts_with(['/', '~']) || pattern.starts_with("../"))
}

fn exact_rule(tool: &str, place: &Place) -> Rule {
    Rule::new(tool, globset::escape(&place.real().to_string_lossy()))
}

fn plugin_question(folder: std::path::PathBuf) -> Decision {
    let name = folder.file_name().unwrap_or_default().display();
    let reason = format!(
        "A plugin runs with all your rights. This allows edits and builds of {name} for this turn."
    );
    Decision::Ask(Request { reason, rules: Vec::new(), plugin: Some(folder) })
}
