//! `/permissions`.

use std::rc::Rc;

use anyhow::anyhow;
use clap::ValueEnum;

use crate::{
    config::Rule,
    engine::Engine,
    protocol::{PermissionMode, Tone},
};

pub fn set_mode(engine: &Engine, mode: PermissionMode) {
    let (env, agent) = (&engine.env, engine.agent());
    agent.grants.set_mode(mode);
    let kept = agent.session_mut().keep_mode(mode, &env.store);
    kept.unwrap_or_else(|error| env.outbox.error(&error));
    agent.publish_status();
}

pub(super) async fn review(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    if !args.is_empty() {
        let mode = PermissionMode::from_str(args, true)
            .map_err(|_| anyhow!("There is no mode `{args}`. Use plan, ask, default or auto."))?;
        set_mode(engine, mode);
        engine.env.outbox.notice(Tone::Info, format!("The mode is {mode}."));
        return Ok(());
    }
    let (env, settings, agent) = (&engine.env, &engine.env.settings, engine.agent());
    let (saved, session, config) =
        (settings.saved_rules()?, agent.grants.rules(), settings.config());
    let configured: Vec<_> = config
        .permissions
        .allow
        .iter()
        .chain(&env.options.allow)
        .filter(|rule| !saved.contains(rule))
        .cloned()
        .collect();
    let mut text = format!(
        "The mode is {}. Shift+Tab changes it; for auto, use /permissions auto.",
        agent.mode()
    );
    for (label, rules) in
        [("Denied", &config.permissions.deny), ("Allowed by the config", &configured)]
    {
        text.extend(rules.iter().map(|rule| format!("\n{label}: {rule}")));
    }
    env.outbox.notice(Tone::Info, text);
    let choice = |rule: Rule, scope: &str| (rule.clone(), rule.to_string(), scope.to_owned());
    let given = saved
        .into_iter()
        .map(|rule| choice(rule, "always, in this project"))
        .chain(session.into_iter().map(|rule| choice(rule, "this session")));
    let given: Vec<_> = given.collect();
    if !given.is_empty()
        && let Some(rule) = env.questions.select("Revoke a rule that you gave", given, 0).await
    {
        agent.grants.revoke(&rule);
        settings.revoke(&rule)?;
        env.outbox.notice(Tone::Success, format!("Revoked {rule}."));
    }
    Ok(())
}
