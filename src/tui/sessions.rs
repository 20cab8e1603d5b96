//! The project's sessions: a list to search, and the end of the selected one.

use super::{
    effect::Effect,
    field::Field,
    keys::Action,
    menu::{self, Menu},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
    timeline::Timeline,
    view::{self, Flow, View},
};
use crate::protocol::{Entry, Event, Found, ListedSession, Lookup, Request, Size, Standing};

const PREVIEWED: usize = 10;
const HINTS: [(&str, &str); 3] = [("Enter", "open"), ("↑↓", "select"), ("Esc", "close")];

pub struct SessionsView {
    shown: String,
    query: Field,
    /// None until the engine has answered.
    listed: Option<Vec<ListedSession>>,
    menu: Menu,
    /// The query that the list is for, or is being made for.
    searched: Option<String>,
    searching: bool,
    enter: Enter,
    preview: Preview,
}

#[derive(PartialEq)]
enum Enter {
    NotPressed,
    /// It came before the list that it was meant for.
    Early,
    Served,
}

#[derive(Default)]
struct Preview {
    session: String,
    entries: Vec<Entry>,
    /// The width that they were last laid out for, and the result.
    laid_out: Option<(usize, Vec<Row>)>,
}

impl SessionsView {
    /// `shown` is the session that it covers.
    pub fn new(shown: String) -> Self {
        Self {
            shown,
            query: Field::new(),
            listed: None,
            menu: Menu::default(),
            searched: None,
            searching: false,
            enter: Enter::NotPressed,
            preview: Preview::default(),
        }
    }

    fn selected(&self) -> Option<&ListedSession> {
        self.listed.as_ref()?.get(self.menu.selected()?.0)
    }

    fn is_current(&self) -> bool {
        !self.searching && self.searched == Some(self.query.text())
    }

    fn list(&mut self, sessions: &[ListedSession]) {
        let moved = self.selected().filter(|_| self.menu.selected().is_some_and(|it| it.0 > 0));
        let kept = moved.and_then(|old| sessions.iter().position(|it| it.id == old.id));
        let other = sessions.iter().position(|it| it.id != self.shown);
        let items = sessions.iter().map(|it| {
            let state = match it.standing {
                _ if it.id == self.shown => "this one · ".into(),
                Some(Standing::Waiting) => "needs an answer · ".into(),
                Some(standing) => format!("{standing} · "),
                None => String::new(),
            };
            menu::item(&it.title, state + &it.age)
        });
        self.menu = Menu::new(items, kept.or(other).unwrap_or(0));
        (self.listed, self.searching) = (Some(sessions.to_vec()), false);
    }

    fn open(&self, effects: &mut Vec<Effect>) -> Flow {
        match self.selected() {
            Some(session) if session.id == self.shown => return Flow::Close,
            Some(session) => effects.push(Effect::Send(Request::Command {
                name: "resume".into(),
                args: session.id.clone(),
            })),
            None => return Flow::Stay,
        }
        Flow::Close
    }

    fn ask_for_what_is_missing(&mut self, effects: &mut Vec<Effect>) {
        let mut look_up = |lookup| effects.push(Effect::Send(Request::Lookup(lookup)));
        if !self.searching && !self.is_current() {
            (self.searched, self.searching) = (Some(self.query.text()), true);
            look_up(Lookup::Sessions { query: self.query.text() });
        }
        let session = self.selected().map(|it| it.id.clone()).unwrap_or_default();
        if self.preview.session != session {
            self.preview.session.clone_from(&session);
            look_up(Lookup::Entries { session, end: None, count: PREVIEWED });
        }
    }
}

impl Preview {
    fn rows(&mut self, width: usize, height: usize) -> Vec<Row> {
        self.laid_out.take_if(|(old, _)| *old != width);
        let (_, rows) = self.laid_out.get_or_insert_with(|| {
            let mut timeline = Timeline::new(width.saturating_sub(4));
            self.entries.iter().for_each(|entry| timeline.add(entry));
            (width, text::split_all(&timeline.take_finished(), timeline.width()))
        });
        let barred =
            |row: &Row| [&[text::span("  │ ", theme::QUIET)], &row.spans[..]].concat().into();
        rows[rows.len().saturating_sub(height)..].iter().map(barred).collect()
    }
}

impl View for SessionsView {
    fn event(&mut self, event: &Event, effects: &mut Vec<Effect>) {
        match event {
            Event::Found(Found::Sessions(sessions)) => {
                self.list(sessions);
                if self.is_current() && self.enter == Enter::Early {
                    let opened = self.open(effects) == Flow::Close;
                    self.enter = if opened { Enter::Served } else { Enter::NotPressed };
                }
            }
            Event::Found(Found::Entries { session, entries, .. })
                if *session == self.preview.session =>
            {
                (self.preview.entries, self.preview.laid_out) = (entries.clone(), None);
            }
            Event::OpenSessions(_) => self.searched = None,
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow {
        match input.action() {
            Some(Action::Dismiss | Action::Cancel) => return Flow::Close,
            Some(Action::Submit) if self.is_current() => return self.open(effects),
            Some(Action::Submit) => self.enter = Enter::Early,
            _ if self.menu.steer(input) => {}
            _ if self.query.type_line(input) => self.menu.select(0),
            _ => {}
        }
        Flow::Stay
    }

    fn panel(&mut self, size: Size, effects: &mut Vec<Effect>) -> Panel {
        self.ask_for_what_is_missing(effects);
        let (width, height) = (text::width(size), usize::from(size.rows));
        let count = self.listed.as_ref().map(|it| it.len().to_string()).unwrap_or_default();
        let mut panel = Panel::from(view::header("Sessions", &count, size));
        let margin = Margin::hanging("› ", theme::QUIET);
        panel.stack(self.query.panel(margin, "search titles and prompts", width, 1));
        let footer = view::hints(HINTS, width);
        let room = height.saturating_sub(panel.rows.len() + footer.len());
        let mut rows = self.menu.rows(width, (room * 2 / 5).max(1));
        if self.listed.as_ref().is_some_and(Vec::is_empty) {
            rows.push(text::row("  no session", theme::QUIET));
        }
        rows.push(Row::default());
        rows.extend(self.preview.rows(width, room.saturating_sub(rows.len() + 1)));
        rows.resize(room, Row::default());
        panel.stack([rows, footer].concat());
        panel
    }

    fn is_done(&self) -> bool {
        self.enter == Enter::Served
    }

    fn key(&self) -> Option<Action> {
        Some(Action::Sessions)
    }
}
