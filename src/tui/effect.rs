//! What the parts of the screen want done. They do no I/O themselves: the event loop does.

use super::{Exit, terminal::Message};
use crate::protocol::{Request, SourceLocation};

pub enum Effect {
    Send(Request),
    Tell(Message),
    Redraw,
    Suspend,
    /// Let the user edit this draft, and put the result in its place.
    EditDraft(String),
    Open(SourceLocation),
    Leave(Exit),
}
