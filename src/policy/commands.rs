//! The ruling on a shell command. Every part must be allowed, and what is not understood asks.

use super::{
    CommandAccess, Confinement, Decision, Place, Policy, Request, Ruling, Script,
    footprint::Footprint,
    rules::OUTSIDE_SANDBOX,
    shell::{Command, programs},
};
use crate::{config::Rule, protocol::PermissionMode};

const TOOL: &str = "shell_command";

pub(super) struct CommandJudge<'a> {
    policy: &'a Policy,
    access: &'a CommandAccess,
    script: &'a Script,
    footprint: Footprint<'a>,
}

impl<'a> CommandJudge<'a> {
    pub fn new(policy: &'a Policy, access: &'a CommandAccess) -> Self {
        Self { policy, access, script: access.script(), footprint: Footprint::new(policy, access) }
    }

    pub fn rule(&self, mode: PermissionMode, has_sandbox: bool) -> Ruling {
        let read_only = !self.is_opaque()
            && self.script.writes.is_empty()
            && self.footprint.only_reads().all(|it| it);
        let confinement = match mode {
            PermissionMode::Default if has_sandbox => Confinement::Writable,
            PermissionMode::Plan if has_sandbox => Confinement::ReadOnly,
            _ => Confinement::None,
        };
        let leaving = self.reason_to_leave(confinement, read_only);
        let (tool, confinement) = if leaving.is_some() {
            (OUTSIDE_SANDBOX, Confinement::None)
        } else {
            (TOOL, confinement)
        };
        let (sandboxed, named) = (confinement != Confinement::None, self.footprint.named());
        let ruling = |decision| Ruling { decision, confinement, read_only };
        if let Some(denial) = self.denial(tool, &named, sandboxed) {
            return ruling(denial);
        }
        if mode == PermissionMode::Auto {
            return ruling(Decision::Allow);
        }
        // With nothing writable and no network, anything only reads.
        let is_inert = confinement == Confinement::ReadOnly && !self.policy.sandbox_has_network;
        if mode == PermissionMode::Plan && !read_only && !is_inert {
            return ruling(Decision::refused_in_plan("only read-only commands run"));
        }
        let reason = |first: &str| {
            format!("{first} {}", leaving.as_deref().unwrap_or_default()).trim().to_owned()
        };
        if named.iter().any(|place| self.policy.is_guarded_credential(place))
            || (!sandboxed && self.footprint.sweeps_credentials())
        {
            // The sandbox would hide what the user has just agreed to show.
            let confinement = if read_only { Confinement::None } else { confinement };
            let decision = Decision::ask(reason("It may read credentials."), Vec::new());
            return Ruling { decision, confinement, read_only };
        }
        if is_inert {
            return Ruling { decision: Decision::Allow, confinement, read_only: true };
        }
        let deletes = |command: &Command| {
            programs::deletes_recursively(&command.texts()) && !self.is_spelled_out(tool, command)
        };
        let rules = self.missing_rules(tool);
        let request = |first| Request {
            reason: reason(first),
            rules: rules.clone().unwrap_or_default(),
            plugin: None,
        };
        ruling(match () {
            () if self.script.commands.iter().any(deletes) => {
                Decision::Ask(request("It deletes recursively."))
            }
            () if rules.as_ref().is_some_and(Vec::is_empty) => Decision::Allow,
            () if sandboxed => Decision::AllowIfUndoable(request("")),
            () => Decision::Ask(request("")),
        })
    }

    fn is_opaque(&self) -> bool {
        self.script.opaque || self.footprint.is_lost()
    }

    /// A sentence for the user, if it is not to run in the sandbox that there is.
    fn reason_to_leave(&self, confinement: Confinement, read_only: bool) -> Option<String> {
        // A command that has to be approved would then fail at its first write.
        let is_cramped = || {
            !read_only
                && !self.policy.project_is_writable()
                && self.missing_rules(TOOL).is_none_or(|rules| !rules.is_empty())
        };
        let why = match (confinement, &self.access.leave_sandbox) {
            (Confinement::None, _) => return None,
            (_, Some(why)) => why,
            (Confinement::Writable, None) if is_cramped() => {
                "this folder is no project, so it is not writable there, and nothing can be undone."
            }
            _ => return None,
        };
        Some(format!("It would run outside the sandbox: {why}"))
    }

    fn denial(&self, tool: &str, named: &[Place], sandboxed: bool) -> Option<Decision> {
        let deny = &self.policy.deny;
        let readings = self.script.commands().flat_map(|words| programs::readings(&words));
        let mut texts = readings
            .map(|words| words.join(" "))
            .chain(self.script.guesses())
            .chain([self.access.command.trim().to_owned()]);
        let by_command = |text: String| {
            deny.matching(TOOL, &text).chain(deny.matching(tool, &text)).next().cloned()
        };
        let by_path = || {
            let mut places = named.iter().chain([&self.access.workdir]);
            places
                .find_map(|it| self.policy.hides(it))
                .or_else(|| self.footprint.sealed_by())
                .cloned()
        };
        let rule = deny.whole_tool(tool).cloned().or_else(|| texts.find_map(by_command));
        if let Some(rule) = rule.or_else(by_path) {
            return Some(Decision::denied_by(&rule));
        }
        // The sandbox masks denied files, but not their copies in git.
        let file = self.policy.landmarks.paths.display(&self.footprint.swept_secret(sandboxed)?);
        Some(Decision::Deny(format!(
            "it may read {file}, which a deny rule forbids; name narrower paths, or use the grep tool"
        )))
    }

    /// The rules for `tool` that it would take to allow the whole command: none if it is allowed
    /// already, and `None` if no rule could.
    fn missing_rules(&self, tool: &str) -> Option<Vec<Rule>> {
        let (allow, whole) = (&self.policy.allow, self.access.command.trim());
        if allow.whole_tool(tool).is_some()
            || allow
                .matching(tool, whole)
                .any(|rule| matches!(rule.pattern.as_deref(), Some(it) if it == whole || it == "*"))
        {
            return Some(Vec::new());
        }
        let may_write = |place: Place| {
            self.policy.judge_write("write_file", &place, PermissionMode::Ask) == Decision::Allow
        };
        if self.is_opaque() || !self.footprint.outputs().all(may_write) {
            return (!whole.contains(['*', '\n'])).then(|| vec![Rule::new(tool, whole)]);
        }
        let mut rules = Vec::new();
        for (command, only_reads) in self.script.commands.iter().zip(self.footprint.only_reads()) {
            if !only_reads && !self.is_allowed(tool, command) {
                let rule = Rule::new(tool, programs::pattern_for(&command.texts())?);
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
        Some(rules)
    }

    /// A wildcard does not stand for an option that writes or runs something, nor for a recursive delete.
    fn is_allowed(&self, tool: &str, command: &Command) -> bool {
        let words = command.texts();
        if programs::deletes_recursively(&words) {
            return self.is_spelled_out(tool, command);
        }
        let risky = programs::risky_arguments(&words);
        let spells_risks = |rule: &Rule| {
            risky.iter().all(|it| {
                rule.pattern.iter().any(|pattern| pattern.split(' ').any(|word| word == *it))
            })
        };
        self.policy.allow.matching(tool, &words.join(" ")).any(spells_risks)
    }

    fn is_spelled_out(&self, tool: &str, command: &Command) -> bool {
        let texts = [command.texts().join(" "), self.access.command.trim().into()];
        texts.iter().any(|text| {
            self.policy.allow.matching(tool, text).any(|rule| rule.pattern.as_ref() == Some(text))
        })
    }
}
