//! Which contributions are left out: those with a bad or a taken name, and settings past the limit.

use std::collections::HashMap;

use alta_plugin_api::{
    ArgumentKind, CommandLine, Region, Setting,
    wire::{Contribution, Trigger},
};

use super::Host;

/// The words after `altatui` that are its own. A test holds this to the command line.
pub const COMMAND_LINES: [&str; 9] =
    ["run", "attach", "session", "plugin", "trust", "auth", "models", "doctor", "completions"];
const MAX_SETTINGS: usize = 64;
const RESERVED_KEYS: [&str; 5] = ["enabled", "required", "watch", "path", "spaces"];

/// Such as "command /hello".
pub(super) fn describe(contribution: &Contribution) -> String {
    match contribution {
        Contribution::Command(command) => format!("command /{}", command.name),
        Contribution::Tool(tool) => format!("tool {}", tool.name),
        Contribution::AltaCommand { name, .. } => format!("command alta {name}"),
        Contribution::Provider(provider) => format!("provider {}", provider.name),
        Contribution::SignIn { provider, label } => format!("sign-in to {provider} ({label})"),
        Contribution::Refresh(provider) => format!("token refresh for {provider}"),
        Contribution::Setting(setting) => format!("setting {}", setting.key),
        Contribution::SystemText(_) => "system text".into(),
        Contribution::DeveloperText(_) => "developer text".into(),
        Contribution::Skills(folder) => format!("skills in {}", folder.display()),
        Contribution::Hook(name) => format!("hook {name}"),
        Contribution::Status => "status item".into(),
        Contribution::Widget(Region::AbovePrompt) => "widget above the prompt".into(),
        Contribution::Widget(Region::BelowPrompt) => "widget below the prompt".into(),
        Contribution::Widget(Region::Welcome) => "welcome card".into(),
        Contribution::Picker(Trigger::Word(mark)) => format!("picker on {mark}"),
        Contribution::Picker(Trigger::Arguments(name)) => format!("completion for /{name}"),
        Contribution::Renderer(tool) => format!("renderer for {tool}"),
        Contribution::CommandLine(name) => format!("command altatui {name}"),
    }
}

/// Gives each name to the first that claims it.
pub(super) struct Names<'a> {
    host: &'a dyn Host,
    owners: HashMap<String, String>,
    /// How many settings each plugin has.
    settings: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, owners: HashMap::new(), settings: HashMap::new() }
    }

    /// The error is a sentence for the user.
    pub fn claim(&mut self, plugin: &str, contribution: &Contribution) -> Result<(), String> {
        self.admit(plugin, contribution).map_err(|fault| {
            format!("The {} of plugin {plugin} is left out: {fault}.", describe(contribution))
        })
    }

    fn admit(&mut self, plugin: &str, contribution: &Contribution) -> Result<(), String> {
        let is_altatuis = match contribution {
            Contribution::Command(command) => self.host.has_command(spelt(&command.name, "._-:")?),
            Contribution::AltaCommand { name, .. } => {
                self.host.has_alta_command(spelt(name, "_-")?)
            }
            Contribution::Tool(tool) if tool.schema["type"] != "object" => {
                return Err("its arguments must be a struct with named fields".into());
            }
            Contribution::Tool(tool) => self.host.has_tool(spelt(&tool.name, "_-")?),
            Contribution::Provider(provider) => spelt(&provider.name, "._-").map(|_| false)?,
            Contribution::Picker(Trigger::Word(mark))
                if mark.is_alphanumeric() || mark.is_whitespace() =>
            {
                return Err("a trigger is a punctuation mark".into());
            }
            Contribution::Picker(Trigger::Word(mark)) => "/@!".contains(*mark),
            Contribution::Picker(Trigger::Arguments(name)) => self.host.has_command(name),
            Contribution::Renderer(_) => false,
            Contribution::CommandLine(name) => COMMAND_LINES.contains(&name.as_str()),
            Contribution::Setting(setting) => return self.admit_setting(plugin, setting),
            _ => return Ok(()),
        };
        if is_altatuis {
            return Err("altatui has one of that name".into());
        }
        self.take(plugin, describe(contribution))
    }

    fn admit_setting(&mut self, plugin: &str, setting: &Setting) -> Result<(), String> {
        let key = spelt(&setting.key, "_")?;
        if key.contains(char::is_uppercase) {
            return Err("a key has no upper-case letters".into());
        }
        if RESERVED_KEYS.contains(&key) {
            return Err("altatui uses that key".into());
        }
        setting.check(&setting.default).map_err(|fault| format!("by default, {fault}"))?;
        self.take(plugin, format!("setting {key} of {plugin}"))?;
        let count = self.settings.entry(plugin.into()).or_default();
        *count += 1;
        if *count > MAX_SETTINGS {
            return Err(format!("a plugin can have {MAX_SETTINGS} settings"));
        }
        Ok(())
    }

    fn take(&mut self, plugin: &str, name: String) -> Result<(), String> {
        if let Some(owner) = self.owners.get(&name) {
            return Err(format!("plugin {owner} has one of that name"));
        }
        self.owners.insert(name, plugin.into());
        Ok(())
    }
}

/// Says why a parser cannot be made of it, if so.
pub fn check_line(line: &CommandLine) -> Result<(), String> {
    let names: Vec<_> = line.arguments.iter().map(|(_, name, _)| name.as_str()).collect();
    for (index, name) in names.iter().enumerate() {
        if names[..index].contains(name) || ["help", "folder"].contains(name) {
            return Err(format!("the name `{name}` is taken"));
        }
    }
    for name in names.into_iter().chain([line.name.as_str()]) {
        if spelt(name, "_-")?.starts_with('-') {
            return Err(format!("`{name}` is to be written without its dashes"));
        }
    }
    let kinds = line.arguments.iter().map(|(kind, ..)| *kind);
    let mut after_rest = kinds.skip_while(|kind| *kind != ArgumentKind::Rest).skip(1);
    match after_rest.any(|kind| matches!(kind, ArgumentKind::Required | ArgumentKind::Rest)) {
        true => Err("no word can follow `rest`".into()),
        false => Ok(()),
    }
}

fn spelt<'a>(name: &'a str, marks: &str) -> Result<&'a str, String> {
    let fits = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    if (1..=64).contains(&name.len()) && name.chars().all(fits) {
        return Ok(name);
    }
    Err(format!("a name has up to 64 letters, digits or any of `{marks}`"))
}
