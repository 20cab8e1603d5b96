//! Keeping a widget on screen, wherever that is: drawing it when it is due, and sending what changed.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    rc::Rc,
    time::Duration,
};

use ratatui::{buffer::Buffer, layout::Rect};
use tokio::time::{Instant, sleep_until};

use crate::{
    Flow, KeyPress, PluginWidget, Theme,
    frame::{Frame, Input, Place, Run, Viewport},
    member::{Member, panicked},
    wire::Service,
};

/// What changes by itself is drawn no more often than this. A key is answered at once.
const FRAME: Duration = Duration::from_millis(33);
pub(crate) const LONGEST_MARKDOWN: usize = 64 << 10;

pub(crate) type Factory = Rc<dyn Fn() -> Box<dyn PluginWidget>>;

pub(crate) enum Source<'a> {
    Kept(&'a mut dyn PluginWidget),
    Made(Factory),
}

/// Opens a surface at once, and serves it until it is closed. True if the widget closed it.
pub(crate) fn show<'a>(
    member: Rc<Member>,
    call: Option<u64>,
    place: Place,
    mut source: Source<'a>,
) -> Pin<Box<dyn Future<Output = bool> + 'a>> {
    let is_view = matches!(place, Place::View { .. });
    let opened = member.request(call, Service::Surface(place)).map(|it| (it.listen(), it));
    Box::pin(async move {
        let Ok((mut inputs, mut request)) = opened else { return false };
        let (mut changes, id) = (member.changes.subscribe(), &member.setup().id);
        let (mut viewport, mut shown, mut drawn_at) = (None, Frame::default(), Instant::now());
        let (mut due, mut is_outdated) = (None, false);
        loop {
            let input = tokio::select! {
                biased;
                Some(input) = inputs.recv() => Some(input),
                _ = &mut request.reply => return false,
                () = sleep_until(due.unwrap_or(drawn_at)), if due.is_some() => None,
                Ok(()) = changes.changed(), if viewport.is_some() && !is_outdated => {
                    (due, is_outdated) = (Some(drawn_at + FRAME), true);
                    continue;
                }
            };
            let (answers, mut failure) = (input.is_some(), None);
            match input {
                Some(Input::Resize(room)) => viewport = Some(room),
                Some(Input::Key(key)) => match guarded(id, || source.key(key.clone())) {
                    Ok(Flow::Close) => return true,
                    Ok(Flow::Ignored) if is_view && key == KeyPress::Char('q') => return false,
                    outcome => failure = outcome.err(),
                },
                None => {}
            }
            let Some(viewport) = viewport else { continue };
            changes.mark_unchanged();
            let (frame, wait) =
                failure.map_or_else(|| source.draw(id, viewport), |notice| (notice, None));
            (drawn_at, is_outdated) = (Instant::now(), false);
            due = wait.and_then(|wait| drawn_at.checked_add(wait.max(FRAME)));
            if answers || frame != shown {
                request.patch(frame.changes_since(&shown, answers));
                shown = frame;
            }
        }
    })
}

impl Source<'_> {
    fn key(&mut self, key: KeyPress) -> Flow {
        match self {
            Self::Kept(widget) => widget.key(key),
            Self::Made(_) => Flow::Ignored,
        }
    }

    /// The frame, and how soon the widget wants the next.
    pub(crate) fn draw(&mut self, plugin: &str, viewport: Viewport) -> (Frame, Option<Duration>) {
        viewport.theme.make_current();
        let drawn = guarded(plugin, || match self {
            Self::Kept(widget) => render(*widget, viewport),
            Self::Made(make) => render(&mut *make(), viewport),
        });
        drawn.unwrap_or_else(|notice| (notice, None))
    }
}

/// A panic becomes a frame of one line.
fn guarded<T>(plugin: &str, work: impl FnOnce() -> T) -> Result<T, Frame> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = format!("{plugin} {}", panicked(&*panic)).chars().take(200).collect();
        Frame { rows: vec![vec![Run { text, style: Theme::BAD }]], ..Frame::default() }
    })
}

fn render(widget: &mut dyn PluginWidget, viewport: Viewport) -> (Frame, Option<Duration>) {
    let Viewport { columns, rows, fills, .. } = viewport;
    let fills = fills && widget.markdown().is_empty();
    let height = if fills { rows } else { widget.height(columns).min(rows) };
    let (area, mut frame) = (Rect::new(0, 0, columns, height), Frame::default());
    if !area.is_empty() {
        let mut buffer = Buffer::empty(area);
        widget.render(area, &mut buffer);
        frame.rows =
            buffer.content.chunks(columns.into()).take(height.into()).map(Run::of_cells).collect();
        frame.cursor = widget.cursor().filter(|at| area.contains(*at)).map(Into::into);
    }
    let markdown = widget.markdown();
    frame.markdown = markdown[..markdown.floor_char_boundary(LONGEST_MARKDOWN)].into();
    frame.hint = widget.hint();
    (frame, widget.redraw_after())
}
