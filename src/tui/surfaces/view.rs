//! A plugin's surface on the whole screen.

use super::Pane;
use crate::{
    protocol::{Event, Place, PluginEvent, PluginRequest, Request, Size},
    tui::{
        effect::Effect,
        keys::Action,
        terminal::Input,
        text::{self, Panel, Row},
        theme,
        view::{self, Flow, View},
    },
};

pub struct PluginView {
    pane: Pane,
    is_done: bool,
}

impl PluginView {
    pub fn new(pane: Pane) -> Self {
        Self { pane, is_done: false }
    }
}

impl View for PluginView {
    fn event(&mut self, event: &Event, _effects: &mut Vec<Effect>) {
        if let Event::Plugin(PluginEvent::Surfaces(all)) = event {
            self.is_done = !self.pane.follow(all);
        }
    }

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow {
        if matches!(input.action(), Some(Action::Dismiss | Action::Cancel)) {
            return Flow::Close;
        }
        effects.extend(self.pane.input(input).map(Effect::Send));
        Flow::Stay
    }

    fn panel(&mut self, size: Size, _effects: &mut Vec<Effect>) -> Panel {
        view_panel(&mut self.pane, size)
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn closed(&mut self, effects: &mut Vec<Effect>) {
        effects.push(Effect::Send(Request::Plugin(PluginRequest::Close(self.pane.id()))));
    }
}

/// The pane between a header that names its plugin, and its keys.
pub fn view_panel(pane: &mut Pane, size: Size) -> Panel {
    let title = match &pane.surface.place {
        Place::View { title, .. } | Place::Dialog(title) => title,
        _ => "",
    };
    let (width, name) = (text::width(size), format!("plugin {}", pane.surface.plugin));
    let title = text::clip(text::span(title, theme::PLAIN), width.saturating_sub(name.len() + 2));
    let mut panel = Panel::from(view::header(&title.to_string(), &name, size));
    let bottom = usize::from(size.rows).saturating_sub(1);
    panel.stack(pane.panel(width, bottom.saturating_sub(panel.rows.len())));
    panel.rows.resize(bottom, Row::default());
    panel.rows.push(text::clip(text::span(pane.hint(), theme::QUIET), width));
    panel
}
