//! The latest commits in a dialog. One can go into the draft, or to the model to be explained.

use alta_plugin_api::prelude::*;
use ratatui::{
    layout::Constraint,
    text::Span,
    widgets::{Row, StatefulWidget, Table, TableState},
};

struct Log {
    /// Each its id, subject and date.
    commits: Vec<[String; 3]>,
    selected: usize,
    table: TableState,
}

impl PluginWidget for Log {
    fn height(&self, _width: u16) -> u16 {
        self.commits.len().min(10) as u16
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let rows = self.commits.iter().map(|[id, subject, date]| {
            Row::new([
                Span::styled(id, Theme::CAUTION),
                Span::styled(date, Theme::QUIET),
                subject.into(),
            ])
        });
        let id = self.commits.iter().map(|[id, ..]| id.len()).max().unwrap_or(0) as u16;
        let table =
            Table::new(rows, [Constraint::Length(id), Constraint::Length(10), Constraint::Fill(1)]);
        self.table.select(Some(self.selected));
        let table = table.highlight_symbol("▸ ").row_highlight_style(Theme::SELECTED);
        table.render(area, buf, &mut self.table);
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        self.selected = key.steer(self.selected, self.commits.len());
        Flow::Stay
    }

    fn hint(&self) -> String {
        "↑↓ select".into()
    }
}

async fn log(cx: Context, _args: String) -> Result<Outcome> {
    let printed = cx.shell("git log -200 --no-show-signature --format=%h%x00%s%x00%as").await?;
    let fields =
        |line: &str| line.split('\0').map(String::from).collect::<Vec<_>>().try_into().ok();
    let commits = printed.lines().filter_map(fields).collect();
    let mut log = Log { commits, selected: 0, table: TableState::new() };
    let pressed = cx.ui().dialog("Latest commits", &["Mention", "Explain"], &mut log).await;
    match pressed.zip(log.commits.get(log.selected)) {
        Some((0, [id, ..])) => {
            let draft = format!("{} {id} ", cx.session().draft().await?.trim_end());
            cx.session().set_draft(draft.trim_start()).await.map(Outcome::from)
        }
        Some((_, [id, ..])) => Ok(Outcome::Queue(format!("Explain commit {id}."))),
        None => Ok(Outcome::Cancelled),
    }
}

fn main() {
    let command = Command::new("log", "Pick one of the latest commits").label("Git: log");
    Plugin::new("Shows the git log.").command_with(command.key("ctrl+g l"), log).run();
}
