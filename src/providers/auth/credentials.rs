//! What the user's sign-ins left: one private file for each provider in `auth/`.

use std::{fs, io, path::PathBuf, rc::Rc};

use alta_plugin_api::Token;
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use tokio::task::{spawn_blocking, spawn_local};

use super::oauth::{Grant, expires_soon};
use crate::{
    config::{Paths, lock_folder, private_dir, write_atomically},
    providers::Extension,
};

#[derive(Clone, Debug)]
pub struct Credentials {
    folder: PathBuf,
}

/// Any config can give any server a provider's name, so a credential is kept with its server.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    #[serde(flatten)]
    pub credential: Credential,
    pub server: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Credential {
    ApiKey {
        key: String,
    },
    #[serde(rename = "oauth")]
    OAuth(Box<Grant>),
    /// From a plugin's sign-in. A plugin renews it.
    Token(Token),
}

impl Credential {
    /// What a request carries.
    pub fn secret(&self) -> &str {
        match self {
            Self::ApiKey { key } => key,
            Self::OAuth(grant) => &grant.access_token,
            Self::Token(token) => &token.access,
        }
    }

    /// Whether it should be renewed by now.
    pub fn is_due(&self) -> bool {
        match self {
            Self::ApiKey { .. } => false,
            Self::OAuth(grant) => grant.is_due(),
            Self::Token(token) => expires_soon(token.expires_at),
        }
    }
}

impl Credentials {
    pub fn new(paths: &Paths) -> Self {
        Self { folder: paths.auth() }
    }

    pub fn get(&self, provider: &str) -> anyhow::Result<Option<Saved>> {
        let Ok(file) = self.file(provider) else { return Ok(None) };
        let unreadable = || format!("cannot read {}; sign in again", file.display());
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => {
                serde_json::from_slice(&bytes.with_context(unreadable)?).with_context(unreadable)
            }
        }
    }

    /// Words to end an error with, if what is saved under this name is not for this server.
    pub fn mismatch(&self, provider: &str, server: &str) -> String {
        match self.get(provider).ok().flatten().map(|saved| saved.server) {
            Some(own) if own != server => format!(
                "\nWhat is saved for {provider} is for {own}, and is not sent to {server}. Replace it with \
                 `altatui auth login {provider}`, or give one of the two another name."
            ),
            _ => String::new(),
        }
    }

    pub fn save(&self, provider: &str, saved: &Saved) -> anyhow::Result<()> {
        let (file, content) = (self.file(provider)?, serde_json::to_vec(saved)?);
        private_dir(&self.folder)
            .and_then(|()| write_atomically(&file, &content, 0o600))
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Replaces a grant that has expired or was refused, and saves the new one.
    ///
    /// A refresh token may work only once. So instances take turns, each looks first whether another
    /// has done it, and the work goes on if the caller stops waiting.
    pub async fn refresh(
        &self,
        provider: &str,
        server: String,
        stale: Credential,
        plugins: Option<Rc<dyn Extension>>,
    ) -> anyhow::Result<Credential> {
        let (credentials, name) = (self.clone(), provider.to_owned());
        let refresh = async move {
            let folder = credentials.folder.clone();
            let _turn = spawn_blocking(move || lock_folder(&folder)).await??;
            let saved = credentials.get(&name)?.context("you have signed out")?;
            ensure!(saved.server == server, "you have signed in to another server of this name");
            let needs_it = saved.credential == stale || saved.credential.is_due();
            let credential = match saved.credential {
                Credential::OAuth(grant) if needs_it => {
                    Credential::OAuth(grant.refreshed().await?.into())
                }
                Credential::Token(token) if needs_it => {
                    let plugins = plugins.context("the plugin that renews it is not running")?;
                    Credential::Token(plugins.refresh(&name, token).await?)
                }
                newer => return Ok(newer),
            };
            let fresh = Saved { credential, server: saved.server };
            credentials.save(&name, &fresh)?;
            anyhow::Ok(fresh.credential)
        };
        spawn_local(refresh).await?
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
