//! Dialogs and full-screen views whose content is a widget.

use std::time::Duration;

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
    style::Style,
    text::{Line, Span},
    widgets::Widget,
};

use crate::{
    Command, Context, Flow, KeyPress, Plugin, PluginWidget, Result, Theme, Ui,
    frame::Place,
    surface::{Source, show},
};

impl<S: 'static> Plugin<S> {
    /// Adds a command that opens a full-screen view, under the command's label. `make` gets the
    /// text typed after the command. A reload opens the view again, in the new version.
    pub fn view<W: PluginWidget>(
        self,
        command: Command,
        make: impl AsyncFn(Context<S>, String) -> Result<W> + 'static,
    ) -> Self {
        let (name, label) = (command.name.clone(), command.label.clone());
        self.command_with(command, async move |cx, args| {
            let (ui, again) = (cx.ui(), Some((name.clone(), args.clone())));
            ui.open_view(label.as_ref().unwrap_or(&name), again, &mut make(cx, args).await?).await;
            Ok(())
        })
    }
}

impl Ui {
    /// Shows `widget` in place of the prompt, above `buttons`, until the user is done. What they
    /// made of it is then in the widget.
    ///
    /// Tab selects a button and Enter presses it; all other keys go to the widget, and with no
    /// buttons those too. It gives the selected button, or 0 if there is none. `None` if cancelled.
    pub async fn dialog(
        &self,
        title: &str,
        buttons: &[&str],
        widget: &mut dyn PluginWidget,
    ) -> Option<usize> {
        let mut framed = Buttoned { widget, buttons, selected: 0 };
        let place = Place::Dialog(title.into());
        let is_done =
            show(self.member.clone(), self.origin.call, place, Source::Kept(&mut framed)).await;
        is_done.then_some(framed.selected)
    }

    /// Gives `widget` the whole screen. True if it closed itself, rather than being cancelled.
    ///
    /// On a command line whose output is piped, it is printed once instead.
    pub async fn full_screen(&self, title: &str, widget: &mut dyn PluginWidget) -> bool {
        self.open_view(title, None, widget).await
    }

    async fn open_view(
        &self,
        title: &str,
        command: Option<(String, String)>,
        widget: &mut dyn PluginWidget,
    ) -> bool {
        let place =
            Place::View { title: title.into(), command, session: self.origin.session.clone() };
        show(self.member.clone(), self.origin.call, place, Source::Kept(widget)).await
    }
}

/// A widget, a blank row and a row of buttons.
struct Buttoned<'a> {
    widget: &'a mut dyn PluginWidget,
    buttons: &'a [&'a str],
    selected: usize,
}

impl Buttoned<'_> {
    fn own_rows(&self) -> u16 {
        if self.buttons.is_empty() { 0 } else { 2 }
    }
}

impl PluginWidget for Buttoned<'_> {
    fn height(&self, width: u16) -> u16 {
        self.widget.height(width).saturating_add(self.own_rows())
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let above = Rect { height: area.height.saturating_sub(self.own_rows()), ..area };
        if !above.is_empty() {
            self.widget.render(above, buf);
        }
        let buttons = self.buttons.iter().enumerate().flat_map(|(index, label)| {
            let style =
                if index == self.selected { Theme::SELECTED.reversed() } else { Style::new() };
            [Span::styled(format!("[ {label} ]"), style), Span::raw(" ")]
        });
        Line::from_iter(buttons).render(Rect { y: area.bottom() - 1, height: 1, ..area }, buf);
    }

    fn key(&mut self, key: KeyPress) -> Flow {
        let count = self.buttons.len();
        match key {
            KeyPress::Enter if count > 0 => return Flow::Close,
            KeyPress::Tab if count > 0 => self.selected = (self.selected + 1) % count,
            KeyPress::BackTab if count > 0 => self.selected = (self.selected + count - 1) % count,
            key => return self.widget.key(key),
        }
        Flow::Stay
    }

    fn hint(&self) -> String {
        let (own, mut parts) = (self.widget.hint(), Vec::new());
        parts.extend((!own.is_empty()).then_some(&*own));
        parts.extend((self.buttons.len() > 1).then_some("Tab next button"));
        parts.extend((!self.buttons.is_empty()).then_some("Enter presses"));
        parts.join(" · ")
    }

    fn cursor(&self) -> Option<Position> {
        self.widget.cursor()
    }

    fn redraw_after(&self) -> Option<Duration> {
        self.widget.redraw_after()
    }

    fn markdown(&self) -> &str {
        self.widget.markdown()
    }
}
