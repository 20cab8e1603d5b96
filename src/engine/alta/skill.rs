//! `alta skill`.

use std::rc::Rc;

use anyhow::Context as _;
use serde_json::json;

use super::{Records, Verb};
use crate::{
    engine::{agent::Agent, skills::skills},
    tools::Context,
};

#[derive(clap::Subcommand)]
pub(super) enum Skill {
    /// Names and descriptions
    List,
    /// A skill's instructions, and the folder that its paths start from
    Show { name: String },
}

impl Verb for Skill {
    fn run(self: Box<Self>, agent: Rc<Agent>, _context: Context) -> Records {
        Box::pin(async move {
            let skills = skills(&agent.env);
            Ok(match *self {
                Self::List => skills.values().map(|it| json!({ "type": "skill", "name": it.name, "description": it.description })).collect(),
                Self::Show { name } => {
                    let skill = skills.get(&name).with_context(|| format!("there is no skill `{name}`; `skill list` shows them"))?;
                    let folder = skill.file.as_ref().and_then(|file| file.parent()).map(|it| it.to_string_lossy());
                    [json!({ "type": "skill", "name": name, "folder": folder, "instructions": skill.body })].into_iter().collect()
                }
            })
        })
    }
}
