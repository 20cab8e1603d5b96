//! `/mcp`: the servers, and the tools or the fault of the selected one.

use alta_plugin_api::prelude::*;
use ratatui::{
    layout::{Constraint, Layout},
    text::{Line, Span, Text},
    widgets::{List, ListState, Paragraph, StatefulWidget, Widget, Wrap},
};

use super::{
    Cx, commands,
    config::Address,
    server::{Server, Status},
};

pub(super) struct ServersView {
    cx: Cx,
    selected: usize,
}

impl ServersView {
    pub fn new(cx: Cx) -> Self {
        Self { cx, selected: 0 }
    }
}

impl PluginWidget for ServersView {
    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let (rows, about) = self.cx.read(|servers| {
            self.selected = self.selected.min(servers.all.len().saturating_sub(1));
            let column = servers.all.keys().map(|name| name.chars().count()).max().unwrap_or(0);
            let rows = (servers.all.iter().enumerate())
                .map(|(index, (name, it))| row(name, column, it, index == self.selected));
            let about = servers.all.iter().nth(self.selected).map(|(name, it)| about(name, it));
            (rows.collect::<Vec<_>>(), about)
        });
        let Some(about) = about else {
            return Paragraph::new(commands::no_server(&self.cx))
                .wrap(Wrap { trim: true })
                .render(area, buf);
        };
        let height = u16::try_from(rows.len()).unwrap_or(u16::MAX).min(area.height.div_ceil(2));
        let [list, rest] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)])
            .spacing(1)
            .areas(area);
        let mut state = ListState::default().with_selected(Some(self.selected));
        StatefulWidget::render(List::new(rows), list, buf, &mut state);
        Paragraph::new(about).wrap(Wrap { trim: false }).render(rest, buf);
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        let names: Vec<_> = self.cx.read(|servers| servers.all.keys().cloned().collect());
        self.selected = key.steer(self.selected, names.len());
        let (verb, name) = match (key, names.into_iter().nth(self.selected)) {
            (KeyPress::Char('f'), _) => ("reload", String::new()),
            (KeyPress::Char('r'), Some(name)) => ("restart", name),
            (KeyPress::Char('l'), Some(name)) => ("login", name),
            (KeyPress::Char('o'), Some(name)) => ("logout", name),
            _ => return Flow::Ignored,
        };
        self.cx.spawn(async move |cx| commands::act(&cx, verb, &name).await);
        Flow::Stay
    }

    fn hint(&self) -> String {
        let selected =
            self.cx.read(|it| it.all.values().nth(self.selected).map(|it| it.entry.clone()));
        let own = match selected {
            None => "",
            Some(Ok(Address::Url { .. })) => "r restarts · l signs in · o signs out · ",
            Some(_) => "r restarts · ",
        };
        format!("{own}f rereads the files")
    }
}

fn row(name: &str, column: usize, server: &Server, is_selected: bool) -> Line<'static> {
    let state = match &server.status {
        Status::Starting => Span::styled("is starting", Theme::QUIET),
        Status::Ready(_) => Span::styled(server.status.describe(name), Theme::GOOD),
        Status::NeedsSignIn => Span::styled("needs a sign-in", Theme::CAUTION),
        Status::Failed(_) => Span::styled("is down", Theme::BAD),
    };
    let name = match is_selected {
        true => Span::styled(format!("▸ {name:column$} "), Theme::SELECTED),
        false => Span::raw(format!("  {name:column$} ")),
    };
    Line::from(vec![name, state])
}

/// A URL's path and a program's arguments are left out, since either may hold a key.
fn about(name: &str, server: &Server) -> Text<'static> {
    let address = match &server.entry {
        Ok(Address::Program { command, .. }) => command.clone(),
        Ok(Address::Url { url, .. }) => reqwest::Url::parse(url)
            .map(|url| url.origin().ascii_serialization())
            .unwrap_or_default(),
        Err(_) => String::new(),
    };
    let mut text = Text::from(Line::from(vec![
        Span::styled(name.to_owned(), Theme::STRONG),
        Span::styled(format!("  {address}"), Theme::QUIET),
    ]));
    match &server.status {
        Status::Ready(tools) => {
            let own = tools.iter().map(|tool| tool.splitn(3, "__").last().unwrap_or(tool));
            text.push_line(own.collect::<Vec<_>>().join(", "));
        }
        Status::Failed(reason) => text.extend(Text::raw(reason.clone())),
        Status::Starting | Status::NeedsSignIn => {}
    }
    text
}
