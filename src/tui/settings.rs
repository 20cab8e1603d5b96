//! `/settings`: the plugins' settings in a list to search, and the selected one to change.

use super::{
    dialog::{Dialog, Outcome},
    effect::Effect,
    field::Field,
    keys::Action,
    menu::{self, Menu},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
    timeline::notice_rows,
    view::{self, Flow, View},
};
use crate::protocol::{
    Answer, CommandInfo, Entry, Event, Form, PluginEvent, PluginRequest, Request, Scope,
    SettingKind, SettingReport, Size, Tone, has_each_word, spell,
};

const HINTS: [(&str, &str); 4] =
    [("Enter", "change"), ("Tab", "default"), ("↑↓", "select"), ("Esc", "close")];
/// The rows kept for what is said of the selected setting.
const DETAIL_ROWS: usize = 5;

pub struct SettingsView {
    query: Field,
    /// None until the engine has answered.
    all: Option<Vec<SettingReport>>,
    matching: Vec<SettingReport>,
    /// The commands that open a plugin's own page. Those that match follow the settings.
    pages: Vec<CommandInfo>,
    menu: Menu,
    editing: Option<(SettingReport, Change, Dialog)>,
    notice: Option<(Tone, String)>,
}

/// What the open question is about.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Value,
    ToDefault,
}

impl SettingsView {
    pub fn new(search: &str, pages: Vec<CommandInfo>) -> Self {
        let mut query = Field::new();
        query.set_text(search);
        Self {
            query,
            all: None,
            matching: Vec::new(),
            pages,
            menu: Menu::default(),
            editing: None,
            notice: None,
        }
    }

    fn selected(&self) -> Option<&SettingReport> {
        self.matching.get(self.menu.selected()?.0)
    }

    fn matching_pages(&self) -> impl Iterator<Item = &CommandInfo> {
        let query = self.query.text();
        self.pages
            .iter()
            .filter(move |it| has_each_word([&page_label(it), &it.description], &query))
    }

    fn selected_page(&self) -> Option<&CommandInfo> {
        self.matching_pages().nth(self.menu.selected()?.0.checked_sub(self.matching.len())?)
    }

    /// `kept` stays selected if it is still listed.
    fn narrow(&mut self, kept: Option<String>) {
        let query = self.query.text();
        self.matching =
            self.all.iter().flatten().filter(|it| it.matches(&query)).cloned().collect();
        self.matching.sort_by_cached_key(|it| (it.plugin.clone(), it.setting.group.clone()));
        let items = self.matching.iter().map(|it| {
            let path = [&it.plugin_name, &it.setting.group, &it.setting.label];
            let path: Vec<_> = path.into_iter().filter(|part| !part.is_empty()).cloned().collect();
            let mark = if it.value == it.setting.default { "" } else { " (changed)" };
            menu::item(path.join(" › "), it.text() + mark)
        });
        let selected = self.matching.iter().position(|it| Some(it.name()) == kept);
        let pages =
            self.matching_pages().map(|page| menu::item(page_label(page), &page.description));
        self.menu = Menu::new(items.chain(pages), selected.unwrap_or(0));
    }

    fn edit(&mut self, report: SettingReport, effects: &mut Vec<Effect>) {
        let form = match &report.setting.kind {
            SettingKind::Boolean => {
                return set(&report, Some((report.value != true).to_string()), effects);
            }
            SettingKind::Choice(choices) => Form::Select {
                items: choices.iter().map(|choice| menu::item(choice, "")).collect(),
                selected: choices.iter().position(|choice| report.value == *choice).unwrap_or(0),
            },
            kind => Form::Input { initial: report.text(), hint: kind.to_string(), secret: false },
        };
        let dialog = Dialog::new(&report.setting.label, form);
        self.editing = Some((report, Change::Value, dialog));
    }

    fn offer_default(&mut self, report: SettingReport) {
        let default = spell(&report.setting.default);
        let items = vec![menu::item("Keep", report.text()), menu::item("Use the default", default)];
        let dialog = Dialog::new(&report.setting.label, Form::Select { items, selected: 0 });
        self.editing = Some((report, Change::ToDefault, dialog));
    }

    fn details(&self, width: usize) -> Vec<Row> {
        let Some(report @ SettingReport { setting, .. }) = self.selected() else {
            let is_empty = self.all.as_ref().map(Vec::is_empty).filter(|_| self.menu.len() == 0);
            let why = is_empty.map(|empty| {
                if empty { "No running plugin has a setting." } else { "Nothing matches." }
            });
            return vec![text::row(format!("  {}", why.unwrap_or_default()), theme::QUIET)];
        };
        let facts = format!(
            "{} takes {}; by default {}. Kept in {} config. The model can {} it.",
            report.name(),
            setting.kind,
            Some(spell(&setting.default)).filter(|it| !it.is_empty()).unwrap_or("none".into()),
            if setting.scope == Scope::Project { "the project's" } else { "your" },
            if setting.agents_may_write { "change" } else { "only read" },
        );
        let wrap =
            |said, style| text::wrap(said, style, Margin::hanging("  ", theme::PLAIN), width);
        let rows = [wrap(&setting.description, theme::PLAIN), wrap(&facts, theme::QUIET)];
        text::split_all(&rows.concat(), width)
    }
}

impl View for SettingsView {
    fn opened(&mut self, effects: &mut Vec<Effect>) {
        effects.push(Effect::Send(Request::Plugin(PluginRequest::Observe(true))));
    }

    fn event(&mut self, event: &Event, _effects: &mut Vec<Effect>) {
        match event {
            Event::Plugin(PluginEvent::Settings(all)) => {
                self.all = Some(all.clone());
                self.narrow(self.selected().map(SettingReport::name));
            }
            Event::Entry(Entry::Notice { tone, text }) => self.notice = Some((*tone, text.clone())),
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow {
        self.notice = None;
        if let Some((report, change, mut dialog)) = self.editing.take() {
            match (dialog.input(input), &report.setting.kind) {
                (Outcome::Answered(answer), _) if change == Change::ToDefault => {
                    if answer == Answer::Chosen(1) {
                        set(&report, None, effects);
                    }
                }
                (Outcome::Answered(Answer::Text(text)), _) => set(&report, Some(text), effects),
                (Outcome::Answered(Answer::Chosen(index)), SettingKind::Choice(choices)) => {
                    set(&report, choices.get(index).cloned(), effects);
                }
                (Outcome::Answered(_), _) => {}
                _ => self.editing = Some((report, change, dialog)),
            }
            return Flow::Stay;
        }
        match (input.action(), self.selected().cloned()) {
            (Some(Action::Dismiss | Action::Cancel), _) => return Flow::Close,
            (Some(Action::Submit), Some(report)) => self.edit(report, effects),
            (Some(Action::Submit), None) if let Some(page) = self.selected_page() => {
                let (name, args) = (page.name.clone(), String::new());
                effects.push(Effect::Send(Request::Command { name, args }));
            }
            (Some(Action::Queue), Some(report)) => self.offer_default(report),
            _ if self.menu.steer(input) => {}
            _ if self.query.type_line(input) => self.narrow(None),
            _ => {}
        }
        Flow::Stay
    }

    fn panel(&mut self, size: Size, _effects: &mut Vec<Effect>) -> Panel {
        let (width, height) = (text::width(size), usize::from(size.rows));
        let count = self.all.as_ref().map(|_| self.menu.len().to_string()).unwrap_or_default();
        let mut panel = Panel::from(view::header("Settings", &count, size));
        panel.stack(self.query.panel(Margin::hanging("› ", theme::QUIET), "search", width, 1));
        let footer = match &mut self.editing {
            Some((.., dialog)) => dialog.panel(width, height / 2),
            None => {
                let notice =
                    self.notice.iter().flat_map(|(tone, it)| notice_rows(*tone, it, width));
                Panel::from(notice.chain(view::hints(HINTS, width)).collect::<Vec<_>>())
            }
        };
        let room = height.saturating_sub(panel.rows.len() + footer.rows.len());
        let mut rows = self.menu.rows(width, room.saturating_sub(DETAIL_ROWS).max(1));
        rows.push(Row::default());
        rows.extend(self.details(width));
        rows.resize(room, Row::default());
        panel.stack(rows);
        panel.stack(footer);
        panel
    }

    fn closed(&mut self, effects: &mut Vec<Effect>) {
        effects.push(Effect::Send(Request::Plugin(PluginRequest::Observe(false))));
    }
}

fn set(report: &SettingReport, text: Option<String>, effects: &mut Vec<Effect>) {
    let request = PluginRequest::SetSetting { name: report.name(), text };
    effects.push(Effect::Send(Request::Plugin(request)));
}

fn page_label(CommandInfo { plugin, name, label, .. }: &CommandInfo) -> String {
    format!("{} › {}…", plugin.as_deref().unwrap_or_default(), label.as_ref().unwrap_or(name))
}
