//! Write plugins for altatui.

pub mod frame;
