//! `altatui auth`.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use futures_util::future::LocalBoxFuture;

use super::{Exit, plugin::with_providers, say, warn};
use crate::{
    config::Paths,
    providers::auth::{Credential, Credentials, Prompter},
};

#[derive(clap::Subcommand)]
pub(super) enum Verb {
    /// Sign in to a provider: by OAuth where it has that, else with an API key, typed or piped in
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
                with_providers(paths, async |catalog| catalog.sign_in(&provider, &Console).await)?;
                say(&format!("Signed in to {provider}."))?;
            }
            Self::Logout { provider } => {
                ensure!(credentials.forget(&provider)?, "nothing is saved for {provider}");
                say(&format!("Forgot what was saved for {provider}."))?;
            }
            Self::List => {
                for provider in credentials.providers() {
                    let kind = match credentials.get(&provider).map(|it| it.map(|it| it.credential))
                    {
                        Ok(Some(Credential::ApiKey { .. })) => "API key",
                        Ok(Some(Credential::OAuth(_))) => "OAuth",
                        Ok(Some(Credential::Token(_))) => "token",
                        _ => "unreadable; sign in again",
                    };
                    say(&format!("{provider}  {kind}"))?;
                }
            }
        }
        Ok(Exit::Done)
    }
}

pub(super) struct Console;

impl Prompter for Console {
    fn show(&self, text: &str) {
        warn(text);
    }

    fn ask<'a>(&'a self, question: &'a str, secret: bool) -> LocalBoxFuture<'a, Option<String>> {
        let line = if secret && io::stdin().is_terminal() {
            rpassword::prompt_password(format!("{question}: "))
        } else {
            warn(&format!("{question}:"));
            io::stdin().lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
        };
        Box::pin(async { Some(line.ok()?.trim_start_matches('\u{feff}').trim().into()) })
    }

    /// Ctrl+C ends the program.
    fn cancelled(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}
