//! A stretch of a timeline of any length, and where in it the screen is.
//!
//! The place is the selected entry and the row that it begins on, so nothing is ever laid out but
//! the entries that show.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    rc::Rc,
};

use crate::{
    protocol::{Entry, ToolBody, ToolCard},
    tui::{
        text::{self, Row},
        theme,
        timeline::{self, Detail},
    },
};

/// How many entries are held, and how near to their edge the selection may come.
const HELD: usize = 180;
const MARGIN: usize = 60;

/// Which part of the selected entry to show, once it is there.
pub enum Aim {
    Start,
    End,
    /// The first or last row that has this text, which is in lower case.
    Match {
        text: String,
        first: bool,
    },
}

#[derive(Default)]
pub struct Pager {
    /// The index of the first entry held, of `total`.
    start: usize,
    total: usize,
    entries: Vec<Entry>,
    laid_out: HashMap<usize, Rc<[Row]>>,
    /// What the tools returned whose cards have no body, once it has been wanted.
    results: HashMap<usize, String>,
    results_to_fetch: Vec<usize>,
    all_unfolded: bool,
    /// The entries that are folded otherwise than the rest.
    exceptions: HashSet<usize>,
    width: usize,
    height: isize,
    selected: usize,
    y: isize,
    aim: Option<Aim>,
    /// The row of the selected entry that a search last led to.
    hit: Option<usize>,
}

impl Pager {
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn index(&self) -> usize {
        self.selected
    }

    pub fn text(&self) -> String {
        self.entry(self.selected).map(|entry| entry.text().into_owned()).unwrap_or_default()
    }

    pub fn take_results_to_fetch(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.results_to_fetch)
    }

    pub fn hold_result(&mut self, index: usize, text: String) {
        self.results.insert(index, text);
        self.laid_out.remove(&index);
    }

    /// Takes in entries. While the timeline's end is in sight, the selection follows it as it grows.
    pub fn hold(&mut self, start: usize, total: usize, entries: Vec<Entry>) {
        let follows = total > self.total && self.shows_the_end();
        (self.start, self.total, self.entries) = (start, total, entries);
        let held = start..start + self.entries.len();
        self.laid_out.retain(|index, _| held.contains(index));
        self.results.retain(|index, _| held.contains(index));
        if follows {
            self.jump(usize::MAX, Aim::End);
        }
    }

    /// Takes in the timeline's last entries, as far as they join those that are held.
    pub fn append(&mut self, start: usize, total: usize, last: &[Entry]) {
        let mut entries = std::mem::take(&mut self.entries);
        let known = (self.start + entries.len()).checked_sub(start);
        entries.extend_from_slice(known.and_then(|it| last.get(it..)).unwrap_or_default());
        let passed = self.selected.saturating_sub(self.start + HELD).min(entries.len());
        entries.drain(..passed);
        entries.truncate(2 * HELD);
        self.hold(self.start + passed, total, entries);
    }

    /// Whether the selection is close to entries that are not held.
    pub fn runs_short(&self) -> bool {
        self.selected.saturating_sub(MARGIN) < self.start
            || (self.selected + MARGIN).min(self.total) > self.start + self.entries.len()
    }

    /// The end and the number of the entries to hold. No end means the timeline's own.
    pub fn wanted(&self) -> (Option<usize>, usize) {
        (Some(self.selected + HELD / 2).filter(|&end| end < self.total), HELD)
    }

    pub fn jump(&mut self, index: usize, aim: Aim) {
        self.select(index.min(self.total.saturating_sub(1)));
        if matches!(aim, Aim::Match { .. }) && self.detail(self.selected) == Detail::Folded {
            self.toggle();
        }
        self.aim = Some(aim);
    }

    pub fn toggle(&mut self) {
        if !self.exceptions.remove(&self.selected) {
            self.exceptions.insert(self.selected);
        }
        self.laid_out.remove(&self.selected);
        (self.y, self.hit) = (self.y.max(0), None);
    }

    pub fn toggle_all(&mut self) {
        self.all_unfolded = !self.all_unfolded;
        self.exceptions.clear();
        self.laid_out.clear();
        (self.y, self.hit) = (self.y.max(0), None);
    }

    /// Selects the neighbouring entry, or first shows more of this one.
    pub fn step(&mut self, down: bool) {
        let (half, Some(own)) = ((self.height / 2).max(1), self.height_of(self.selected)) else {
            return;
        };
        if down && self.y + own - 1 > self.height {
            self.y = (self.y - half).max(self.height - own);
        } else if !down && self.y < 0 {
            self.y = (self.y + half).min(0);
        } else if let Some(rows) = self.shift(down) {
            let (lowest, highest) = ((self.height - rows).max(half), (half - rows).min(0));
            self.y = if down { self.y.min(lowest) } else { self.y.max(highest) };
        }
    }

    pub fn turn_page(&mut self, down: bool) {
        let stride = (self.height - 2).max(1);
        self.y += if down { -stride } else { stride };
        self.fill_screen();
        while self.y < 0
            && self.height_of(self.selected).is_some_and(|rows| self.y + rows <= 1)
            && self.shift(true).is_some()
        {}
        while self.y >= self.height && self.shift(false).is_some() {}
    }

    /// Goes to the next row of the selected entry that has the text, if a search has led into it.
    pub fn next_hit(&mut self, text: &str, forward: bool) -> bool {
        let Some(last) = self.hit else { return false };
        let mut hits = self.hits(text).into_iter();
        let next =
            if forward { hits.find(|&row| row > last) } else { hits.rfind(|&row| row < last) };
        next.inspect(|&row| self.show_hit(row)).is_some()
    }

    /// The rows on screen; none while the selected entry is on its way.
    pub fn rows(&mut self, width: usize, height: usize) -> Option<Vec<Row>> {
        if self.width != width {
            self.laid_out.clear();
            self.hit = None;
        }
        (self.width, self.height) = (width, height.cast_signed());
        let own = self.height_of(self.selected)?;
        match self.aim.take() {
            None => self.y = self.y.max(1 - own).min(self.height - 1),
            Some(Aim::Start) => self.y = 0,
            Some(Aim::End) => self.y = self.height - own,
            Some(Aim::Match { text, first }) => {
                let hits = self.hits(&text);
                self.show_hit(*if first { hits.first() } else { hits.last() }.unwrap_or(&0));
            }
        }
        self.fill_screen();
        let (mut index, mut y) = (self.selected, self.y);
        while y > 0 {
            index -= 1;
            y -= self.height_of(index)?;
        }
        let mut rows = Vec::new();
        while let Some(block) = self.layout(index).filter(|_| y < self.height) {
            let shown = block.iter().enumerate().skip(y.min(0).unsigned_abs());
            rows.extend(shown.take(height - rows.len()).map(|(number, row)| {
                let marked = index == self.selected && number + 1 < block.len();
                let gutter =
                    if marked { text::span("▎", theme::ACCENT) } else { text::padding(1) };
                [&[gutter, text::padding(1)], &row.spans[..]].concat().into()
            }));
            (index, y) = (index + 1, y + block.len().cast_signed());
        }
        Some(rows)
    }

    fn shows_the_end(&self) -> bool {
        // The blank row under the entry need not show.
        let overhangs = |rows: &Rc<[Row]>| self.y + rows.len().cast_signed() - 1 > self.height;
        let is_reading =
            self.aim.is_none() && self.laid_out.get(&self.selected).is_some_and(overhangs);
        self.selected + 1 >= self.total && !is_reading
    }

    fn select(&mut self, index: usize) {
        (self.selected, self.hit) = (index, None);
    }

    /// Selects a neighbour where it stands, and gives its height.
    fn shift(&mut self, down: bool) -> Option<isize> {
        let index = if down { self.selected + 1 } else { self.selected.checked_sub(1)? };
        let (own, other) = (self.height_of(self.selected)?, self.height_of(index)?);
        self.y += if down { own } else { -other };
        self.select(index);
        Some(other)
    }

    /// Closes a gap under the last entry, and then one above the first.
    fn fill_screen(&mut self) {
        let below = self.extent(self.selected.., self.height - self.y);
        self.y = self.y.max(self.height - below);
        self.y = self.y.min(self.extent((0..self.selected).rev(), self.y));
    }

    /// The height of these entries, counted only until it is `enough`.
    fn extent(&mut self, mut indexes: impl Iterator<Item = usize>, enough: isize) -> isize {
        let mut sum = 0;
        while sum < enough
            && let Some(rows) = indexes.next().and_then(|index| self.height_of(index))
        {
            sum += rows;
        }
        sum
    }

    fn hits(&mut self, text: &str) -> Vec<usize> {
        let rows = self.layout(self.selected).unwrap_or_default();
        (0..rows.len())
            .filter(|&it| rows[it].to_string().to_ascii_lowercase().contains(text))
            .collect()
    }

    fn show_hit(&mut self, row: usize) {
        (self.hit, self.y) = (Some(row), self.height / 3 - row.cast_signed());
    }

    fn detail(&self, index: usize) -> Detail {
        if self.all_unfolded == self.exceptions.contains(&index) {
            Detail::Folded
        } else {
            Detail::Whole
        }
    }

    fn height_of(&mut self, index: usize) -> Option<isize> {
        Some(self.layout(index)?.len().cast_signed())
    }

    fn entry(&self, index: usize) -> Option<Cow<'_, Entry>> {
        Some(match (self.entries.get(index.checked_sub(self.start)?)?, self.results.get(&index)) {
            (Entry::Tool(card), Some(result)) if self.detail(index) == Detail::Whole => {
                Cow::Owned(Entry::Tool(ToolCard {
                    body: ToolBody::Output(result.clone()),
                    ..card.clone()
                }))
            }
            (entry, _) => Cow::Borrowed(entry),
        })
    }

    /// An entry's rows and a blank one, if it is held.
    fn layout(&mut self, index: usize) -> Option<Rc<[Row]>> {
        if let Some(rows) = self.laid_out.get(&index) {
            return Some(rows.clone());
        }
        let (entry, width) = (self.entry(index)?, self.width.saturating_sub(2));
        let mut rows =
            text::split_all(&timeline::entry_rows(&entry, self.detail(index), width), width);
        match (&*entry, self.detail(index)) {
            (Entry::Reasoning { .. }, Detail::Folded) => rows = timeline::fold(rows, 2, 0),
            (Entry::Tool(card), Detail::Whole) if *card.body.plain() == ToolBody::None => {
                self.results_to_fetch.push(index)
            }
            _ => {}
        }
        rows.push(Row::default());
        Some(self.laid_out.entry(index).or_insert(rows.into()).clone())
    }
}
