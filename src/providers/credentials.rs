//! Keys that the user saved: one private file for each provider in `auth/`.

use std::{fs, io, path::PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::config::{Paths, private_dir, write_atomically};

#[derive(Clone, Debug)]
pub struct Credentials {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Stored {
    ApiKey { key: String },
}

impl Credentials {
    pub fn new(paths: &Paths) -> Self {
        Self { folder: paths.auth() }
    }

    pub fn key(&self, provider: &str) -> anyhow::Result<Option<String>> {
        let Ok(file) = self.file(provider) else { return Ok(None) };
        let unreadable = || format!("cannot read {}; sign in again", file.display());
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => {
                let Stored::ApiKey { key } =
                    serde_json::from_slice(&bytes.with_context(unreadable)?)
                        .with_context(unreadable)?;
                Ok(Some(key))
            }
        }
    }

    pub fn save_key(&self, provider: &str, key: &str) -> anyhow::Result<()> {
        let (file, content) =
            (self.file(provider)?, serde_json::to_vec(&Stored::ApiKey { key: key.into() })?);
        private_dir(&self.folder)
            .and_then(|()| write_atomically(&file, &content, 0o600))
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// False if nothing was saved.
    pub fn forget(&self, provider: &str) -> anyhow::Result<bool> {
        match fs::remove_file(self.file(provider)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => Ok(removed.map(|()| true)?),
        }
    }

    /// The providers for which something is saved.
    pub fn providers(&self) -> Vec<String> {
        let files = self.folder.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
            .collect();
        names.sort();
        names
    }

    fn file(&self, provider: &str) -> anyhow::Result<PathBuf> {
        ensure!(
            !provider.is_empty() && !provider.contains('/'),
            "`{provider}` is not a provider's name"
        );
        Ok(self.folder.join(format!("{provider}.json")))
    }
}
