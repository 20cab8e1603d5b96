//! What stands around the prompt: the plugins' widgets, and the prompts that wait their turn.

use super::{
    text::{self, Row},
    theme,
};
use crate::protocol::{PlacedFrame, Region, WaitingPrompt};

#[derive(Default)]
pub struct Surround {
    widgets: Vec<PlacedFrame>,
    waiting: Vec<WaitingPrompt>,
}

impl Surround {
    pub fn set_widgets(&mut self, widgets: Vec<PlacedFrame>) {
        self.widgets = widgets;
    }

    pub fn set_waiting(&mut self, waiting: Vec<WaitingPrompt>) {
        self.waiting = waiting;
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn waiting_rows(&self, width: usize, height: usize) -> Vec<Row> {
        let rows = self.waiting.iter().map(|prompt| {
            let when = if prompt.steers { "↳ next step: " } else { "↳ afterwards: " };
            text::clip(
                vec![text::span(when, theme::QUIET), text::span(&prompt.text, theme::PLAIN)],
                width,
            )
        });
        text::last(rows.collect(), height)
    }

    /// The rows above and below the prompt, `height` in all. The tallest widgets give way first.
    pub fn widget_rows(&self, height: usize) -> (Vec<Row>, Vec<Row>) {
        let total =
            |cap: usize| self.widgets.iter().map(|it| it.frame.rows.len().min(cap)).sum::<usize>();
        let cap = (1..=height).rev().find(|&cap| total(cap) <= height).unwrap_or(1);
        let (mut above, mut below) = (Vec::new(), Vec::new());
        let rows = self
            .widgets
            .iter()
            .flat_map(|it| it.frame.rows.iter().take(cap).map(|runs| (it.region, runs)));
        for (region, runs) in rows.take(height) {
            let row = runs.iter().map(|run| text::span(&run.text, run.style)).collect();
            if region == Region::AbovePrompt { above.push(row) } else { below.push(row) }
        }
        (above, below)
    }
}
