//! A tool that rolls a die.

use std::num::NonZeroU32;

use alta_plugin_api::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Roll {
    /// How many sides the die has.
    sides: NonZeroU32,
}

pub fn plugin() -> Plugin {
    let tool = Tool::new("roll", "Rolls a die.").read_only();
    Plugin::new("Rolls dice.").tool_with(tool, async |_cx, roll: Roll| {
        Ok(format!("rolled {}", fastrand::u32(1..=roll.sides.get())))
    })
}
