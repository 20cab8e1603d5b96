//! The test kit's side of a plugin's providers and ways to sign in.

use serde_json::{Value, json};

use super::TestKit;
use crate::{
    Credential, ModelRequest, Token,
    wire::{Chunk, Contribution},
};

impl TestKit {
    /// Signs in by the way that has this label.
    pub fn sign_in(&mut self, label: &str) -> Result<Credential, String> {
        let wanted = |it: &_| matches!(it, Contribution::SignIn { label: has, .. } if has == label);
        self.call(label, wanted, Value::Null)
    }

    /// Has a token of this provider renewed.
    pub fn refresh(&mut self, provider: &str, token: Token) -> Result<Token, String> {
        self.call(provider, |it| *it == Contribution::Refresh(provider.into()), json!(token))
    }

    /// Sends a request to a streaming provider, and gives the pieces of its reply.
    pub fn ask_model(&mut self, name: &str, request: ModelRequest) -> Result<Vec<Chunk>, String> {
        let wanted = |it: &_| matches!(it, Contribution::Provider(it) if it.name == name);
        self.call::<()>(name, wanted, json!(request))?;
        serde_json::from_value(self.progress.drain(..).collect()).map_err(|it| it.to_string())
    }
}
