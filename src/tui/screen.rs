//! The inline screen: its parts, what the engine's events do to them, and how they share the rows.

use std::time::Instant;

use super::{
    dialog::Dialog,
    prompt::Prompt,
    signals::Waker,
    status_line::StatusLine,
    surround::Surround,
    terminal::Frame,
    text::{self, Panel, Row},
    theme,
    timeline::Timeline,
};
use crate::protocol::{Event, PluginEvent, QuestionId, SessionView, Size, Tone};

/// From this many rows on, a blank one sets the status line apart.
const ROOMY: usize = 16;
const MOST_PICKER_ROWS: usize = 8;
const MOST_WAITING_ROWS: usize = 5;

pub struct Screen {
    pub timeline: Timeline,
    pub prompt: Prompt,
    pub status: StatusLine,
    pub surround: Surround,
    pub question: Option<(QuestionId, Dialog)>,
}

/// The width of text. The last column stays free, since terminals treat it in different ways.
pub fn text_width(size: Size) -> usize {
    usize::from(size.columns).saturating_sub(1)
}

impl Screen {
    pub fn new(size: Size, waker: Waker) -> Self {
        let mut timeline = Timeline::new(text_width(size));
        let version = text::span(concat!(" ", env!("CARGO_PKG_VERSION")), theme::QUIET);
        timeline.add_rows(vec![vec![text::span("altatui", theme::STRONG), version].into()]);
        Self {
            timeline,
            prompt: Prompt::new(waker),
            status: StatusLine::default(),
            surround: Surround::default(),
            question: None,
        }
    }

    /// Shows an event. Those that only steer the front end do nothing here.
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Session(view) => self.open_session(&view),
            Event::Entry(entry) => self.timeline.add(&entry),
            Event::Delta { stream, text } => self.timeline.push_delta(stream, &text),
            Event::StreamEnded => self.timeline.end_stream(),
            Event::ToolStarted(heading) => self.timeline.start_tool(heading),
            Event::ToolOutput { id, text } => self.timeline.push_tool_output(&id, &text),
            Event::RunEnded(_) => self.timeline.end_stream(),
            Event::Status(status) => {
                self.prompt.set_folder(&status.folder);
                self.status.set_status(status);
            }
            Event::Commands(commands) => self.prompt.set_commands(commands),
            Event::Waiting(waiting) => self.surround.set_waiting(waiting),
            Event::RestorePrompt { text } => self.prompt.restore(&text),
            Event::PromptHistory(stored) => self.prompt.load_history(stored),
            Event::Question(asked) => {
                self.question =
                    Some((asked.id, Dialog::new(asked.title, asked.plugin, asked.form)));
            }
            Event::QuestionClosed { id } => _ = self.question.take_if(|(open, _)| *open == id),
            Event::Plugin(PluginEvent::StatusItems(items)) => self.status.set_items(items),
            Event::Plugin(PluginEvent::Widgets(widgets)) => self.surround.set_widgets(widgets),
            Event::Plugin(PluginEvent::Building(build)) => self.status.set_build(build),
            Event::Plugin(PluginEvent::Overview(_) | PluginEvent::Open(_))
            | Event::Asking
            | Event::OpenSessions(_)
            | Event::MovedTo { .. }
            | Event::Fatal { .. } => {}
        }
    }

    /// When it must be drawn again, though nothing has happened. The timer rests under a question.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.question {
            Some((_, dialog)) => dialog.deadline(),
            None => self.status.deadline(),
        }
    }

    /// `notice` stands in for the status line.
    pub fn frame(&mut self, size: Size, notice: Option<&str>) -> Frame {
        let (width, height) = (text_width(size), usize::from(size.rows));
        let controls = match self.question_panel(width, height) {
            Some(panel) => panel,
            None => self.prompt_panel(width, height, notice),
        };
        let room = height.saturating_sub(controls.rows.len());
        let mut live = Panel::from(self.timeline.live_rows(room));
        live.stack(controls);
        Frame::Inline { finished: self.timeline.take_finished(), live }
    }

    fn open_session(&mut self, view: &SessionView) {
        self.timeline.settle();
        self.question = None;
        self.surround.set_waiting(Vec::new());
        if view.omitted > 0 {
            self.timeline
                .notify(Tone::Info, &format!("Earlier entries not shown: {}", view.omitted));
        }
        view.tail.iter().for_each(|entry| self.timeline.add(entry));
    }

    fn question_panel(&mut self, width: usize, height: usize) -> Option<Panel> {
        let (_, dialog) = self.question.as_mut()?;
        let shows_draft = !self.prompt.is_empty() && height > 8;
        let (mut panel, overflow) = dialog.panel(width, height - if shows_draft { 2 } else { 0 });
        if let Some(rows) = overflow {
            self.timeline.add_rows(rows);
        }
        if shows_draft {
            panel.rows.push(Row::default());
            panel.rows.extend(self.prompt.panel("", width, 1).rows);
        }
        Some(panel)
    }

    /// The parts take their rows in order of need, the prompt first.
    fn prompt_panel(&mut self, width: usize, height: usize, notice: Option<&str>) -> Panel {
        let placeholder = match (self.surround.has_waiting(), self.status.is_running()) {
            (true, _) => "Up takes back what waits",
            (false, true) => "Enter steers · Tab queues · Esc stops",
            (false, false) => "Ask anything · / commands · @ files · ! shell",
        };
        let prompt = self.prompt.panel(placeholder, width, height / 2);
        let mut room = height.saturating_sub(prompt.rows.len());
        let mut footer = self.prompt.picker_rows(width, room.min(MOST_PICKER_ROWS));
        if footer.is_empty() && room > 0 {
            let notice =
                notice.map(|it| text::clip(text::span(format!("  {it}"), theme::CAUTION), width));
            footer.extend((height >= ROOMY).then(Row::default));
            footer.push(notice.unwrap_or_else(|| self.status.row(width)));
        }
        room -= footer.len();
        let waiting = self.surround.waiting_rows(width, (room / 2).min(MOST_WAITING_ROWS));
        let (above, below) = self.surround.widget_rows((room - waiting.len()) / 2);

        let mut panel = Panel::from([waiting, above].concat());
        panel.stack(prompt);
        panel.stack([below, footer].concat());
        panel
    }
}
