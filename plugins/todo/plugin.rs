//! A to-do list for each project, which you and the model share.

use alta_plugin_api::prelude::*;
use ratatui::{
    layout::Position,
    text::{Line, Span, Text},
    widgets::Widget,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Todo {
    text: String,
    done: bool,
}

type Cx = Context<Vec<Todo>>;

#[derive(Deserialize, JsonSchema)]
struct Item {
    /// The item, in one short line.
    text: String,
}

fn plugin() -> Plugin<Vec<Todo>> {
    let line = CommandLine::new("todo", "List this project's to-dos, or add one")
        .rest("words", "An item to add; `-` adds each line of the input")
        .flag("check", "Exit with 1 while any is open");
    Plugin::with_state("Keeps a to-do list for the project.", Vec::new())
        .on_start(async |cx| load(&cx).await)
        .command_with(Command::new("todo", "Show the list, or add to it").key("ctrl+g t"), todo)
        .command_with_args("done", "Tick off a to-do", async |cx, text| finish(&cx, &text).await)
        .completion("done", async |cx, typed| Ok(choices(&cx, &typed)))
        .picker('%', async |cx, typed| Ok(choices(&cx, &typed)))
        .status(|all| match open(all).count() {
            0 => StatusItem::default(),
            count => StatusItem::new(format!("{count} to do")).command("todo"),
        })
        .developer_text("The user's to-do list is at `alta todo`. Tick off what you finish.")
        .tool("todo_add", "Adds to the user's to-do list.", async |cx, item: Item| {
            add(&cx, &item.text).await.map(|()| "Added.")
        })
        .tool("todo_done", "Ticks off a to-do.", async |cx, item: Item| {
            finish(&cx, &item.text).await.map(|()| "Ticked off.")
        })
        .render_tool("todo_add", |all, _| rows(all, None))
        .alta_command("todo", "List the to-dos", async |cx, _| Ok(cx.read(|all| json!(all))))
        .command_line(line, shell)
}

fn main() {
    plugin().run();
}

async fn todo(cx: Cx, typed: String) -> Result<Outcome> {
    if !typed.is_empty() {
        return add(&cx, &typed).await.map(Outcome::from);
    }
    load(&cx).await?;
    let mut list = Checklist { cx: cx.clone(), selected: 0, typed: String::new(), cursor: None };
    let pressed = cx.ui().dialog("To do", &[], &mut list).await;
    let chosen = pressed.and_then(|_| cx.read(|all| all.get(list.selected).cloned()));
    Ok(chosen
        .map_or(Outcome::Cancelled, |it| Outcome::Queue(format!("Do this to-do: {}", it.text))))
}

async fn shell(cx: Cx, shell: Shell) -> Result<u8> {
    let words = shell.values("words").join(" ");
    let text = if words == "-" { shell.stdin().await? } else { words };
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        add(&cx, line).await?;
    }
    shell.show(&mut cx.read(|all| rows(all, None))).await;
    Ok((shell.has("check") && cx.read(|all| open(all).next().is_some())).into())
}

/// The list, and under it a line for a new item.
struct Checklist {
    cx: Cx,
    selected: usize,
    typed: String,
    cursor: Option<Position>,
}

impl Checklist {
    /// Shows the change at once, and makes it to the saved list too, which may have grown meanwhile.
    fn change(&self, change: impl Fn(&mut Vec<Todo>) + 'static) {
        self.cx.update(&change);
        self.cx.spawn(async |cx| cx.data(Scope::Project).update("list", change).await.map(drop));
    }

    fn change_selected(&self, change: fn(&mut Vec<Todo>, usize)) {
        let item = self.cx.read(|all| all.get(self.selected).cloned());
        self.change(move |all| {
            if let Some(at) = all.iter().position(|it| Some(it) == item.as_ref()) {
                change(all, at);
            }
        });
    }
}

impl PluginWidget for Checklist {
    fn height(&self, _width: u16) -> u16 {
        self.cx.read(|all| all.len().min(12) as u16 + 1)
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let (mut text, room) =
            (self.cx.read(|all| rows(all, Some(self.selected))), area.height as usize - 1);
        text.lines.drain(..(self.selected + 1).saturating_sub(room).min(text.lines.len()));
        text.lines.truncate(room);
        let mut entry =
            Line::from(vec![Span::styled("  + ", Theme::ACCENT), self.typed.clone().into()]);
        self.cursor = Some(Position::new(entry.width() as u16, text.lines.len() as u16));
        entry.extend(self.typed.is_empty().then(|| Span::styled("type to add", Theme::QUIET)));
        text.push_line(entry);
        Widget::render(text, area, buf);
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        match key {
            KeyPress::Char(' ') if self.typed.is_empty() => {
                self.change_selected(|all, at| all[at].done ^= true)
            }
            KeyPress::Delete => self.change_selected(|all, at| drop(all.remove(at))),
            KeyPress::Char(letter) => self.typed.push(letter),
            KeyPress::Paste(ref text) => self.typed.push_str(&text.replace('\n', " ")),
            KeyPress::Backspace => drop(self.typed.pop()),
            KeyPress::Enter if self.typed.trim().is_empty() => return Flow::Close,
            KeyPress::Enter => {
                let item =
                    Todo { text: std::mem::take(&mut self.typed).trim().into(), done: false };
                self.change(move |all| all.push(item.clone()));
            }
            _ => {}
        }
        self.selected = key.steer(self.selected, self.cx.read(Vec::len));
        Flow::Stay
    }

    fn hint(&self) -> String {
        let idle = "Space ticks · Delete removes · Enter gives it to the agent";
        if self.typed.is_empty() { idle } else { "Enter adds" }.into()
    }

    fn cursor(&self) -> Option<Position> {
        self.cursor
    }
}

fn rows(all: &[Todo], selected: Option<usize>) -> Text<'static> {
    let rows = all.iter().enumerate().map(|(index, Todo { text, done })| {
        let (mark, style) = if *done { ("✓ ", Theme::GOOD) } else { ("○ ", Theme::QUIET) };
        let line = Line::from(vec![Span::styled(mark, style), text.clone().into()]);
        let (pointer, style) = match selected {
            Some(at) if at == index => ("▸ ", Theme::SELECTED),
            _ => (
                selected.map_or("", |_| "  "),
                if *done { Theme::QUIET } else { Default::default() },
            ),
        };
        Line::from_iter([pointer.into()].into_iter().chain(line)).style(style)
    });
    rows.collect()
}

fn open(all: &[Todo]) -> impl Iterator<Item = &Todo> {
    all.iter().filter(|it| !it.done)
}

fn choices(cx: &Cx, typed: &str) -> Vec<Choice> {
    let fits = |it: &&Todo| it.text.to_lowercase().contains(&typed.to_lowercase());
    cx.read(|all| open(all).filter(fits).map(|it| Choice::new(&it.text, "to do")).collect())
}

async fn add(cx: &Cx, text: &str) -> Result {
    save(cx, |all| all.push(Todo { text: text.trim().into(), done: false })).await
}

async fn finish(cx: &Cx, text: &str) -> Result {
    let mut found = None;
    save(cx, |all| found = all.iter_mut().find(|it| it.text == text).map(|it| it.done = true))
        .await?;
    Ok(found.ok_or(format!("there is no to-do “{text}”"))?)
}

async fn load(cx: &Cx) -> Result {
    let saved = cx.data(Scope::Project).read("list").await?.unwrap_or_default();
    cx.update(|all| *all = saved);
    Ok(())
}

async fn save(cx: &Cx, change: impl FnMut(&mut Vec<Todo>)) -> Result {
    let saved = cx.data(Scope::Project).update("list", change).await?;
    cx.update(|all| *all = saved);
    Ok(())
}

#[cfg(test)]
mod tests {
    use alta_plugin_api::testing::TestKit;

    use super::*;

    #[test]
    fn the_dialog_adds_ticks_and_hands_over() -> Result<(), String> {
        let mut kit = TestKit::new(plugin());
        kit.command("todo", "Ship")?;
        let outcome = kit.press("space o k enter down enter").outcome("todo", "")?;
        assert_eq!(outcome, Outcome::Queue("Do this to-do: ok".into()));
        assert_eq!(kit.shown(), ["  ✓ Ship", "▸ ○ ok", "  + type to add"]);
        assert_eq!(kit.status_items(), [StatusItem::new("1 to do").command("todo")]);
        Ok(())
    }

    #[test]
    fn what_the_command_line_adds_is_offered_and_drawn() -> Result<(), String> {
        let mut kit = TestKit::new(plugin());
        assert_eq!(
            kit.answer("One\nTwo").command_line("todo", &[("words", "-"), ("check", "")])?,
            1
        );
        assert_eq!(kit.shown(), ["○ One", "○ Two"]);
        assert_eq!(kit.pick("%tw")?, [Choice::new("Two", "to do")]);
        kit.command("done", "Two")?;
        assert_eq!(kit.complete("done", "")?, [Choice::new("One", "to do")]);
        let used = ToolUse { call: ToolCall::new("todo_add", json!({})), result: None };
        assert_eq!(kit.render_tool(used)?, ["○ One", "✓ Two"]);
        Ok(())
    }
}
