//! The line under the prompt: what the agent is doing, with which model, where.

use std::{
    env,
    path::Path,
    time::{Duration, Instant},
};

use ratatui::text::Span;

use super::{
    shortcuts::Shortcuts,
    text::{self, Row},
    theme,
};
use crate::protocol::{BuildProgress, PermissionMode, Standing, Status, StatusItem, Tone};

const BAR_WIDTH: usize = 12;
const SEPARATOR: &str = " · ";

#[derive(Default)]
pub struct StatusLine {
    /// The engine's last word, and when it came.
    status: Option<(Status, Instant)>,
    items: Vec<StatusItem>,
    build: Option<BuildProgress>,
    /// How the other open sessions stand, and the key that leads to them.
    others: (Vec<Standing>, String),
}

/// A part of the line. Where there is no room for all, those of the least weight are left out.
struct Segment {
    weight: u8,
    spans: Vec<Span<'static>>,
}

impl StatusLine {
    pub fn set_status(&mut self, status: Status) {
        self.status = Some((status, Instant::now()));
    }

    pub fn set_items(&mut self, items: Vec<StatusItem>) {
        self.items = items;
    }

    pub fn items(&self) -> &[StatusItem] {
        &self.items
    }

    pub fn set_build(&mut self, build: Option<BuildProgress>) {
        self.build = build;
    }

    pub fn set_others(&mut self, standings: Vec<Standing>, key: String) {
        self.others = (standings, key);
    }

    pub fn is_running(&self) -> bool {
        self.elapsed().is_some()
    }

    /// Moves on to the next mode at once, so that quick presses add up on a slow link.
    pub fn cycle_mode(&mut self) -> Option<PermissionMode> {
        let (status, _) = self.status.as_mut()?;
        status.mode = status.mode.next();
        Some(status.mode)
    }

    /// When the timer shows its next second.
    pub fn deadline(&self) -> Option<Instant> {
        let into_second = Duration::from_nanos(self.elapsed()?.subsec_nanos().into());
        Some(Instant::now() + (Duration::from_secs(1) - into_second))
    }

    pub fn row(&self, width: usize, shortcuts: &Shortcuts) -> Row {
        let mut segments = self.segments(shortcuts);
        loop {
            let parts: Vec<_> = segments.iter().map(|segment| segment.spans.clone()).collect();
            let mut row = Row::from(parts.join(&text::span(SEPARATOR, theme::QUIET)));
            row.spans.insert(0, text::padding(2));
            let lightest = (0..segments.len()).rev().min_by_key(|&index| segments[index].weight);
            match lightest {
                Some(index) if row.width() > width && segments.len() > 1 => segments.remove(index),
                _ => return text::clip(row, width),
            };
        }
    }

    fn others_segment(&self) -> Option<Segment> {
        let (standings, key) = &self.others;
        let kinds = [
            (Standing::Waiting, theme::CAUTION.bold()),
            (Standing::Finished, theme::GOOD),
            (Standing::Running, theme::PLAIN),
        ];
        let mut spans = Vec::new();
        for (kind, style) in kinds {
            let is_of_kind =
                |it: Standing| it == kind || (it, kind) == (Standing::Jobs, Standing::Running);
            let count = standings.iter().filter(|it| is_of_kind(**it)).count();
            spans.extend((count > 0).then(|| text::span(format!("{count} {kind} "), style)));
        }
        spans.push(text::span(format!("({key})"), theme::QUIET));
        (spans.len() > 1).then_some(Segment { weight: 5, spans })
    }

    fn elapsed(&self) -> Option<Duration> {
        let (status, received) = self.status.as_ref()?;
        Some(Duration::from_millis(status.activity.as_ref()?.elapsed_ms) + received.elapsed())
    }

    fn segments(&self, shortcuts: &Shortcuts) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut add = |weight, text: &str, style| {
            segments.push(Segment { weight, spans: vec![text::span(text, style)] });
        };
        if let Some((status, _)) = &self.status {
            if let Some((activity, elapsed)) = status.activity.as_ref().zip(self.elapsed()) {
                add(7, &format!("{} {}", activity.label, clock(elapsed)), theme::ACCENT);
            }
            match &status.model {
                Some(model) => add(4, model, theme::QUIET),
                None => add(4, "no model: /model", theme::CAUTION),
            }
            let mode_style = match status.mode {
                PermissionMode::Default => theme::QUIET,
                PermissionMode::Plan | PermissionMode::Ask => theme::PLAIN,
                PermissionMode::Auto => theme::CAUTION.bold(),
            };
            add(6, &status.mode.to_string(), mode_style);
            if let Some(used) =
                status.context_used.saturating_mul(100).checked_div(status.context_window)
            {
                let style = if used >= 80 { theme::CAUTION } else { theme::QUIET };
                add(2, &format!("{used}% context"), style);
            }
            add(1, &short_path(&status.folder), theme::QUIET);
            match status.jobs {
                0 => {}
                1 => add(5, "1 job", theme::PLAIN),
                jobs => add(5, &format!("{jobs} jobs"), theme::PLAIN),
            }
        }
        segments.extend(self.others_segment());
        for item in self.items.iter().filter(|item| !item.text.is_empty()) {
            let mut spans = text::clip(text::span(&item.text, theme::mark(item.tone).1), 40).spans;
            let key = item.command.as_ref().and_then(|command| shortcuts.key_for(command));
            spans.extend(key.map(|key| text::span(format!(" ({key})"), theme::QUIET)));
            segments.push(Segment { weight: if item.tone == Tone::Info { 3 } else { 4 }, spans });
        }
        segments
            .extend(self.build.as_ref().map(|build| Segment { weight: 5, spans: progress(build) }));
        segments
    }
}

pub fn progress(BuildProgress { plugin, done, total }: &BuildProgress) -> Vec<Span<'static>> {
    let mut spans = vec![text::span(format!("building {plugin}"), theme::PLAIN)];
    if let Some(filled) = (*done.min(total) as usize * BAR_WIDTH).checked_div(*total as usize) {
        let rest = format!("{} {done}/{total}", "─".repeat(BAR_WIDTH - filled));
        spans.push(text::span(format!(" {}", "━".repeat(filled)), theme::ACCENT));
        spans.push(text::span(rest, theme::QUIET));
    }
    spans
}

fn clock(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

/// The path, with `~` for the home folder.
pub fn short_path(path: &Path) -> String {
    match env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(inside) if inside.as_os_str().is_empty() => "~".into(),
        Some(inside) => format!("~/{}", inside.display()),
        None => path.display().to_string(),
    }
}
