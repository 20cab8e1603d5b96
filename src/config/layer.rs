//! Reading one TOML file, with errors that name the file, line and key.

use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use toml_edit::Document;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", .file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("{}, line {line}, at `{key}`: {message}", .file.display())]
    Invalid { file: PathBuf, line: usize, key: String, message: String },
}

/// The file's text; a missing file is empty.
pub(super) fn read(file: &Path) -> Result<String, ConfigError> {
    match fs::read_to_string(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        other => other.map_err(|cause| ConfigError::Unreadable { file: file.into(), cause }),
    }
}

pub(super) fn parse(file: &Path, text: &str) -> Result<Document<String>, ConfigError> {
    Document::parse(text.to_owned())
        .map_err(|error| invalid(file, text, error.span(), None, error.message()))
}

/// The file's content, and the keys in it that `T` does not know.
pub(super) fn load<T: DeserializeOwned>(file: &Path) -> Result<(T, Vec<String>), ConfigError> {
    let text = read(file)?;
    let document = toml_edit::de::Deserializer::from(parse(file, &text)?);
    let mut unknown = Vec::new();
    let mut note = |key: serde_ignored::Path| unknown.push(key.to_string());
    let value =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(document, &mut note))
            .map_err(|error| {
                let (key, cause) = (error.path().to_string(), error.inner());
                invalid(file, &text, cause.span(), Some(key), cause.message())
            })?;
    Ok((value, unknown))
}

fn invalid(
    file: &Path,
    text: &str,
    span: Option<Range<usize>>,
    key: Option<String>,
    message: &str,
) -> ConfigError {
    let offset = span.map_or(0, |span| span.start);
    let index = text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    // A syntax error has no key yet. What stands before the `=` is it, and never a secret.
    let written = || text.lines().nth(index)?.split(['=', ':']).next()?.split_whitespace().next();
    let key = key.unwrap_or_else(|| written().unwrap_or_default().to_owned());
    ConfigError::Invalid { file: file.into(), line: index + 1, key, message: message.trim().into() }
}
