//! Signing in to a provider, and what is kept of it.

mod credentials;
pub mod oauth;

use anyhow::{Context, ensure};
pub use credentials::{Credential, Credentials, Saved};
use futures_util::future::LocalBoxFuture;

use crate::config::OAuthClient;

/// The user, as a sign-in meets them: in the TUI, or on the command line. No browser is opened, since
/// the host may have none.
pub trait Prompter {
    fn show(&self, text: &str);

    /// A line of text, trimmed. None if the user cancels.
    fn ask<'a>(&'a self, question: &'a str, secret: bool) -> LocalBoxFuture<'a, Option<String>>;

    /// Ends if the user gives up while the sign-in waits for them to act elsewhere.
    fn cancelled(&self) -> LocalBoxFuture<'_, ()>;
}

/// By OAuth where the provider has a client, else by asking for its key.
pub async fn sign_in(
    provider: &str,
    client: Option<&OAuthClient>,
    user: &dyn Prompter,
) -> anyhow::Result<Credential> {
    if let Some(client) = client {
        return Ok(Credential::OAuth(oauth::sign_in(client, user).await?.into()));
    }
    let key = user.ask(&format!("API key for {provider}"), true).await.context(CANCELLED)?;
    ensure!(!key.is_empty(), "no key was given, so nothing was saved");
    Ok(Credential::ApiKey { key })
}

const CANCELLED: &str = "the sign-in was cancelled, so nothing was saved";
