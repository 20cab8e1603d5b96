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
    dialog::{Dialog, Outcome},
    effect::Effect,
    keys::{self, Action, Binding, Key},
    menu, status_line,
    terminal::Input,
    text::{self, Panel, Row},
    theme,
    timeline::notice_rows,
    view::{self, Flow, View},
};
use crate::protocol::{
    BuildProgress, Entry, Event, PluginEvent, PluginOverview, PluginReport, PluginRequest,
    PluginScope, PluginState, Request, Size, Tone,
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
    /// The rows of a page, and the plugin, page and width that they are for.
    laid_out: Option<((usize, Page, usize), Vec<Row>)>,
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
        if let Some((step, mut dialog)) = self.question.take() {
            match dialog.input(input) {
                Outcome::Answered(answer) => effects.extend(self.proceed(step.after(answer))),
                _ => self.question = Some((step, dialog)),
            }
            return Flow::Stay;
        }
        let &Input::Key(key) = input else { return Flow::Stay };
        self.notice = None;
        match (keys::lookup(KEYS, key), input.action()) {
            (Some(Command::Close), _) | (_, Some(Action::Cancel)) => return Flow::Close,
            (Some(command), _) => effects.extend(self.perform(command)),
            (_, Some(Action::Previous)) => self.select(self.selected.saturating_sub(1)),
            (_, Some(Action::Next)) => self.select(self.selected + 1),
            _ => {}
        }
        Flow::Stay
    }

    fn panel(&mut self, size: Size, _effects: &mut Vec<Effect>) -> Panel {
        let (width, height) = (text::width(size), usize::from(size.rows));
        let footer = match &mut self.question {
            Some((_, dialog)) => dialog.panel(width, height),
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
        (self.overview, self.laid_out) = (Some(overview), None);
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
    fn perform(&mut self, command: Command) -> Option<Effect> {
        let id = self.plugin().map(|plugin| plugin.id.clone());
        Some(match command {
            Command::Create => {
                self.proceed(Next::Ask(Step::Template(self.overview.as_ref()?.templates.clone())));
                send(PluginRequest::Prepare)
            }
            Command::Reload => send(PluginRequest::Reload { id: id? }),
            Command::Switch => {
                let enabled = self.plugin()?.state == PluginState::Disabled;
                send(PluginRequest::SetEnabled { id: id?, enabled })
            }
            Command::Edit => Effect::Open(details::place_to_edit(self.plugin()?)?),
            Command::Trust => send(PluginRequest::Trust),
            Command::Remove => self.proceed(Next::Ask(Step::Remove { id: id? }))?,
            Command::Turn { forward } => {
                (self.page, self.scroll) = (self.page.turned(forward), 0);
                return None;
            }
            Command::Scroll { down } => {
                self.scroll += if down { 1 } else { -1 };
                return None;
            }
            Command::Close => return None,
        })
    }

    fn proceed(&mut self, next: Next) -> Option<Effect> {
        match next {
            Next::Ask(step) => {
                let dialog = step.dialog();
                self.question = Some((step, dialog));
                None
            }
            Next::Send(request) => {
                if let PluginRequest::Create { id, .. } = &request {
                    self.awaited = Some(id.clone());
                }
                Some(send(request))
            }
            Next::Stop => None,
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
        let wanted = (self.selected, self.page, width);
        if self.laid_out.as_ref().is_none_or(|(held, _)| *held != wanted) {
            self.laid_out = self.plugin().map(|plugin| (wanted, self.page.rows(plugin, width)));
        }
        let Some((_, body)) = &self.laid_out else { return Vec::new() };
        let room = height.saturating_sub(3);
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
        head.into_iter().chain(body.iter().skip(top).take(room).cloned()).collect()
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
