//! Keeping the config, and each session's model, in step with what plugins make of them.

use std::rc::Rc;

use alta_plugin_api::{Event, wire::Key};
use anyhow::bail;
use tokio::sync::Mutex;

use super::providers::Adjustments;
use crate::{
    config::Config,
    engine::{agent::Agent, env::Env},
    protocol::Tone,
    providers::ModelChoice,
};

/// What was last put in force, and what it was made from.
#[derive(Default)]
pub(super) struct Adaptation(Mutex<Basis>);

#[derive(Default)]
struct Basis {
    shapers: Vec<(u64, Key)>,
    files: Option<Rc<Config>>,
    adjustments: Adjustments,
}

/// Does nothing unless the plugins concerned, or the config under them, have changed.
pub(super) async fn adapt(env: &Env) {
    let (plugins, Ok(supervisor)) = (&env.plugins, env.plugins.supervisor()) else { return };
    let mut basis = plugins.adaptation.0.lock().await;
    let (shapers, files) = (supervisor.model_shapers(), env.settings.unadjusted());
    // What a plugin has set up stays while it restarts.
    if basis.shapers.iter().any(|it| !shapers.contains(it))
        && !supervisor.registry.pending().is_empty()
    {
        return;
    }
    let same_plugins = shapers == basis.shapers;
    let same_files = basis.files.replace(files.clone()).is_some_and(|it| Rc::ptr_eq(&it, &files));
    if same_plugins && (same_files || shapers.is_empty()) {
        return;
    }
    let adjustments = Adjustments::gather(supervisor, &files, &env.paths).await;
    if adjustments.has_failure() {
        // They are asked again at the next step. Until then, what they said before holds.
        basis.files = None;
    }
    // That goes for a restarted plugin too. One that has failed all along holds up no other.
    let were_whole = !basis.shapers.is_empty() && !basis.adjustments.has_failure();
    let last_hold = adjustments.has_failure() && (same_plugins || were_whole);
    if last_hold || (same_plugins && adjustments == basis.adjustments) {
        return;
    }
    (basis.shapers, basis.adjustments) = (shapers, adjustments.clone());
    env.settings.adjust(Rc::new(move |config| adjustments.apply(config)));
    for warning in env.settings.config().warnings.iter().skip(files.warnings.len()) {
        env.outbox.notice(Tone::Warning, warning);
    }
    plugins.agents().iter().for_each(choose_again);
}

/// Keeps a session to its model from now on, unless `PROVIDER:MODEL` was taken for a model of the
/// default provider only because the plugin of that provider is down.
pub(super) fn settle(agent: &Agent) -> anyhow::Result<()> {
    let unsettled = agent.wanted_model().filter(|_| agent.model_slot.settled().is_none());
    if let Some(provider) = unsettled.map(ModelChoice::split).as_ref().and_then(|it| it.provider())
        && let Some(plugin) = agent.env.plugins.supervisor()?.registry.owes_provider(provider)
    {
        bail!("The provider {provider} is plugin {plugin}'s, which is not running.");
    }
    agent.model_slot.settle();
    Ok(())
}

fn choose_again(agent: &Rc<Agent>) {
    let (env, had) = (&agent.env, agent.model());
    let chosen = match agent.wanted_model() {
        Some(choice) => agent.choose_model(&choice),
        None => agent.adopt_model(None),
    };
    // Prompts must not go to a provider that is gone, or that the choice was only mistaken for.
    if let (Err(error), Some(_)) = (chosen, had) {
        agent.forget_model();
        env.outbox.error(&error);
    }
}

/// Tells plugins of each change in the config's files, and asks them about it again.
pub(super) async fn follow_config(env: Rc<Env>) {
    let mut readings = env.settings.readings();
    while readings.changed().await.is_ok() {
        env.plugins.tell(None, || Event::ConfigChanged);
        adapt(&env).await;
    }
}
