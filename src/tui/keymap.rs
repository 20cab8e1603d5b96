//! The prompt's keys as the user has bound them.
//!
//! A bound key is turned into the usual key of its action, so all else reads the fixed tables.

use std::{collections::BTreeMap, fmt::Debug};

use termina::event::KeyCode;

use super::keys::{self, Action, Binding, Key};

pub struct Keymap(Vec<Bound>);

struct Bound {
    /// As `[keys]` has it.
    name: String,
    about: &'static str,
    usual: &'static [Key],
    keys: Vec<Key>,
    is_users: bool,
}

impl Default for Keymap {
    fn default() -> Self {
        Self(usual(keys::ACTIONS).chain(usual(keys::EDITS)).collect())
    }
}

impl Keymap {
    /// With a sentence on each binding that has no effect, or a bad one.
    pub fn new(config: &BTreeMap<String, Vec<String>>) -> (Self, Vec<String>) {
        let (mut map, mut problems) = (Self::default(), Vec::new());
        for (name, written) in config {
            if let Err(problem) = map.bind(name, written) {
                problems.push(format!("[keys] {name} is left as it was: {problem}."));
            }
        }
        let bare = map.0.iter().filter(|it| it.keys.is_empty() && !config.contains_key(&it.name));
        problems.extend(bare.map(|it| format!("[keys] leaves no key for {}.", it.name)));
        (map, problems)
    }

    pub fn translate(&self, key: Key) -> Key {
        let is_rebound = |key| self.0.iter().any(|it| it.is_users && it.usual.contains(key));
        match self.0.iter().find(|it| it.keys.contains(&key)) {
            Some(bound) if bound.is_users || is_rebound(&key) => bound.usual[0],
            None if is_rebound(&key) => Key::plain(KeyCode::Null),
            _ => key,
        }
    }

    pub fn uses(&self, key: Key) -> bool {
        self.0.iter().any(|it| it.keys.contains(&key))
    }

    /// The first key of an action, for a hint.
    pub fn key_for(&self, action: Action) -> String {
        let name = name(action);
        let bound = self.0.iter().find(|it| it.name == name);
        bound.and_then(|it| it.keys.first()).map_or_else(|| "no key".into(), Key::to_string)
    }

    /// For each action that has keys: its name, its first keys, and what it does.
    pub fn described(&self) -> Vec<(&str, String, &'static str)> {
        let describe =
            |bound: &Bound| bound.keys.iter().take(2).map(Key::to_string).collect::<Vec<_>>();
        let bound = self.0.iter().filter(|it| !it.keys.is_empty());
        bound.map(|it| (&*it.name, describe(it).join(", "), it.about)).collect()
    }

    fn bind(&mut self, name: &str, written: &[String]) -> Result<(), String> {
        let index =
            self.0.iter().position(|it| it.name == name).ok_or("there is no such action")?;
        let keys: Vec<Key> = written.iter().map(|key| key.parse()).collect::<Result<_, _>>()?;
        if let Some(key) = keys.iter().find(|key| key.text().is_some()) {
            return Err(format!("`{key}` is needed for typing"));
        }
        let clashes = |it: &&Bound| it.is_users && it.keys.iter().any(|key| keys.contains(key));
        if let Some(other) = self.0.iter().find(clashes) {
            return Err(format!("{} has that key", other.name));
        }
        self.0.iter_mut().for_each(|it| it.keys.retain(|key| !keys.contains(key)));
        (self.0[index].keys, self.0[index].is_users) = (keys, true);
        Ok(())
    }
}

fn usual<A: Copy + Debug>(table: &'static [Binding<A>]) -> impl Iterator<Item = Bound> {
    table.iter().map(|&Binding(action, usual, about)| Bound {
        name: name(action),
        about,
        usual,
        keys: usual.to_vec(),
        is_users: false,
    })
}

/// `cycle_mode` for `CycleMode`.
fn name(action: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{action:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}
