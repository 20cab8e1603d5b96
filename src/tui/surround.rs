//! What stands around the prompt: the plugins' surfaces, and the prompts that wait their turn.

use super::{
    surfaces::Pane,
    text::{self, Row},
    theme,
};
use crate::protocol::{Place, PluginCard, Region, Surface, WaitingPrompt};

#[derive(Default)]
pub struct Surround {
    panes: Vec<Pane>,
    waiting: Vec<WaitingPrompt>,
}

impl Surround {
    /// Gives the panes that are new.
    pub fn follow(&mut self, all: &[Surface]) -> Vec<Pane> {
        let (mut old, mut opened) = (std::mem::take(&mut self.panes), Vec::new());
        for surface in all {
            let kept = old.extract_if(.., |pane| pane.id() == surface.id).next();
            let mut pane =
                kept.unwrap_or_else(|| opened.push_mut(Pane::new(surface.clone())).clone());
            pane.follow(all);
            self.panes.push(pane);
        }
        opened
    }

    pub fn surfaces(&self) -> Vec<Surface> {
        self.panes.iter().map(|pane| pane.surface.clone()).collect()
    }

    /// Drops the live form of a card that is final, so that no frame shows both.
    pub fn settle(&mut self, done: &PluginCard) {
        self.panes.retain(|Pane { surface, .. }| {
            surface.plugin != done.plugin
                || !matches!(&surface.place, Place::Card(_, card) if *card == done.card)
        });
    }

    pub fn panes(&mut self) -> &mut [Pane] {
        &mut self.panes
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
                vec![
                    text::span(when, theme::QUIET),
                    text::span(text::start(&prompt.text), theme::PLAIN),
                ],
                width,
            )
        });
        text::last(rows.collect(), height)
    }

    /// The rows of each of `regions`, `height` in all. The tallest widgets give way first.
    pub fn region_rows<const N: usize>(
        &mut self,
        regions: [Region; N],
        width: usize,
        height: usize,
    ) -> [Vec<Row>; N] {
        let drawn = self.panes.iter_mut().filter_map(|pane| {
            let region = regions.iter().position(|it| pane.surface.place == Place::Region(*it))?;
            let mut rows = pane.panel(width, height).rows;
            // Cards stand apart, as in the timeline.
            rows.extend(
                (regions[region] == Region::Welcome && !rows.is_empty()).then(Row::default),
            );
            Some((region, rows))
        });
        let drawn: Vec<_> = drawn.collect();
        let total = |cap: usize| drawn.iter().map(|(_, rows)| rows.len().min(cap)).sum::<usize>();
        let cap = (1..=height).rev().find(|&cap| total(cap) <= height).unwrap_or(1);
        let (mut shared, mut left) = ([const { Vec::new() }; N], height);
        for (region, mut rows) in drawn {
            rows.truncate(cap.min(left));
            left -= rows.len();
            shared[region].extend(rows);
        }
        shared
    }
}
