//! Shows a line above the prompt. `/ID` opens a full page that echoes what is typed.

use alta_plugin_api::prelude::*;
use ratatui::widgets::{Block, Paragraph, Widget};

#[derive(Default)]
struct Page {
    typed: String,
}

impl PluginWidget for Page {
    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let text = format!("typed {}\n{}", self.typed, "Some words to fill the page.\n".repeat(50));
        Paragraph::new(text).block(Block::bordered()).render(area, buf);
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        match key {
            KeyPress::Char(letter) => self.typed.push(letter),
            _ => _ = self.typed.pop(),
        }
        Flow::Stay
    }
}

fn main() {
    Plugin::new("Draws.")
        .on_start(async |cx| {
            let id = cx.id().to_owned();
            cx.contribute(|it| {
                it.view(Command::new(&id, ""), async |_, _| Ok(Page::default()))
                    .widget(Region::AbovePrompt, move |()| format!("widget of {id}"))
            });
            Ok(())
        })
        .run();
}
