//! A board of three columns on the whole screen: the project's, your own, or this session's.

use alta_plugin_api::prelude::*;
use ratatui::{
    layout::{Constraint, Layout},
    widgets::{Block, BorderType, HighlightSpacing, List, ListState, StatefulWidget},
};

const COLUMNS: [&str; 3] = ["To do", "Doing", "Done"];

type Columns = [Vec<String>; 3];
type Cx = Context<Columns>;

struct Board {
    cx: Cx,
    /// Where it is saved, and under which name.
    store: (Data, String),
    column: usize,
    row: usize,
}

impl Board {
    async fn open(cx: Cx, whose: &str) -> Result<Self> {
        let store = match whose {
            "" | "project" => (cx.data(Scope::Project), "board".into()),
            "mine" => (cx.data(Scope::User), "board".into()),
            "session" => (cx.data(Scope::User), cx.session().info().await?.id),
            _ => return Err("a board is `project`, `mine` or `session`".into()),
        };
        let saved = store.0.read(&store.1).await?.unwrap_or_default();
        cx.update(|columns| *columns = saved);
        Ok(Self { cx, store, column: 0, row: 0 })
    }

    fn add(&self) {
        let (store, column) = (self.store.clone(), self.column);
        self.cx.spawn(async move |cx| {
            if let Some(card) =
                cx.ui().input("New card", "").await.filter(|it| !it.trim().is_empty())
            {
                change(&cx, store, move |columns| columns[column].push(card.clone()));
            }
            Ok(())
        });
    }

    /// Takes the selected card away, and puts it in column `to` if there is one.
    fn carry(&mut self, to: Option<usize>) {
        let from = self.column;
        let Some(card) = self.cx.read(|columns| columns[from].get(self.row).cloned()) else {
            return;
        };
        change(&self.cx, self.store.clone(), move |columns| {
            let taken =
                columns[from].iter().position(|it| *it == card).map(|at| columns[from].remove(at));
            to.inspect(|to| columns[*to].extend(taken));
        });
        if let Some(to) = to {
            (self.column, self.row) = (to, self.cx.read(|columns| columns[to].len() - 1));
        }
    }
}

/// Shows a change at once, and makes it to the saved board too, which another terminal may have changed.
fn change(cx: &Cx, (data, name): (Data, String), change: impl Fn(&mut Columns) + 'static) {
    cx.update(&change);
    cx.spawn(async move |_| data.update(&name, change).await.map(drop));
}

impl PluginWidget for Board {
    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let areas: [Rect; 3] = Layout::horizontal([Constraint::Fill(1); 3]).spacing(1).areas(area);
        for (index, cards) in self.cx.read(Columns::clone).into_iter().enumerate() {
            let is_here = index == self.column;
            let block = Block::bordered()
                .border_type(BorderType::Rounded)
                .border_style(if is_here { Theme::ACCENT } else { Theme::QUIET })
                .title(format!(" {} · {} ", COLUMNS[index], cards.len()));
            let list = List::new(cards).block(block).highlight_style(Theme::SELECTED);
            let list = list.highlight_symbol("▸ ").highlight_spacing(HighlightSpacing::Always);
            let mut state = ListState::default().with_selected(is_here.then_some(self.row));
            list.render(areas[index], buf, &mut state);
        }
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        let (left, right) = (self.column.saturating_sub(1), 2.min(self.column + 1));
        match key {
            KeyPress::Left => self.column = left,
            KeyPress::Right => self.column = right,
            KeyPress::Char('<') => self.carry(Some(left)),
            KeyPress::Char('>' | ' ') => self.carry(Some(right)),
            KeyPress::Char('d') => self.carry(None),
            KeyPress::Char('n') => self.add(),
            KeyPress::Char('q') => return Flow::Close,
            _ => {}
        }
        self.row = key.steer(self.row, self.cx.read(|columns| columns[self.column].len()));
        Flow::Stay
    }

    fn hint(&self) -> String {
        "←↑↓→ select · < > move · n new · d deletes".into()
    }
}

fn plugin() -> Plugin<Columns> {
    let command = Command::new("board", "Open the board").label("Board").key("ctrl+g b");
    Plugin::with_state("Keeps a board of cards.", Columns::default())
        .view(command, async |cx, whose| Board::open(cx, &whose).await)
        .completion("board", async |_cx, typed| {
            let all = [
                ("project", "This project's"),
                ("mine", "Yours, anywhere"),
                ("session", "This session's"),
            ];
            let fitting = all.into_iter().filter(|(name, _)| name.starts_with(&typed));
            Ok(fitting.map(|(name, about)| Choice::new(name, about)).collect())
        })
        .command_line(CommandLine::new("board", "Open this project's board"), async |cx, _| {
            cx.ui().full_screen("Board", &mut Board::open(cx.clone(), "").await?).await;
            Ok(0)
        })
}

fn main() {
    plugin().run();
}

#[cfg(test)]
mod tests {
    use alta_plugin_api::testing::TestKit;

    use super::*;

    #[test]
    fn a_new_card_is_saved_and_moves_on() -> Result<(), String> {
        let mut kit = TestKit::new(plugin());
        kit.resize(50, 3).answer("Ship").press("n").command("board", "")?;
        kit.shown();
        kit.press(">").command("board", "")?;
        assert_eq!(kit.shown()[1], "│              │ │▸ Ship        │ │              │");
        Ok(())
    }
}
