//! A list that the user narrows by typing.

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};

use super::Outcome;
use crate::{
    protocol::{Answer, Item},
    tui::{
        field::Field,
        keys::Action,
        menu::Menu,
        terminal::Input,
        text::{self, Margin, Panel},
        theme,
    },
};

const MOST_ROWS: usize = 10;

pub struct Select {
    items: Vec<Item>,
    filter: Field,
    /// The index in `items` of each item of the menu.
    matching: Vec<usize>,
    menu: Menu,
}

impl Select {
    pub fn new(items: Vec<Item>, selected: usize) -> Self {
        let (matching, menu) = ((0..items.len()).collect(), Menu::new(items.clone(), selected));
        Self { items, filter: Field::new(), matching, menu }
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        if input.action() == Some(Action::Submit) {
            let chosen = self.menu.selected().and_then(|(index, _)| self.matching.get(index));
            return chosen.map_or(Outcome::Open, |&index| Outcome::Answered(Answer::Chosen(index)));
        }
        if !self.menu.steer(input) && self.filter.type_line(input) {
            self.narrow();
        }
        Outcome::Open
    }

    pub fn panel(&mut self, width: usize, height: usize) -> Panel {
        let mut panel =
            self.filter.panel(Margin::hanging("› ", theme::QUIET), "type to filter", width, 1);
        panel.stack(self.menu.rows(width, height.saturating_sub(1).clamp(1, MOST_ROWS)));
        if self.matching.is_empty() {
            panel.rows.push(text::row("  nothing matches", theme::QUIET));
        }
        panel
    }

    pub fn hint(&self) -> String {
        let place = self.menu.selected().map_or(0, |(index, _)| index + 1);
        format!("Enter chooses · Esc cancels · {place} of {}", self.menu.len())
    }

    /// Items whose label matches come first, best first, and then those whose detail does.
    fn narrow(&mut self) {
        let pattern = |kind| {
            Pattern::new(&self.filter.text(), CaseMatching::Ignore, Normalization::Smart, kind)
        };
        let (fuzzy, exact) = (pattern(AtomKind::Fuzzy), pattern(AtomKind::Substring));
        let (mut matcher, mut scratch) = (Matcher::new(Config::DEFAULT), Vec::new());
        let mut score = |pattern: &Pattern, text: &str| {
            pattern.score(Utf32Str::new(text, &mut scratch), &mut matcher)
        };
        let mut scored: Vec<_> = (self.items.iter().enumerate())
            .filter_map(|(index, item)| {
                let score = score(&fuzzy, &item.label)
                    .or_else(|| score(&exact, &item.detail).and(Some(0)))?;
                Some((std::cmp::Reverse(score), index))
            })
            .collect();
        scored.sort_unstable();
        self.matching = scored.into_iter().map(|(_, index)| index).collect();
        self.menu = Menu::new(self.matching.iter().map(|&index| self.items[index].clone()), 0);
    }
}
