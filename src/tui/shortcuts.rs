//! The keys that plugins have bound to their commands: one stroke, or a prefix and a second.

use super::{
    keymap::Keymap,
    keys::{self, Action, Key},
};
use crate::protocol::CommandInfo;

#[derive(Default)]
pub struct Shortcuts {
    bound: Vec<(Stroke, String)>,
    /// What the user has been told of keys that are left out, each by its plugin.
    clashes: Vec<(String, String)>,
    /// Whether the engine has yet to hear of those.
    are_news: bool,
    /// The prefix as the user has bound it.
    prefix: String,
    /// Whether it was the last key.
    awaits_second: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stroke {
    Alone(Key),
    Second(Key),
}

impl Shortcuts {
    /// Gives a sentence on each key that is newly left out.
    pub fn bind(&mut self, commands: &[CommandInfo], keymap: &Keymap) -> Vec<String> {
        (self.bound, self.prefix) = (Vec::new(), keymap.key_for(Action::PluginKey));
        let mut clashes = Vec::new();
        for CommandInfo { name, plugin, key, .. } in commands {
            let Some((plugin, key)) = plugin.as_ref().zip(key.as_ref()) else { continue };
            match self.free_stroke(key, keymap) {
                Ok(stroke) => self.bound.push((stroke, name.clone())),
                Err(why) => clashes.push((
                    plugin.clone(),
                    format!("/{name} of plugin {plugin} gets no key: {why}."),
                )),
            }
        }
        let told = std::mem::replace(&mut self.clashes, clashes);
        self.are_news |= told != self.clashes;
        self.clashes.iter().filter(|it| !told.contains(it)).map(|it| it.1.clone()).collect()
    }

    /// All of those, if they have changed since they were last taken.
    pub fn take_clashes(&mut self) -> Option<Vec<(String, String)>> {
        std::mem::take(&mut self.are_news).then(|| self.clashes.clone())
    }

    pub fn begin_two_strokes(&mut self) {
        self.awaits_second = true;
    }

    pub fn awaits_second(&self) -> bool {
        self.awaits_second
    }

    /// The command that a key runs, if any. It ends any wait for a second stroke.
    pub fn command(&mut self, key: Key) -> Option<String> {
        let is_second = std::mem::take(&mut self.awaits_second);
        let stroke = if is_second { Stroke::Second(key) } else { Stroke::Alone(key) };
        self.bound.iter().find(|(own, _)| *own == stroke).map(|(_, name)| name.clone())
    }

    pub fn key_for(&self, command: &str) -> Option<String> {
        Some(match self.bound.iter().find(|(_, name)| name == command)?.0 {
            Stroke::Alone(key) => key.to_string(),
            Stroke::Second(key) => format!("{} {key}", self.prefix),
        })
    }

    /// What can follow the prefix, while that waits.
    pub fn prompt(&self) -> Option<String> {
        if !self.awaits_second {
            return None;
        }
        let seconds = self.bound.iter().filter_map(|(stroke, name)| match stroke {
            Stroke::Second(key) => Some(format!("{key} /{name}")),
            Stroke::Alone(_) => None,
        });
        let seconds = seconds.collect::<Vec<_>>().join(" · ");
        let rest = if seconds.is_empty() { "no plugin has a key here" } else { &seconds };
        Some(format!("{}: {rest}", self.prefix))
    }

    fn free_stroke(&self, written: &str, keymap: &Keymap) -> Result<Stroke, String> {
        let is_prefix = |first: &str| {
            first.parse().ok().and_then(|key| keys::lookup(keys::ACTIONS, key))
                == Some(Action::PluginKey)
        };
        let stroke = match written.trim().split_once(' ') {
            Some((first, second)) if is_prefix(first) => Stroke::Second(second.parse()?),
            Some(_) => return Err(format!("`{written}` does not begin with ctrl+g")),
            None => Stroke::Alone(written.parse()?),
        };
        match (stroke, self.bound.iter().find(|(own, _)| *own == stroke)) {
            (Stroke::Alone(key), _) if key.text().is_some() || keymap.uses(key) => {
                Err(format!("altatui uses {key}"))
            }
            (_, Some((_, name))) => Err(format!("/{name} has `{written}`")),
            _ => Ok(stroke),
        }
    }
}
