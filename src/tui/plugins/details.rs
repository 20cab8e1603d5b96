//! What the view says of one plugin, page by page.

use jiff::{Timestamp, tz::TimeZone};
use ratatui::style::Style;

use crate::{
    protocol::{BuildSummary, PluginReport, PluginScope, PluginState, SourceLocation, Tone},
    tui::{
        markdown,
        status_line::short_path,
        text::{self, Margin, Row},
        theme,
        timeline::notice_rows,
    },
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Page {
    #[default]
    Overview,
    Readme,
    Log,
}

const PAGES: [(Page, &str); 3] =
    [(Page::Overview, "Overview"), (Page::Readme, "README"), (Page::Log, "Log")];

impl Page {
    pub fn turned(self, forward: bool) -> Self {
        let step = if forward { 1 } else { PAGES.len() - 1 };
        PAGES[(self as usize + step) % PAGES.len()].0
    }

    pub fn tabs(self) -> Row {
        let tab = |(page, name)| {
            vec![text::span(name, if page == self { theme::TITLE } else { theme::QUIET })]
        };
        PAGES.map(tab).join(&text::padding(3)).into()
    }

    pub fn rows(self, plugin: &PluginReport, width: usize) -> Vec<Row> {
        let rows = match (self, &plugin.readme) {
            (Self::Overview, _) => overview(plugin, width),
            (Self::Readme, Some(readme)) => markdown::render_document(readme, width),
            (Self::Readme, None) => vec![text::row("It has no README.md.", theme::QUIET)],
            (Self::Log, _) if plugin.log.is_empty() => {
                vec![text::row("Its log is empty.", theme::QUIET)]
            }
            (Self::Log, _) => {
                plugin.log.lines().map(|line| text::row(line, theme::PLAIN)).collect()
            }
        };
        text::split_all(&rows, width)
    }
}

/// The plugin's state in a word or two. An old version may run while the new one does not build.
pub fn state(plugin: &PluginReport) -> (&'static str, Style) {
    match plugin.state {
        PluginState::Running if plugin.last_build.as_ref().is_some_and(|it| !it.succeeded) => {
            ("running, build failed", theme::BAD)
        }
        PluginState::Running if plugin.source_changed => {
            ("running, source changed", theme::CAUTION)
        }
        PluginState::Running => ("running", theme::GOOD),
        PluginState::Building => ("building", theme::ACCENT),
        PluginState::Starting => ("starting", theme::ACCENT),
        PluginState::Failed => ("failed", theme::BAD),
        PluginState::Untrusted => ("untrusted", theme::CAUTION),
        PluginState::Stopped => ("stopped", theme::QUIET),
        PluginState::Disabled => ("off", theme::QUIET),
        PluginState::Shadowed => ("shadowed", theme::QUIET),
        PluginState::Unsupported => ("unsupported", theme::QUIET),
    }
}

pub fn scope(plugin: &PluginReport) -> &'static str {
    match plugin.scope {
        PluginScope::BuiltIn => "built-in",
        PluginScope::User => "user",
        PluginScope::Project => "project",
    }
}

/// Where to open the plugin: at its first error, else at its start.
pub fn place_to_edit(plugin: &PluginReport) -> Option<SourceLocation> {
    let error =
        plugin.diagnostics.iter().filter(|it| it.is_error).find_map(|it| it.location.clone());
    error.or_else(|| Some(SourceLocation { file: plugin.source.clone()?, line: 1, column: 1 }))
}

fn overview(plugin: &PluginReport, width: usize) -> Vec<Row> {
    let hooks = (plugin.hook_calls > 0).then(|| {
        let milliseconds = plugin.hook_micros as f64 / 1000.0;
        let (time, unit) =
            if milliseconds < 1000.0 { (milliseconds, "ms") } else { (milliseconds / 1000.0, "s") };
        format!("{}, {time:.1} {unit} in all", text::count(plugin.hook_calls as usize, "call"))
    });
    let facts = [
        ("About", Some(plugin.description.clone())),
        ("Source", plugin.source.as_deref().map(short_path)),
        ("Build", plugin.last_build.as_ref().map(build)),
        ("Hooks", hooks),
        ("Adds", Some(plugin.contributions.join(", "))),
    ];
    let mut rows = Vec::new();
    for (name, value) in facts {
        let margin = Margin::hanging(&format!("{name:8}"), theme::QUIET);
        rows.extend(text::wrap(&value.unwrap_or_default(), theme::PLAIN, margin, width));
    }
    for problem in &plugin.problems {
        rows.push(Row::default());
        rows.extend(notice_rows(Tone::Warning, problem, width));
    }
    let mut diagnostics: Vec<_> = plugin.diagnostics.iter().collect();
    diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error);
    for diagnostic in diagnostics {
        let shown =
            if diagnostic.rendered.is_empty() { &diagnostic.message } else { &diagnostic.rendered };
        let mut style = if diagnostic.is_error { theme::BAD } else { theme::CAUTION };
        rows.push(Row::default());
        rows.extend(
            shown.trim_end().lines().map(|line| text::row(line, std::mem::take(&mut style))),
        );
    }
    rows
}

fn build(build: &BuildSummary) -> String {
    let finished = Timestamp::from_second(build.finished_at).unwrap_or_default();
    format!(
        "{} in {:.1} s, {}",
        if build.succeeded { "succeeded" } else { "failed" },
        build.duration_ms as f64 / 1000.0,
        finished.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S"),
    )
}
