//! Plugins, built with the real cargo and run as real processes.

mod agent;
mod building;
mod command_line;
mod guards;
mod hooks;
mod live;
mod mcp;
mod moments;
mod samples;
mod services;
mod settings;
mod shipped;
mod supervision;
