//! A plugin's saved values: a JSON file each, in `plugin-data/`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use alta_plugin_api::{Scope, wire::DataAction};
use anyhow::{Context, ensure};
use serde_json::Value;

use crate::{
    config::{Paths, lock_folder, private_dir, write_atomically},
    plugins::discover::is_id,
};

const MAX_BYTES: usize = 8 << 20;

/// The folder of a plugin's data in the user's own.
pub fn user_folder(paths: &Paths, plugin: &str) -> PathBuf {
    paths.alta_home.join("plugin-data").join(plugin)
}

pub fn perform(
    paths: &Paths,
    plugin: &str,
    scope: Scope,
    name: &str,
    action: DataAction,
) -> anyhow::Result<Value> {
    ensure!(is_id(name), "`{name}` cannot name a saved value; use letters, digits, `.`, `_`, `-`");
    let name = format!("{name}.json");
    let file = match scope {
        Scope::User => user_folder(paths, plugin).join(name),
        Scope::Project => {
            let root = paths.project_alta().context("this folder is no project")?;
            let file = root.join("plugin-data").join(plugin).join(name);
            // A cloned repository could have the plugin read or replace any file of the user's.
            let link = file.ancestors().take(4).find(|part| part.is_symlink());
            ensure!(link.is_none(), "{} is reached through a link", paths.display(&file));
            file
        }
    };
    let (outcome, verb) = match action {
        DataAction::Read => (read(&file), "read"),
        DataAction::Write(new) => (write(&file, None, &new), "write"),
        DataAction::Swap { old, new } => (write(&file, Some(&old), &new), "write"),
        DataAction::Remove => (remove(&file), "remove"),
    };
    outcome.with_context(|| format!("cannot {verb} {}", paths.display(&file)))
}

fn read(file: &Path) -> anyhow::Result<Value> {
    let mut text = String::new();
    match File::open(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Value::Null),
        opened => opened?.take(MAX_BYTES as u64 + 1).read_to_string(&mut text)?,
    };
    ensure!(text.len() <= MAX_BYTES, "it is larger than 8 MB");
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}

/// False if `old` is given, and is no longer what the file has.
fn write(file: &Path, old: Option<&Value>, new: &Value) -> anyhow::Result<Value> {
    let (text, folder) = (format!("{new:#}\n"), file.parent().context("it has no folder")?);
    ensure!(text.len() <= MAX_BYTES, "the value is larger than 8 MB");
    private_dir(folder)?;
    let _turn = lock_folder(folder)?;
    if let Some(old) = old
        && read(file)? != *old
    {
        return Ok(false.into());
    }
    write_atomically(file, text.as_bytes(), 0o600)?;
    Ok(true.into())
}

fn remove(file: &Path) -> anyhow::Result<Value> {
    match fs::remove_file(file) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(Value::Null),
    }
}
