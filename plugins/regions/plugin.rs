//! A focus timer that uses every region at once: `/focus WHAT` starts it, and `/focus` ends it.

use std::time::{Duration, Instant};

use alta_plugin_api::prelude::*;
use ratatui::{
    symbols::line::{HORIZONTAL, THICK_HORIZONTAL},
    text::Line,
    widgets::{LineGauge, Widget},
};

const SPELL: Duration = Duration::from_secs(25 * 60);

/// What the user is at, and since when.
type Focus = Option<(String, Instant)>;

struct Timer(Duration);

impl PluginWidget for Timer {
    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        LineGauge::default()
            .label(format!(
                "  {} min left",
                SPELL.as_secs().saturating_sub(self.0.as_secs()).div_ceil(60)
            ))
            .ratio(self.0.div_duration_f64(SPELL).min(1.0))
            .filled_symbol(THICK_HORIZONTAL)
            .filled_style(Theme::ACCENT)
            .unfilled_symbol(HORIZONTAL)
            .unfilled_style(Theme::QUIET)
            .render(Rect { width: area.width.min(40), ..area }, buf);
    }

    fn redraw_after(&self) -> Option<Duration> {
        (self.0 < SPELL).then(|| Duration::from_secs(60 - self.0.as_secs() % 60))
    }
}

fn main() {
    Plugin::with_state("A focus timer.", Focus::None)
        .command_with_args("focus", "Spend 25 minutes on one thing", async |cx, what| {
            cx.update(|focus| *focus = (!what.is_empty()).then(|| (what, Instant::now())));
            Ok(())
        })
        .widget(Region::Welcome, |_| Line::styled("/focus WHAT starts a timer.", Theme::QUIET))
        .widget(Region::AbovePrompt, |focus| {
            focus.as_ref().map(|(what, _)| Markdown(format!("**Focus:** {what}")))
        })
        .widget(Region::BelowPrompt, |focus| {
            focus.as_ref().map(|(_, since)| Timer(since.elapsed()))
        })
        .status(|focus| match focus {
            Some(_) => StatusItem::new("focused").tone(Tone::Success).command("focus"),
            None => StatusItem::default(),
        })
        .run();
}
