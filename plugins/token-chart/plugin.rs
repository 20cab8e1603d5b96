//! A chart in the timeline of how the context grew during each turn.

use std::collections::HashMap;

use alta_plugin_api::prelude::*;
use ratatui::{
    text::Line,
    widgets::{Bar, BarChart, Widget},
};

/// The input tokens of each request.
struct Chart(Vec<u64>);

impl PluginWidget for Chart {
    fn height(&self, _width: u16) -> u16 {
        6
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let bars = self.0.iter().map(|&tokens| {
            let label = Line::styled(format!("{:.1}k", tokens as f64 / 1000.0), Theme::QUIET);
            Bar::with_label(label, tokens).text_value("")
        });
        let latest = bars.skip(self.0.len().saturating_sub((area.width / 7).into()));
        BarChart::new(latest.collect::<Vec<_>>())
            .bar_width(6)
            .bar_style(Theme::ACCENT)
            .render(area, buf);
    }
}

fn plugin() -> Plugin<HashMap<String, Vec<u64>>> {
    let turns = HashMap::<String, Vec<u64>>::new();
    Plugin::with_state("Charts the tokens of each turn.", turns).on_event(async |cx, event| {
        let session = cx.session().id().unwrap_or_default().to_owned();
        match event {
            Event::Response { usage, .. } => {
                cx.update(|all| all.entry(session).or_default().push(usage.input))
            }
            Event::RunEnded(_) => {
                let turn = cx.update(|all| all.remove(&session)).unwrap_or_default();
                if let [first, .., last] = turn[..] {
                    let said = format!("From {first} to {last} tokens in {} requests.", turn.len());
                    let each =
                        turn.iter().map(|tokens| format!("1. {tokens}\n")).collect::<String>();
                    let card = Card::new("Context by request", said).detail("Figures", each);
                    cx.card_with(card, move |_| Chart(turn.clone()));
                }
            }
            _ => {}
        }
        Ok(())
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
    fn a_turn_of_several_requests_gets_a_card() -> Result<(), String> {
        let mut kit = TestKit::new(plugin());
        for input in [1000, 2500] {
            kit.hook(&Event::Response {
                model: "m".into(),
                usage: Usage { input, ..Usage::default() },
            })?;
        }
        kit.hook(&Event::RunEnded(RunOutcome::Done))?;
        assert_eq!(kit.shown().pop().as_deref(), Some(" 1.0k   2.5k"));
        assert_eq!(kit.cards()[0].markdown, "From 1000 to 2500 tokens in 2 requests.");
        Ok(())
    }
}
