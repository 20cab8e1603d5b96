//! A plugin that uses every surface, and whose widget misbehaves on request.

use std::time::Duration;

use alta_plugin_api::prelude::*;
use ratatui::{style::Style, widgets::Widget};

/// Shows its size and the keys that it got. Its text at first, or a last key, may name a misdeed.
struct Actor(String, u32);

impl PluginWidget for Actor {
    fn height(&self, _width: u16) -> u16 {
        if self.0 == "tall" { 60_000 } else { 2 }
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        self.1 += 1;
        let Rect { width, height, .. } = area;
        format!("{width}x{height} {:?} [{}]", Theme::current(), self.0).render(area, buf);
        match self.0.as_str() {
            "panic" => panic!("on purpose"),
            "outside" => _ = buf[(width + 5, 0)].set_char('x'),
            "hang" => std::thread::sleep(Duration::MAX),
            "escape" => _ = buf[(0, 1)].set_symbol("\x1b]0;owned\x07\x1b[2J"),
            "wide" => _ = buf[(width - 1, 0)].set_symbol("界"),
            "spin" => buf.set_string(0, 1, format!("frame {:05}", self.1), Style::new()),
            _ => {}
        }
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        match key {
            KeyPress::Char('!') => self.0 = "hang".into(),
            KeyPress::Char('?') => panic!("at a key"),
            KeyPress::Char(letter) => self.0.push(letter),
            KeyPress::Paste(text) => self.0.push_str(&text),
            KeyPress::Enter => return Flow::Close,
            other => self.0 = format!("{other:?}"),
        }
        Flow::Stay
    }

    fn redraw_after(&self) -> Option<Duration> {
        (self.0 == "spin").then_some(Duration::ZERO)
    }
}

async fn dialog(cx: Context<String>, text: String) -> Result<Outcome> {
    let mut actor = Actor(text, 0);
    let pressed = cx.ui().dialog("Act", &[], &mut actor).await;
    Ok(Outcome::Message(format!("{pressed:?} with {}", actor.0)))
}

async fn shout(cx: Context<String>, _args: String) -> Result {
    cx.session().set_draft(&cx.session().draft().await?.to_uppercase()).await
}

fn main() {
    let command = |name| Command::new(name, "Acts.");
    Plugin::with_state("Acts.", String::new())
        .command_with(command("dialog").key("f5"), dialog)
        .command_with(command("clash").key("ctrl+r"), async |_, _| Ok(()))
        .command_with(command("twin").key("F5"), async |_, _| Ok(()))
        .command_with(command("shout").key("ctrl+g s").available(Availability::Prompt), shout)
        .command_with(command("later").available(Availability::Session), async |_, _| {
            Ok(Outcome::Queue("From a command.".into()))
        })
        .command("both", "Opens two dialogs at once.", async |cx| {
            let (ui, mut actor) = (cx.ui(), Actor("first".into(), 0));
            let both =
                tokio::join!(ui.dialog("One", &["A", "B"], &mut actor), ui.edit_text("Two", "a"));
            Ok(Outcome::Message(format!("{both:?}")))
        })
        .command_with_args("region", "Acts above the prompt.", async |cx, text| {
            cx.update(|state| *state = text);
            Ok(())
        })
        .view(command("view").label("Stage page").settings_page(), async |_, text| {
            Ok(Actor(text, 0))
        })
        .view(command("page"), async |_, text| Ok(text))
        .widget(Region::AbovePrompt, |text| (!text.is_empty()).then(|| Actor(text.clone(), 0)))
        .setting(Setting::boolean("lit", "Footlights", false))
        .picker('&', async |cx, query| {
            if query == "slow" {
                std::fs::write(cx.project().join("searching"), "")?;
                std::future::pending::<()>().await;
            }
            Ok(vec![Choice::new(format!("found-{query}"), "")])
        })
        .render_tool("shell_command", |_, used| match &used.result {
            None => "drawn while it runs".to_owned(),
            Some(result) => format!("drawn as {result:?}"),
        })
        .on_event(async |cx, event| {
            if let Event::ToolStarted { .. } = event {
                cx.card(Card::new("Step", "replaced"));
                cx.card(Card::new("Step", "**latest** words"));
            }
            Ok(())
        })
        .status(|_| "on stage")
        .command_line(
            CommandLine::new("act", "Acts").argument("text", "").option("code", ""),
            async |cx, shell| {
                let mut actor = Actor(shell.value("text").unwrap_or_default().into(), 0);
                cx.ui().full_screen("Act", &mut actor).await;
                shell.print(format!("left with {}", actor.0));
                Ok(shell.value("code").unwrap_or("0").parse()?)
            },
        )
        .command_line(CommandLine::new("doctor", "Is taken"), async |_, _| Ok(9))
        .run();
}
