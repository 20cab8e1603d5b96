//! `altatui models`.

use super::{Exit, plugin::with_providers, say, warn};
use crate::config::Paths;

/// A line for each model: the name that `--model` takes, and its window if the server gives one.
pub(super) fn list(paths: &Paths, provider: Option<String>) -> anyhow::Result<Exit> {
    let (names, lists) = with_providers(paths, async |catalog| {
        let names = provider.map_or_else(|| catalog.names(), |name| vec![name]);
        let lists = catalog.list_models(&names).await;
        Ok((names, lists))
    })?;
    if names.is_empty() {
        warn(
            "No provider is set up. Set a key such as ANTHROPIC_API_KEY, or start altatui to choose one.",
        );
        return Ok(Exit::NoProvider);
    }
    let mut exit = Exit::Done;
    for (name, listed) in names.iter().zip(lists) {
        match listed {
            Ok(models) => {
                for model in models {
                    let window = model
                        .context_window
                        .map(|tokens| format!("\t{tokens}"))
                        .unwrap_or_default();
                    say(&format!("{name}:{}{window}", model.id))?;
                }
            }
            Err(error) => {
                warn(&format!("{error:#}"));
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}
