//! Notes above the prompt, which both you and the model can add to.

use alta_plugin_api::prelude::*;
use ratatui::{
    style::Stylize,
    text::{Line, Text},
};

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// One short line.
    text: String,
}

fn plugin() -> Plugin<Vec<String>> {
    Plugin::with_state("Keeps notes above the prompt.", Vec::new())
        .command_with_args("note", "Adds a note.", async |cx, typed| {
            let text = match typed.as_str() {
                "" => cx.ui().input("New note", "").await,
                _ => Some(typed),
            };
            cx.update(|notes| notes.extend(text));
            Ok(())
        })
        .command("unnote", "Removes a note.", async |cx| {
            let notes = cx.read(Vec::clone);
            let Some(index) = cx.ui().select("Remove which?", &notes).await else { return Ok(()) };
            let chosen = &notes[index];
            if cx.ui().confirm(format!("Remove “{chosen}”?")).await {
                cx.update(|notes| notes.retain(|note| note != chosen));
            }
            Ok(())
        })
        .tool("add_note", "Pins a note where the user sees it.", async |cx, note: Note| {
            cx.update(|notes| notes.push(note.text));
            Ok("Pinned.")
        })
        .widget(Region::AbovePrompt, |notes| {
            Text::from_iter(
                notes.iter().map(|note| Line::from(vec!["• ".yellow(), note.clone().into()])),
            )
        })
}

fn main() {
    plugin().run();
}

#[cfg(test)]
mod tests {
    use alta_plugin_api::testing::TestKit;

    use super::*;

    #[test]
    fn shows_notes_until_their_removal_is_confirmed() -> Result<(), String> {
        let mut kit = TestKit::new(plugin());
        kit.command("note", "typed")?;
        kit.answer("asked for").command("note", "")?;
        kit.tool("add_note", json!({ "text": "日本語" }))?;
        kit.answer(0).answer(false).command("unnote", "")?;
        kit.answer(1).answer(true).command("unnote", "")?;
        assert_eq!(kit.widget(Region::AbovePrompt, 20), ["• typed", "• 日本語"]);
        Ok(())
    }
}
