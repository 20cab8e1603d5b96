//! `/login`.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use crate::{
    engine::{Engine, env::Env, plugins},
    protocol::Tone,
    providers::{ModelChoice, auth::Prompter},
};

pub(super) async fn login(engine: &Rc<Engine>, provider: &str) -> anyhow::Result<()> {
    let (env, config) = (&engine.env, engine.env.settings.config());
    let catalog = plugins::catalog(env, &config);
    let provider = if provider.is_empty() {
        let choice = |name: String| (name.clone(), name, String::new());
        let choices = catalog.sign_in_names().into_iter().map(choice).collect();
        let Some(name) = env.questions.select("Sign in to", choices, 0).await else {
            return Ok(());
        };
        name
    } else {
        provider.into()
    };
    catalog.sign_in(&provider, &**env).await?;
    env.outbox.notice(Tone::Success, format!("Signed in to {provider}."));
    // The model in use has the credential that it was made with.
    let agent = engine.agent();
    match agent.model() {
        Some(model) if model.provider().name() != provider => Ok(()),
        Some(model) => agent.choose_model(&model.choice()),
        None => agent.choose_model(&ModelChoice::of(&provider, "")),
    }
}

impl Prompter for Env {
    fn show(&self, text: &str) {
        // As code, which the terminal wraps, so that an address copies whole.
        self.outbox.report(format!("```\n{}\n```", text.replace('\n', " ")));
    }

    fn ask<'a>(&'a self, question: &'a str, secret: bool) -> LocalBoxFuture<'a, Option<String>> {
        Box::pin(self.questions.input(question, "", "", secret))
    }

    fn cancelled(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            self.questions.decide("Waiting for you to sign in", String::new(), &["Cancel"]).await;
        })
    }
}
