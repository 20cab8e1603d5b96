//! `/plugins`: every plugin in a list, the selected one in detail, and keys to manage them.

mod details;
mod flow;

use termina::event::KeyCode;
use unicode_width::UnicodeWidthStr;

use self::{
    details::Page,
    flow::{Next, Step},
};
use super::{
    app::Effect,
    dialog::{Dialog, Outcome},
    keys::{self, Action, Binding, Key},
    menu,
    screen::text_width,
    status_line,
    terminal::Input,
    text::{self, Panel, Row},
    theme,
    timeline::notice_rows,
    view::{self, Flow, View},
};
use crate::protocol::{
    BuildProgress, Entry, Event, PluginEvent, PluginOverview, PluginReport, PluginRequest,
    PluginScope, PluginState, Request, Size, SourceLocation, Tone,
};

#[derive(Clone, Copy)]
enum Command {
    Create,
    Reload,
    Switch,
    Edit,
    Trust,
    Remove,
    Turn { forward: bool },
    Scroll { down: bool },
    Close,
}

/// Those with a description are named in the footer.
const KEYS: &[Binding<Command>] = &[
    Binding(Command::Create, &[Key::letter('n')], "new"),
    Binding(Command::Reload, &[Key::letter('r')], "reload"),
    Binding(Command::Switch, &[Key::letter(' ')], "on/off"),
    Binding(Command::Edit, &[Key::letter('e'), Key::plain(KeyCode::Enter)], "edit"),
    Binding(Command::Trust, &[Key::letter('t')], "trust"),
    Binding(Command::Remove, &[Key::letter('d'), Key::plain(KeyCode::Delete)], "remove"),
    Binding(
        Command::Turn { forward: true },
        &[Key::plain(KeyCode::Tab), Key::plain(KeyCode::Right)],
        "page",
    ),
    Binding(
        Command::Turn { forward: false },
        &[Key::plain(KeyCode::BackTab), Key::plain(KeyCode::Left)],
        "",
    ),
    Binding(Command::Scroll { down: true }, &[Key::plain(KeyCode::PageDown), Key::letter('j')], ""),
    Binding(Command::Scroll { down: false }, &[Key::plain(KeyCode::PageUp), Key::letter('k')], ""),
    Binding(Command::Close, &[Key::plain(KeyCode::Escape), Key::letter('q')], "close"),
];

enum Reaction {
    None,
    Send(PluginRequest),
    Open(SourceLocation),
    Close,
}

#[derive(Default)]
pub struct PluginsView {
    /// None until the engine has answered.
    overview: Option<PluginOverview>,
    selected: usize,
    /// A plugin just created, to select once it is listed.
    awaited: Option<String>,
    page: Page,
    /// Half screens scrolled from where the page opens: its top, or a log's end.
    scroll: isize,
    question: Option<(Step, Dialog)>,
    notice: Option<(Tone, String)>,
    build: Option<BuildProgress>,
}

impl View for PluginsView {
    fn opened(&mut self, effects: &mut Vec<Effect>) {
        effects.push(send(PluginRequest::Observe(true)));
    }

    /// It repeats what the covered screen would have shown of the user's requests.
    fn event(&mut self, event: &Event, _effects: &mut Vec<Effect>) {
        match event {
            Event::Plugin(PluginEvent::Overview(overview)) => self.update(overview.clone()),
            Event::Entry(Entry::Notice { tone, text }) => self.notice = Some((*tone, text.clone())),
            Event::Plugin(PluginEvent::Building(build)) => self.build.clone_from(build),
            _ => {}
        }
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow {
        match self.react(input) {
            Reaction::None => {}
            Reaction::Send(request) => effects.push(send(request)),
            Reaction::Open(location) => effects.push(Effect::Open(location)),
            Reaction::Close => return Flow::Close,
        }
        Flow::Stay
    }

    fn panel(&mut self, size: Size, _effects: &mut Vec<Effect>) -> Panel {
        let (width, height) = (text_width(size), usize::from(size.rows));
        let footer = match &mut self.question {
            Some((_, dialog)) => dialog.panel(width, height).0,
            None => text::last(self.footer(width), height / 2).into(),
        };
        let room = height.saturating_sub(footer.rows.len());
        let mut rows = self.header(width);
        rows.extend(self.list(width, (room / 3).max(1)));
        rows.extend(self.details(width, room.saturating_sub(rows.len() + 1)));
        rows.resize(room, Row::default());
        let mut panel = Panel::from(rows);
        panel.stack(footer);
        panel
    }

    fn closed(&mut self, effects: &mut Vec<Effect>) {
        effects.push(send(PluginRequest::Observe(false)));
    }
}

fn send(request: PluginRequest) -> Effect {
    Effect::Send(Request::Plugin(request))
}

impl PluginsView {
    fn update(&mut self, overview: PluginOverview) {
        let plugins = &overview.plugins;
        let created = plugins.iter().position(|it| Some(&it.id) == self.awaited.as_ref());
        let same = |old: &PluginReport| {
            plugins.iter().position(|it| (&it.id, it.scope) == (&old.id, old.scope))
        };
        self.selected = created.or_else(|| self.plugin().and_then(same)).unwrap_or(0);
        self.awaited.take_if(|_| created.is_some());
        self.overview = Some(overview);
    }

    fn react(&mut self, input: &Input) -> Reaction {
        if let Some((step, mut dialog)) = self.question.take() {
            match dialog.input(input) {
                Outcome::Answered(answer) => return self.proceed(step.after(answer)),
                _ => self.question = Some((step, dialog)),
            }
            return Reaction::None;
        }
        let &Input::Key(key) = input else { return Reaction::None };
        self.notice = None;
        match (keys::lookup(KEYS, key), keys::lookup(keys::ACTIONS, key)) {
            (Some(command), _) => return self.perform(command).unwrap_or(Reaction::None),
            (_, Some(Action::Cancel)) => return Reaction::Close,
            (_, Some(Action::Previous)) => self.select(self.selected.saturating_sub(1)),
            (_, Some(Action::Next)) => self.select(self.selected + 1),
            _ => {}
        }
        Reaction::None
    }

    fn plugins(&self) -> &[PluginReport] {
        self.overview.as_ref().map_or(&[], |overview| &overview.plugins)
    }

    fn plugin(&self) -> Option<&PluginReport> {
        self.plugins().get(self.selected)
    }

    fn select(&mut self, index: usize) {
        (self.selected, self.scroll) = (index.min(self.plugins().len().saturating_sub(1)), 0);
    }

    /// None if the command has nothing to act on, or only changes the view.
    fn perform(&mut self, command: Command) -> Option<Reaction> {
        let id = self.plugin().map(|plugin| plugin.id.clone());
        Some(match command {
            Command::Create => {
                self.proceed(Next::Ask(Step::Template(self.overview.as_ref()?.templates.clone())));
                Reaction::Send(PluginRequest::Prepare)
            }
            Command::Reload => Reaction::Send(PluginRequest::Reload { id: id? }),
            Command::Switch => {
                let enabled = self.plugin()?.state == PluginState::Disabled;
                Reaction::Send(PluginRequest::SetEnabled { id: id?, enabled })
            }
            Command::Edit => Reaction::Open(details::place_to_edit(self.plugin()?)?),
            Command::Trust => Reaction::Send(PluginRequest::Trust),
            Command::Remove => self.proceed(Next::Ask(Step::Remove { id: id? })),
            Command::Turn { forward } => {
                (self.page, self.scroll) = (self.page.turned(forward), 0);
                return None;
            }
            Command::Scroll { down } => {
                self.scroll += if down { 1 } else { -1 };
                return None;
            }
            Command::Close => Reaction::Close,
        })
    }

    fn proceed(&mut self, next: Next) -> Reaction {
        match next {
            Next::Ask(step) => {
                let dialog = step.dialog();
                self.question = Some((step, dialog));
                Reaction::None
            }
            Next::Send(request) => {
                if let PluginRequest::Create { id, .. } = &request {
                    self.awaited = Some(id.clone());
                }
                Reaction::Send(request)
            }
            Next::Stop => Reaction::None,
        }
    }

    fn header(&self, width: usize) -> Vec<Row> {
        let mut title = vec![text::span("Plugins", theme::STRONG), text::padding(3)];
        title.extend(self.build.iter().flat_map(status_line::progress));
        let mut rows = vec![text::clip(title, width), Row::default()];
        if let Some(overview) = &self.overview {
            for problem in &overview.problems {
                rows.extend(notice_rows(Tone::Warning, problem, width));
                rows.push(Row::default());
            }
            if overview.plugins.iter().all(|it| it.scope == PluginScope::BuiltIn) {
                rows.push(text::row("Press n to create one of your own.", theme::PLAIN));
                rows.push(Row::default());
            }
        }
        rows
    }

    fn list(&self, width: usize, height: usize) -> Vec<Row> {
        let plugins = self.plugins();
        let column = |cell: fn(&PluginReport) -> &str| {
            plugins.iter().map(|it| cell(it).width()).max().unwrap_or(0)
        };
        let (ids, states) = (column(|it| &it.id), column(|it| details::state(it).0));
        let scopes = column(|it| details::scope(it));
        let top =
            self.selected.saturating_sub(height / 2).min(plugins.len().saturating_sub(height));
        let row = |(index, plugin): (usize, &PluginReport)| {
            let (mark, style) = menu::mark(index == self.selected);
            let (state, state_style) = details::state(plugin);
            let spans = vec![
                text::span(format!("{mark}{:ids$}  ", plugin.id), style),
                text::span(format!("{state:states$}  "), state_style),
                text::span(
                    format!("{:scopes$}  {}", details::scope(plugin), plugin.description),
                    theme::QUIET,
                ),
            ];
            text::clip(spans, width)
        };
        let mut rows: Vec<_> = plugins.iter().enumerate().skip(top).take(height).map(row).collect();
        if plugins.len() > height {
            rows.push(text::row(
                format!("  {} of {}", self.selected + 1, plugins.len()),
                theme::QUIET,
            ));
        }
        rows
    }

    fn details(&mut self, width: usize, height: usize) -> Vec<Row> {
        let Some(plugin) = self.plugin() else { return Vec::new() };
        let (body, room) = (self.page.rows(plugin, width), height.saturating_sub(3));
        let (hidden, stride) = (body.len().saturating_sub(room), (room / 2).max(1));
        let steps = hidden.div_ceil(stride).cast_signed();
        let (least, most) = if self.page == Page::Log { (-steps, 0) } else { (0, steps) };
        self.scroll = self.scroll.clamp(least, most);
        let top = (self.scroll.abs_diff(least) * stride).min(hidden);

        let mut tabs = self.page.tabs();
        if hidden > 0 {
            let place = format!("   {}-{} of {} · PgUp, PgDn", top + 1, top + room, body.len());
            tabs.push_span(text::span(place, theme::QUIET));
        }
        let head = [Row::default(), text::clip(tabs, width), Row::default()];
        head.into_iter().chain(body.into_iter().skip(top).take(room)).collect()
    }

    fn footer(&self, width: usize) -> Vec<Row> {
        let mut rows = self
            .notice
            .as_ref()
            .map(|(tone, it)| notice_rows(*tone, it, width))
            .unwrap_or_default();
        rows.extend(view::key_hints(KEYS, width));
        rows
    }
}
