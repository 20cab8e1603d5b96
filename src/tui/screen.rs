//! The inline screen: its parts, what the engine's events do to them, and how they share the rows.

use std::{collections::BTreeMap, time::Instant};

use super::{
    aside::Aside,
    dialogs::Dialogs,
    keymap::Keymap,
    keys::Action,
    prompt::Prompt,
    shortcuts::Shortcuts,
    signals::Waker,
    status_line::StatusLine,
    surfaces::Pane,
    surround::Surround,
    terminal::{Frame, Input},
    text::{self, Panel, Row},
    theme,
    timeline::{self, Timeline},
};
use crate::protocol::{
    Entry, Event, Item, PermissionMode, Place, PluginEvent, Region, SessionView, Size, Standing,
    Surface, Tone,
};

/// From this many rows on, a blank one sets the status line apart.
const ROOMY: usize = 16;
const MOST_PICKER_ROWS: usize = 8;
const MOST_WAITING_ROWS: usize = 5;
/// More than anyone types, and less than a large paste.
const MOST_UNSENT_ROWS: usize = 100;

/// Keys go straight to the prompt and the dialogs. The other parts are its own to keep in step.
pub struct Screen {
    pub prompt: Prompt,
    pub dialogs: Dialogs,
    timeline: Timeline,
    status: StatusLine,
    surround: Surround,
    keymap: Keymap,
    shortcuts: Shortcuts,
    /// What the palette lists of the settings, by `PLUGIN.KEY`.
    settings: Vec<(String, Item)>,
}

impl Screen {
    pub fn new(size: Size, waker: Waker) -> Self {
        let mut timeline = Timeline::new(text::width(size));
        let version = text::span(concat!(" ", env!("CARGO_PKG_VERSION")), theme::QUIET);
        timeline.add_rows(vec![vec![text::span("altatui", theme::STRONG), version].into()]);
        Self {
            timeline,
            prompt: Prompt::new(waker),
            status: StatusLine::default(),
            surround: Surround::default(),
            dialogs: Dialogs::default(),
            keymap: Keymap::default(),
            shortcuts: Shortcuts::default(),
            settings: Vec::new(),
        }
    }

    /// Shows an event. Those that only steer the front end do nothing here.
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Session(view) => self.open_session(&view),
            Event::Entry(entry) => {
                if let Entry::Card(card) = &entry {
                    self.surround.settle(card);
                }
                self.timeline.add(&entry);
            }
            Event::Delta { stream, text } => self.timeline.push_delta(stream, &text),
            Event::StreamEnded => self.timeline.end_stream(),
            Event::ToolStarted(heading) => self.timeline.start_tool(heading),
            Event::ToolOutput { id, text } => self.timeline.push_tool_output(&id, &text),
            Event::RunEnded(_) => self.timeline.end_stream(),
            Event::Status(status) => {
                self.prompt.set_folder(&status.folder);
                self.status.set_status(status);
            }
            Event::Commands(commands) => {
                self.prompt.set_commands(commands);
                self.bind_shortcuts();
            }
            Event::Waiting(waiting) => self.surround.set_waiting(waiting),
            Event::RestorePrompt { text } => self.prompt.restore(&text),
            Event::PromptHistory(stored) => self.prompt.load_history(stored),
            Event::Question(asked) => {
                self.dialogs.ask(asked);
                self.dialogs.follow(&self.surround.surfaces());
            }
            Event::QuestionClosed { id } if self.dialogs.question() == Some(id) => {
                self.dialogs.close_question()
            }
            Event::Plugin(PluginEvent::StatusItems(items)) => self.status.set_items(items),
            Event::Plugin(PluginEvent::Surfaces(all)) => self.dialogs.follow(&all),
            Event::Plugin(PluginEvent::Offers(offers)) => {
                (self.prompt.triggers, self.settings) = (offers.triggers, offers.settings);
            }
            Event::Plugin(PluginEvent::Choices(search, items)) => self.prompt.offer(&search, items),
            Event::Plugin(PluginEvent::Building(build)) => self.status.set_build(build),
            Event::Plugin(
                PluginEvent::Overview(_)
                | PluginEvent::Open(_)
                | PluginEvent::Redrawn(_)
                | PluginEvent::Settings(_)
                | PluginEvent::SetDraft(_),
            )
            | Event::QuestionClosed { .. }
            | Event::Welcome
            | Event::Asking
            | Event::OpenSessions(_)
            | Event::PickSession
            | Event::Found(_)
            | Event::Preferences(_)
            | Event::MovedTo { .. }
            | Event::Closed(_)
            | Event::Fatal { .. } => {}
        }
    }

    /// When it must be drawn again, though nothing has happened. The timer rests under a question.
    pub fn deadline(&self) -> Option<Instant> {
        self.dialogs.top().map_or_else(|| self.status.deadline(), |dialog| dialog.deadline())
    }

    /// Whether neither the prompt nor a dialog has text that a key might edit.
    pub fn has_no_text(&self) -> bool {
        self.prompt.is_empty() && !self.dialogs.keeps_end_of_input()
    }

    pub fn show_help(&mut self) {
        self.timeline.add_rows(self.prompt.commands.help(
            &self.keymap,
            &self.shortcuts,
            self.timeline.width(),
        ));
    }

    pub fn open_palette(&mut self) {
        let Self { status, prompt, settings, shortcuts, dialogs, .. } = self;
        dialogs.open(Aside::palette(status.items(), &prompt.commands, settings, shortcuts));
    }

    pub fn resize(&mut self, size: Size) {
        self.timeline.set_width(text::width(size));
    }

    pub fn is_running(&self) -> bool {
        self.status.is_running()
    }

    /// Whether prompts wait for their turn.
    pub fn has_waiting(&self) -> bool {
        self.surround.has_waiting()
    }

    /// The mode to switch to.
    pub fn cycle_mode(&mut self) -> Option<PermissionMode> {
        self.status.cycle_mode()
    }

    /// Takes in the plugins' surfaces, and gives the views that are new, which it does not show.
    pub fn follow_surfaces(&mut self, all: &[Surface]) -> Vec<Pane> {
        let is_view = |pane: &Pane| matches!(pane.surface.place, Place::View { .. });
        self.surround.follow(all).into_iter().filter(is_view).collect()
    }

    /// Marks the place where another session takes over.
    pub fn mark_session(&mut self, name: &str) {
        let label = text::row(format!("── {name}"), theme::QUIET);
        self.timeline.settle();
        self.timeline.add_rows(vec![text::clip(label, self.timeline.width())]);
    }

    /// How the sessions behind this one stand.
    pub fn show_others(&mut self, standings: Vec<Standing>) {
        self.status.set_others(standings, self.keymap.key_for(Action::Sessions));
    }

    /// What the user's bindings make of it.
    pub fn translate(&self, typed: &Input) -> Input {
        match typed {
            Input::Key(key) => Input::Key(self.keymap.translate(*key)),
            paste => paste.clone(),
        }
    }

    pub fn shortcuts(&mut self) -> &mut Shortcuts {
        &mut self.shortcuts
    }

    pub fn set_keys(&mut self, keys: &BTreeMap<String, Vec<String>>) {
        let problems;
        (self.keymap, problems) = Keymap::new(keys);
        problems.iter().for_each(|problem| self.timeline.notify(Tone::Warning, problem));
        self.bind_shortcuts();
    }

    /// After the commands or the user's keys have changed.
    fn bind_shortcuts(&mut self) {
        for clash in self.shortcuts.bind(self.prompt.commands.all(), &self.keymap) {
            self.timeline.notify(Tone::Warning, &clash);
        }
    }

    /// `way_back` is a few words and a command.
    pub fn last_frame(&mut self, way_back: Option<(&str, String)>) -> Frame {
        self.timeline.settle();
        if let Some(draft) = self.prompt.take() {
            let lines = draft.lines().map(|line| text::row(line, theme::PLAIN));
            let lines = timeline::fold(lines.collect(), MOST_UNSENT_ROWS, 4);
            let rows = [text::row("Not sent:", theme::QUIET)].into_iter().chain(lines);
            self.timeline.add_rows(rows.collect());
        }
        if let Some((words, command)) = way_back {
            let spans = vec![text::span(words, theme::QUIET), text::span(command, theme::PLAIN)];
            self.timeline.add_rows(vec![spans.into()]);
        }
        Frame::Inline { finished: self.timeline.take_finished(), live: vec![Row::default()].into() }
    }

    pub fn frame(&mut self, size: Size, about_to_exit: bool) -> Frame {
        let (width, height) = (text::width(size), usize::from(size.rows));
        let controls = match self.question_panel(width, height) {
            Some(panel) => panel,
            None => self.prompt_panel(width, height, about_to_exit),
        };
        let room = height.saturating_sub(controls.rows.len());
        let mut live = Panel::from(self.timeline.live_rows(room, self.surround.panes()));
        if !self.prompt.commands.has_session() && self.dialogs.top().is_none() {
            let room = room.saturating_sub(live.rows.len());
            let [welcome] = self.surround.region_rows([Region::Welcome], width, room);
            live.stack(welcome);
        }
        live.stack(controls);
        Frame::Inline { finished: self.timeline.take_finished(), live }
    }

    fn open_session(&mut self, view: &SessionView) {
        self.timeline.session.clone_from(&view.id);
        self.timeline.settle();
        self.dialogs.close_question();
        self.surround.set_waiting(Vec::new());
        if view.omitted > 0 {
            let (key, count) = (self.keymap.key_for(Action::Transcript), view.omitted);
            self.timeline
                .notify(Tone::Info, &format!("{key} shows the earlier entries ({count})."));
        }
        view.tail.iter().for_each(|entry| self.timeline.add(entry));
    }

    fn question_panel(&mut self, width: usize, height: usize) -> Option<Panel> {
        let dialog = self.dialogs.top_mut()?;
        let shows_draft = !self.prompt.is_empty() && height > 8;
        let mut panel = dialog.panel(width, height - if shows_draft { 2 } else { 0 });
        if let Some(rows) = dialog.take_overflow() {
            self.timeline.add_rows(rows);
        }
        if shows_draft {
            panel.rows.push(Row::default());
            panel.rows.extend(self.prompt.panel("", width, 1).rows);
        }
        Some(panel)
    }

    /// The parts take their rows in order of need, the prompt first.
    fn prompt_panel(&mut self, width: usize, height: usize, about_to_exit: bool) -> Panel {
        let key = |action| self.keymap.key_for(action);
        let placeholder = match (self.surround.has_waiting(), self.status.is_running()) {
            _ if !self.prompt.is_empty() => String::new(),
            (true, _) => format!("{} takes back what waits", key(Action::Previous)),
            (false, true) => {
                let [steer, queue, stop] =
                    [Action::Submit, Action::Queue, Action::Dismiss].map(key);
                format!("{steer} steers · {queue} queues · {stop} stops")
            }
            (false, false) => "Ask anything · / commands · @ files · ! shell".into(),
        };
        let notice = about_to_exit
            .then(|| format!("Press {} again to exit", key(Action::Cancel)))
            .or_else(|| self.shortcuts.prompt());
        let prompt = self.prompt.panel(&placeholder, width, height / 2);
        let mut room = height.saturating_sub(prompt.rows.len());
        let mut footer = self.prompt.picker_rows(width, room.min(MOST_PICKER_ROWS));
        if footer.is_empty() && room > 0 {
            let notice =
                notice.map(|it| text::clip(text::span(format!("  {it}"), theme::CAUTION), width));
            footer.extend((height >= ROOMY).then(Row::default));
            footer.push(notice.unwrap_or_else(|| self.status.row(width, &self.shortcuts)));
        }
        room -= footer.len();
        let waiting = self.surround.waiting_rows(width, (room / 2).min(MOST_WAITING_ROWS));
        let regions = [Region::AbovePrompt, Region::BelowPrompt];
        let [above, below] = self.surround.region_rows(regions, width, (room - waiting.len()) / 2);

        let mut panel = Panel::from([waiting, above].concat());
        panel.stack(prompt);
        panel.stack([below, footer].concat());
        panel
    }
}
