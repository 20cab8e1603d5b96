//! What the user asks to have done with plugins: from `/plugins`, by `/reload`, or from another terminal.

use std::rc::Rc;

use futures_util::FutureExt;
use tokio::task::spawn_local;

use crate::{
    engine::{Engine, Link, commands},
    protocol::{Entry, Errand, Event, PluginEvent, PluginRequest, Tone},
};

pub(in crate::engine) fn handle(engine: &Rc<Engine>, request: PluginRequest) {
    let engine = engine.clone();
    let mut serving = Box::pin(async move {
        serve(&engine, request).await.unwrap_or_else(|error| engine.env.outbox.error(&error));
    });
    // At once if it has nothing to wait for, as a key has not: the user is waiting to see it.
    if serving.as_mut().now_or_never().is_none() {
        spawn_local(serving);
    }
}

async fn serve(engine: &Rc<Engine>, request: PluginRequest) -> anyhow::Result<()> {
    let (env, plugins) = (&engine.env, engine.env.plugins.supervisor()?);
    match request {
        PluginRequest::Observe(on) => plugins.observe(on).await,
        PluginRequest::Key(id, key) => plugins.screen.steer(id, Some(&key)),
        PluginRequest::Close(id) => plugins.screen.steer(id, None),
        PluginRequest::Search(search) => super::screen::search(engine, search),
        PluginRequest::KeyClashes(clashes) => plugins.registry.set_key_clashes(clashes),
        PluginRequest::Prepare => plugins.prepare(),
        PluginRequest::Create { id, template, scope } => {
            plugins.create(&id, &template, scope)?;
            plugins.reload_and_tell(&id)?;
        }
        PluginRequest::Reload { id } => plugins.reload_and_tell(&id)?,
        PluginRequest::SetEnabled { id, enabled } => plugins.set_enabled(&id, enabled)?,
        PluginRequest::Remove { id } => {
            let kept = env.paths.display(&plugins.remove(&id)?);
            env.outbox.notice(Tone::Info, format!("Plugin {id} was moved to {kept}"));
        }
        PluginRequest::SetSetting { name, text } => {
            crate::plugins::change_setting(plugins, &name, text.as_deref())?;
        }
        PluginRequest::Trust => commands::trust::review(engine, "").await?,
    }
    Ok(())
}

/// `/reload [ID…]`.
pub(in crate::engine) async fn reload(engine: &Rc<Engine>, ids: &str) -> anyhow::Result<()> {
    let plugins = engine.env.plugins.supervisor()?;
    if ids.is_empty() && plugins.reload_outdated().await == 0 {
        engine.env.outbox.notice(Tone::Info, "No plugin has changed.");
    }
    ids.split_whitespace().try_for_each(|id| plugins.reload_and_tell(id))
}

/// Serves `altatui plugin` in another terminal, then closes its link.
pub(in crate::engine) fn run_errand(engine: &Rc<Engine>, errand: Errand, link: Rc<Link>) {
    let engine = engine.clone();
    spawn_local(async move {
        let env = &engine.env;
        if let (Ok(plugins), true) =
            (env.plugins.supervisor(), errand.alta_home == env.paths.alta_home)
        {
            plugins.registry.refresh().await;
            let asked =
                errand.reload.as_deref().and_then(|source| plugins.registry.runs_as(source));
            if let Some(id) = &asked {
                let (tone, text) = match plugins.reload(id).await {
                    Ok(()) => {
                        (Tone::Success, format!("Plugin {id} was reloaded from the command line."))
                    }
                    Err(error) => (Tone::Error, format!("{error:#}")),
                };
                env.outbox.notice(tone, text.clone());
                link.push(Event::Entry(Entry::Notice { tone, text }));
            }
            if asked.is_some() || (errand.reload.is_none() && errand.project == env.paths.project) {
                link.push(Event::Plugin(PluginEvent::Overview(plugins.registry.overview())));
            }
        }
        link.close();
    });
}
