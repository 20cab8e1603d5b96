//! `altatui auth`.

use std::io::{self, IsTerminal};

use anyhow::{Context, ensure};

use super::{Exit, load_config, say};
use crate::{
    config::Paths,
    providers::{Credentials, Preset},
};

#[derive(clap::Subcommand)]
pub(super) enum Verb {
    /// Save a provider's API key, typed or piped in
    Login { provider: String },
    /// Forget what was saved for a provider
    Logout { provider: String },
    /// List the providers for which something is saved
    List,
}

impl Verb {
    pub fn run(self, paths: &Paths) -> anyhow::Result<Exit> {
        let credentials = Credentials::new(paths);
        match self {
            Self::Login { provider } => {
                let known = Preset::named(&provider).is_some()
                    || load_config(paths)?.providers.contains_key(&provider);
                ensure!(
                    known,
                    "there is no provider `{provider}`; add [providers.{provider}] to config.toml first"
                );
                let key = read_secret(&format!("API key for {provider}: "))?;
                ensure!(!key.is_empty(), "no key was given, so nothing was saved");
                credentials.save_key(&provider, &key)?;
                say(&format!("Saved the key for {provider}."))?;
            }
            Self::Logout { provider } => {
                ensure!(credentials.forget(&provider)?, "nothing is saved for {provider}");
                say(&format!("Forgot what was saved for {provider}."))?;
            }
            Self::List => credentials.providers().iter().try_for_each(|provider| say(provider))?,
        }
        Ok(Exit::Done)
    }
}

fn read_secret(prompt: &str) -> anyhow::Result<String> {
    let line = if io::stdin().is_terminal() {
        rpassword::prompt_password(prompt)
    } else {
        io::stdin().lines().next().unwrap_or(Ok(String::new()))
    };
    Ok(line.context("cannot read the key")?.trim_start_matches('\u{feff}').trim().into())
}
