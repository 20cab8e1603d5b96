//! Plugins, built with the real cargo and run as real processes.

mod agent;
mod building;
mod calls;
mod command_line;
mod events;
mod failures;
mod guards;
mod hooks;
mod live;
mod mcp;
mod overlaps;
mod providers;
mod requests;
mod runs;
mod samples;
mod services;
mod settings;
mod shipped;
mod supervision;
