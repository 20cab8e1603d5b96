//! Gives the model a team's rules and a skill, and keeps the user's name out of its instructions.

use alta_plugin_api::prelude::*;

fn main() {
    Plugin::new("Teaches the model the house rules.")
        .developer_text("Prefer small changes, and say what you did not test.")
        .skills("skills")
        .on_instructions(async |_cx, instructions| {
            let home = std::env::var("HOME")?;
            *instructions = instructions.replace(&format!("{home}/"), "~/");
            Ok(())
        })
        .run();
}
