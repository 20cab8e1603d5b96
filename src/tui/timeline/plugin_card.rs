//! A plugin's card, while it is live and once it is final.

use super::Detail;
use crate::{
    protocol::{Card, Place, PluginCard},
    tui::{
        surfaces::{self, Pane, markdown_rows},
        text::{self, Row},
        theme,
    },
};

/// Nothing, unless the pane is a card of this session.
pub fn live_rows(pane: &mut Pane, session: &str, width: usize, height: usize) -> Vec<Row> {
    let Place::Card(own, card) = pane.surface.place.clone() else { return Vec::new() };
    if own.is_some_and(|own| own != session) || height == 0 {
        return Vec::new();
    }
    let body = pane.panel(width.saturating_sub(2), height - 1).rows;
    headed("◇", &pane.surface.plugin, &card, body, width)
}

pub fn rows(
    PluginCard { plugin, card, frame }: &PluginCard,
    detail: Detail,
    width: usize,
) -> Vec<Row> {
    let inner = width.saturating_sub(2);
    let mut body = match frame.as_ref().filter(|frame| surfaces::fits(frame, inner)) {
        Some(frame) => surfaces::frame_rows(frame, inner),
        None => markdown_rows(&card.markdown, inner),
    };
    for (title, text) in &card.details {
        match detail {
            Detail::Folded => {
                body.push(text::clip(
                    text::span(format!("▸ {title} (in /transcript)"), theme::QUIET),
                    inner,
                ));
            }
            Detail::Whole => {
                body.extend([Row::default(), text::row(format!("▾ {title}"), theme::STRONG)]);
                body.extend(markdown_rows(text, inner));
            }
        }
    }
    headed("◆", plugin, card, body, width)
}

/// The plugin's name is never cut off, so that no card can pass for altatui's or the model's.
fn headed(mark: &str, plugin: &str, card: &Card, body: Vec<Row>, width: usize) -> Vec<Row> {
    let start =
        vec![text::span(format!("{mark} "), theme::ACCENT), text::span(&card.title, theme::STRONG)];
    let mut heading = text::clip(start, width.saturating_sub(plugin.len() + 3));
    heading.push_span(text::span(format!(" · {plugin}"), theme::QUIET));
    [vec![heading], surfaces::indented(body).rows].concat()
}
