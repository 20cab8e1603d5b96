//! The transcript: the whole of a session, to look back in, search and copy from.

mod pager;

use std::{collections::VecDeque, mem};

use termina::event::KeyCode;
use unicode_segmentation::UnicodeSegmentation;

use self::pager::{Aim, Pager};
use super::{
    clipboard,
    effect::Effect,
    field::Field,
    keys::{self, Action, Binding, Key},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
    view::{self, Flow, View},
};
use crate::protocol::{Entry, Event, Found, Lookup, Request, Size, Tone, Wanted};

#[derive(Clone, Copy)]
enum Command {
    Step { down: bool },
    Page { down: bool },
    Edge { end: bool },
    Turn { forward: bool },
    Fold,
    FoldAll,
    Search,
    Match { forward: bool },
    Copy,
    CopyCode,
    Close,
}

const KEYS: &[Binding<Command>] = {
    use Command::*;
    use KeyCode::{Down, End, Enter, Escape, Home, Left, PageDown, PageUp, Right, Up};
    &[
        Binding(Step { down: false }, &[Key::plain(Up), Key::letter('k')], ""),
        Binding(Step { down: true }, &[Key::plain(Down), Key::letter('j')], ""),
        Binding(Page { down: false }, &[Key::plain(PageUp), Key::letter('b')], ""),
        Binding(Page { down: true }, &[Key::plain(PageDown), Key::letter(' ')], ""),
        Binding(Edge { end: false }, &[Key::plain(Home), Key::letter('g')], ""),
        Binding(Edge { end: true }, &[Key::plain(End), Key::letter('G')], ""),
        Binding(Search, &[Key::letter('/')], ""),
        Binding(Match { forward: false }, &[Key::letter('n')], ""),
        Binding(Match { forward: true }, &[Key::letter('N')], ""),
        Binding(Turn { forward: false }, &[Key::letter('['), Key::plain(Left)], ""),
        Binding(Turn { forward: true }, &[Key::letter(']'), Key::plain(Right)], ""),
        Binding(Fold, &[Key::plain(Enter)], ""),
        Binding(FoldAll, &[Key::letter('a')], ""),
        Binding(Copy, &[Key::letter('y')], ""),
        Binding(CopyCode, &[Key::letter('c')], ""),
        Binding(Close, &[Key::plain(Escape), Key::letter('q')], ""),
    ]
};

const HINTS: [(&str, &str); 7] = [
    ("↑↓", "select"),
    ("←→", "turn"),
    ("/", "search"),
    ("Enter", "unfold"),
    ("y", "copy"),
    ("c", "code"),
    ("Esc", "close"),
];

pub struct Transcript {
    session: String,
    pager: Pager,
    supply: Supply,
    /// What was drawn last, which stays until the entries of a new place have come.
    body: Vec<Row>,
    query: Option<Field>,
    /// The text last searched for, in lower case.
    needle: String,
    seeking: Option<Seek>,
    /// Keys that came faster than the entries that they act on.
    backlog: VecDeque<Command>,
    /// How many of the selected entry's code blocks have been copied in a row.
    copied_blocks: usize,
    notice: Option<(Tone, String)>,
}

/// How the entries that are held stand to those that are stored.
struct Supply {
    /// How many entries may have been stored since it last asked.
    news: usize,
    asked: Option<Asked>,
}

#[derive(Clone, Copy, PartialEq)]
enum Asked {
    AroundTheSelection,
    News,
}

struct Seek {
    wanted: Wanted,
    forward: bool,
    /// Whether it may go on from the other end.
    wraps: bool,
}

impl Transcript {
    pub fn new(session: String) -> Self {
        Self {
            session,
            pager: Pager::default(),
            supply: Supply { news: 1, asked: None },
            body: Vec::new(),
            query: None,
            needle: String::new(),
            seeking: None,
            backlog: VecDeque::new(),
            copied_blocks: 0,
            notice: None,
        }
    }

    /// Acts on the keys that can be acted on, and asks for the entries that are needed next.
    fn catch_up(&mut self, effects: &mut Vec<Effect>) {
        while self.seeking.is_none()
            && self.pager.total() > 0
            && !self.pager.runs_short()
            && let Some(command) = self.backlog.pop_front()
        {
            self.perform(command, effects);
        }
        let (news, runs_short) = (self.supply.news, self.pager.runs_short());
        if self.supply.asked.is_none() && (news > 0 || runs_short) {
            let (asked, (end, count)) = match runs_short || self.pager.total() == 0 {
                true => (Asked::AroundTheSelection, self.pager.wanted()),
                false => (Asked::News, (None, news)),
            };
            self.supply = Supply { news: 0, asked: Some(asked) };
            effects.push(look_up(Lookup::Entries { session: self.session.clone(), end, count }));
        }
    }

    fn perform(&mut self, command: Command, effects: &mut Vec<Effect>) {
        let copied_blocks = mem::take(&mut self.copied_blocks);
        match command {
            Command::Step { down } => self.pager.step(down),
            Command::Page { down } => self.pager.turn_page(down),
            Command::Edge { end: false } => self.pager.jump(0, Aim::Start),
            Command::Edge { end: true } => self.pager.jump(usize::MAX, Aim::End),
            Command::Turn { forward } => self.seek_onward(Wanted::Prompt, forward, effects),
            Command::Fold => self.pager.toggle(),
            Command::FoldAll => self.pager.toggle_all(),
            Command::Search => self.query = Some(Field::new()),
            Command::Match { forward } => {
                if !self.needle.is_empty() && !self.pager.next_hit(&self.needle, forward) {
                    self.seek_onward(Wanted::Text(self.needle.clone()), forward, effects);
                }
            }
            Command::Copy => {
                self.notice = Some(clipboard::send("this entry", &self.pager.text(), effects))
            }
            Command::CopyCode => {
                let blocks = clipboard::code_blocks(&self.pager.text());
                let index = copied_blocks % blocks.len().max(1);
                let what = format!("code block {} of {}", index + 1, blocks.len());
                self.notice = Some(match blocks.get(index) {
                    Some(code) => clipboard::send(&what, code, effects),
                    None => (Tone::Info, "This entry has no code block.".into()),
                });
                self.copied_blocks = index + 1;
            }
            Command::Close => {}
        }
    }

    fn type_query(&mut self, mut query: Field, input: &Input, effects: &mut Vec<Effect>) {
        match input.action() {
            Some(Action::Dismiss | Action::Cancel) => {}
            Some(Action::Submit) => {
                self.needle = query.text().to_ascii_lowercase();
                let wanted = Wanted::Text(self.needle.clone());
                if !self.needle.is_empty() {
                    self.seek(
                        Seek { wanted, forward: false, wraps: true },
                        self.pager.index(),
                        effects,
                    );
                }
            }
            _ => {
                query.type_line(input);
                self.query = Some(query);
            }
        }
    }

    fn seek_onward(&mut self, wanted: Wanted, forward: bool, effects: &mut Vec<Effect>) {
        let seek = Seek { wraps: wanted != Wanted::Prompt, wanted, forward };
        match self.pager.index().checked_add_signed(if forward { 1 } else { -1 }) {
            Some(from) => self.seek(seek, from, effects),
            None => self.arrive(seek, None, effects),
        }
    }

    fn seek(&mut self, seek: Seek, from: usize, effects: &mut Vec<Effect>) {
        if self.seeking.is_none() {
            let (session, wanted) = (self.session.clone(), seek.wanted.clone());
            effects.push(look_up(Lookup::Nearest { session, from, forward: seek.forward, wanted }));
            self.seeking = Some(seek);
        }
    }

    fn arrive(&mut self, seek: Seek, found: Option<usize>, effects: &mut Vec<Effect>) {
        match (found, &seek.wanted) {
            (Some(index), Wanted::Prompt) => self.pager.jump(index, Aim::Start),
            (Some(index), Wanted::Text(text)) => {
                self.pager.jump(index, Aim::Match { text: text.clone(), first: seek.forward });
                self.notice =
                    Some((Tone::Info, "n goes to the match before, N to the one after.".into()));
            }
            (None, _) if seek.wraps => {
                let other_end = if seek.forward { 0 } else { self.pager.total() };
                self.seek(Seek { wraps: false, ..seek }, other_end, effects);
            }
            (None, Wanted::Prompt) => self.perform(Command::Edge { end: seek.forward }, effects),
            (None, Wanted::Text(text)) => {
                self.notice = Some((Tone::Warning, format!("Nothing has “{text}” in it.")))
            }
        }
    }

    fn footer(&mut self, width: usize) -> Panel {
        match (&mut self.query, &self.notice) {
            (Some(query), _) => query.panel(
                Margin::hanging("/ ", theme::SELECTED),
                "search back from here",
                width,
                1,
            ),
            (None, Some((tone, text))) => super::timeline::notice_rows(*tone, text, width).into(),
            (None, None) => view::hints(HINTS, width).into(),
        }
    }
}

impl View for Transcript {
    fn event(&mut self, event: &Event, effects: &mut Vec<Effect>) {
        match event {
            Event::Session(view) => *self = Self::new(view.id.clone()),
            Event::Found(Found::Entries { session, start, total, entries })
                if *session == self.session =>
            {
                match self.supply.asked.take() {
                    Some(Asked::News) => self.pager.append(*start, *total, entries),
                    _ => self.pager.hold(*start, *total, entries.clone()),
                }
            }
            Event::Found(Found::Result { index, text }) => {
                self.pager.hold_result(*index, text.clone())
            }
            Event::Found(Found::Nearest(found)) => {
                self.seeking.take().into_iter().for_each(|seek| self.arrive(seek, *found, effects))
            }
            Event::Entry(Entry::Notice { tone: Tone::Error, text }) => {
                (self.notice, self.seeking) = (Some((Tone::Error, text.clone())), None);
                self.supply.news += 1;
            }
            Event::Entry(_) | Event::StreamEnded => self.supply.news += 1,
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow {
        self.notice = None;
        if let Some(query) = self.query.take() {
            self.type_query(query, input, effects);
        } else if let Input::Key(key) = input {
            match (keys::lookup(KEYS, *key), input.action()) {
                (Some(Command::Close), _) | (_, Some(Action::Cancel)) => return Flow::Close,
                (Some(Command::Search), _) => self.perform(Command::Search, effects),
                (Some(command), _) => self.backlog.push_back(command),
                _ => {}
            }
        }
        self.catch_up(effects);
        Flow::Stay
    }

    fn panel(&mut self, size: Size, effects: &mut Vec<Effect>) -> Panel {
        let (width, height) = (text::width(size), usize::from(size.rows));
        self.catch_up(effects);
        let (footer, total) = (self.footer(width), self.pager.total());
        let place = match total {
            0 if self.supply.asked.is_some() => String::new(),
            0 => "nothing yet".into(),
            _ => format!("{} of {total}", self.pager.index() + 1),
        };
        let header = view::header("Transcript", &place, size);
        let room = height.saturating_sub(header.len() + footer.rows.len()).max(1);
        if let Some(rows) = self.pager.rows(width, room) {
            self.body = rows.into_iter().map(|row| highlighted(row, &self.needle)).collect();
        }
        let fetch = |index| look_up(Lookup::Result { session: self.session.clone(), index });
        effects.extend(self.pager.take_results_to_fetch().into_iter().map(fetch));
        self.body.resize(room, Row::default());
        let mut panel = Panel::from([header, self.body.clone()].concat());
        panel.stack(footer);
        panel
    }

    fn key(&self) -> Option<Action> {
        Some(Action::Transcript)
    }
}

fn look_up(lookup: Lookup) -> Effect {
    Effect::Send(Request::Lookup(lookup))
}

fn highlighted(row: Row, needle: &str) -> Row {
    let line = row.to_string().to_ascii_lowercase();
    if needle.is_empty() || !line.contains(needle) {
        return row;
    }
    let hits: Vec<_> = line.match_indices(needle).map(|(at, _)| at..at + needle.len()).collect();
    let (mut spans, mut offset) = (Vec::new(), 0);
    for span in &row.spans {
        for grapheme in span.content.graphemes(true) {
            let is_hit = hits.iter().any(|hit| hit.contains(&offset));
            text::append(&mut spans, grapheme, if is_hit { theme::MATCH } else { span.style });
            offset += grapheme.len();
        }
    }
    spans.into()
}
