//! Changing a TOML file while keeping its comments and layout.

use std::path::Path;

use anyhow::Context;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::{layer, lock_folder, private_dir, write_atomically};

/// Applies `change` to the file as it is now. A file that does not parse is left alone.
pub fn edit_toml(
    path: &Path,
    change: impl FnOnce(&mut DocumentMut) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let failed = || format!("cannot change {}", path.display());
    let folder = path.parent().with_context(failed)?;
    private_dir(folder).with_context(failed)?;
    let _turn = lock_folder(folder).with_context(failed)?;
    let text = layer::read(path)?;
    let mut document = layer::parse(path, &text)?.into_mut();
    change(&mut document).with_context(failed)?;
    let mut changed = document.to_string();
    if text.contains("\r\n") {
        changed = changed.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    write_atomically(path, changed.as_bytes(), 0o600).with_context(failed)
}

/// The table under these keys, created if it is not there.
pub fn table_at<'a>(
    document: &'a mut DocumentMut,
    keys: &[&str],
) -> anyhow::Result<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in keys {
        let mut new = Table::new();
        new.set_implicit(true);
        if !table.contains_key(key) {
            table.insert(key, Item::Table(new));
        }
        let found = table.get_mut(key).and_then(Item::as_table_like_mut);
        table = found.with_context(|| format!("`{key}` is not a table"))?;
    }
    Ok(table)
}

/// Sets a text key, keeping the comments around it, or removes it.
pub fn set_or_remove(table: &mut dyn TableLike, key: &str, text: Option<&str>) {
    let Some(text) = text else { return drop(table.remove(key)) };
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            let comments = old.decor().clone();
            *old = text.into();
            *old.decor_mut() = comments;
        }
        None => _ = table.insert(key, toml_edit::value(text)),
    }
}
