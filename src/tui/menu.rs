//! A list with one selected item, as pickers, dialogs and views show it.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::{
    keys::Action,
    terminal::Input,
    text::{self, Row},
    theme,
};
use crate::protocol::Item;

/// For a key that comes before the list has been drawn.
const USUAL_PAGE: usize = 10;

#[derive(Default)]
pub struct Menu {
    items: Vec<Item>,
    selected: usize,
    top: usize,
    /// How many items it last had room for.
    page: Option<usize>,
}

impl Menu {
    pub fn new(items: impl IntoIterator<Item = Item>, selected: usize) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        Self { selected: selected.min(items.len().saturating_sub(1)), items, top: 0, page: None }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn selected(&self) -> Option<(usize, &Item)> {
        Some((self.selected, self.items.get(self.selected)?))
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index;
    }

    /// Tells whether the key is one that moves the selection. A step wraps around; a page does not.
    pub fn steer(&mut self, input: &Input) -> bool {
        let (count, page) = (self.items.len().max(1), self.page.unwrap_or(USUAL_PAGE));
        self.selected = match (input.action(), input.page()) {
            (Some(Action::Previous | Action::Palette), _) => (self.selected + count - 1) % count,
            (Some(Action::Next), _) => (self.selected + 1) % count,
            (_, Some(true)) => (self.selected + page).min(count - 1),
            (_, Some(false)) => self.selected.saturating_sub(page),
            _ => return false,
        };
        true
    }

    pub fn rows(&mut self, width: usize, height: usize) -> Vec<Row> {
        self.page = Some(height.max(1));
        self.top = self.top.max((self.selected + 1).saturating_sub(height)).min(self.selected);
        let labels = self.items.iter().filter(|item| !item.detail.is_empty());
        let column = labels.map(|item| item.label.width()).max().unwrap_or(0).min(width * 2 / 3);
        let visible = self.items.iter().enumerate().skip(self.top).take(height);
        let rows = visible.map(|(index, Item { label, detail })| {
            let (mark, style) = mark(index == self.selected);
            let gap = text::padding(column.saturating_sub(label.width()) + 2);
            let mut spans = vec![text::span(format!("{mark}{label}"), style)];
            if !detail.is_empty() {
                spans.extend([gap, text::span(detail, theme::QUIET)]);
            }
            text::clip(spans, width)
        });
        rows.collect()
    }
}

/// What stands before an item, and the item's style.
pub fn mark(selected: bool) -> (&'static str, Style) {
    if selected { ("▸ ", theme::SELECTED) } else { ("  ", theme::PLAIN) }
}

pub fn item(label: impl Into<String>, detail: impl Into<String>) -> Item {
    Item { label: label.into(), detail: detail.into() }
}
