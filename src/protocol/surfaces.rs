//! What plugins put on screen, and the room that each place has for it.

use std::rc::Rc;

pub use alta_plugin_api::{
    Availability, Card, KeyPress, Region, StatusItem,
    frame::{Frame, Patch, Place, Run, Viewport},
    wire::Trigger,
};
use serde::{Deserialize, Serialize};

use super::{Item, Size, Theme};

/// No terminal has room for more rows beside its prompt.
const MOST_ROWS: u16 = 100;
/// What is printed scrolls, so the screen is no limit to it.
const MOST_PRINTED_ROWS: u16 = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SurfaceId(pub u64);

/// A plugin's widget as it was last drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Surface {
    pub id: SurfaceId,
    pub plugin: String,
    pub place: Place,
    /// None until it has been.
    pub frame: Option<Rc<Frame>>,
    /// Whether the plugin is overdue with a frame.
    pub is_stalled: bool,
}

/// What the prompt and the palette offer of plugins, besides their commands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offers {
    pub triggers: Vec<Trigger>,
    /// By `PLUGIN.KEY`.
    pub settings: Vec<(String, Item)>,
}

/// A picker's question to its plugin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub trigger: Trigger,
    pub query: String,
}

/// What is left of a terminal for a widget, once a front end has drawn its own parts around it.
pub fn viewport(place: &Place, size: Size, theme: Theme) -> Viewport {
    let less = |own_rows| size.rows.saturating_sub(own_rows).clamp(1, MOST_ROWS);
    let (indent, rows) = match place {
        Place::Region(Region::Welcome) => (0, less(8)),
        Place::Region(_) => (0, less(3).div_ceil(2)),
        Place::Dialog(_) => (2, less(5)),
        Place::Card(..) | Place::Tool(_) => (2, less(7)),
        Place::View { .. } => (0, size.rows.saturating_sub(3).max(1)),
        Place::Output => (0, MOST_PRINTED_ROWS),
    };
    let columns = size.columns.saturating_sub(1 + indent).max(1);
    Viewport { columns, rows, fills: matches!(place, Place::View { .. }), theme }
}
