//! Plugins, built with the real cargo and run as real processes.

mod agent;
mod building;
mod command_line;
mod hooks;
mod live;
mod shipped;
mod supervision;
