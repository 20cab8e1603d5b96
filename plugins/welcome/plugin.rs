//! A card on each new session: what you last worked on here, and what is not committed.

use alta_plugin_api::prelude::*;
use ratatui::text::{Line, Span, Text};

#[derive(Default)]
struct Recent {
    sessions: Vec<String>,
    changed_files: usize,
}

async fn look_back(cx: Context<Recent>, event: Event) -> Result {
    if event == Event::SessionShown {
        let sessions = cx.sessions(3).await?.into_iter().map(|it| it.title).collect();
        let status =
            cx.shell("git --no-optional-locks status --porcelain").await.unwrap_or_default();
        cx.update(|recent| *recent = Recent { sessions, changed_files: status.lines().count() });
    }
    Ok(())
}

fn card(recent: &Recent) -> Text<'static> {
    let mut lines = Vec::new();
    if !recent.sessions.is_empty() {
        lines.push(vec![
            Span::styled("Lately", Theme::STRONG),
            Span::styled("  /resume", Theme::QUIET),
        ]);
        lines.extend(recent.sessions.iter().map(|title| vec![title.clone().into()]));
    }
    if recent.changed_files > 0 {
        lines.push(vec![Span::styled(
            format!("Files not committed: {}", recent.changed_files),
            Theme::CAUTION,
        )]);
    }
    let barred = |spans| Line::from([vec![Span::styled("│ ", Theme::ACCENT)], spans].concat());
    lines.into_iter().map(barred).collect()
}

fn main() {
    Plugin::with_state("Shows where you left off.", Recent::default())
        .only_in(FrontEnd::Tui)
        .on_event(look_back)
        .widget(Region::Welcome, card)
        .run();
}
