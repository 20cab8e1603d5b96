//! `alta space`.

use std::rc::Rc;

use serde_json::json;

use super::{Records, Verb};
use crate::{engine::agent::Agent, tools::Context};

#[derive(clap::Subcommand)]
pub(super) enum Space {
    /// Each space with its folders, the plugins kept to it, and whether this project is in it
    List,
}

impl Verb for Space {
    fn run(self: Box<Self>, agent: Rc<Agent>, _context: Context) -> Records {
        Box::pin(async move {
            let config = agent.env.settings.config();
            let records = config.spaces.iter().map(|(name, folders)| {
                let kept = config.plugins.iter().filter(|(_, it)| it.spaces.contains(name));
                let plugins: Vec<_> = kept.map(|(id, _)| id).collect();
                let current = config.is_in_space(name, &agent.env.paths);
                json!({ "type": "space", "name": name, "projects": folders, "plugins": plugins, "current": current })
            });
            Ok(records.collect())
        })
    }
}
