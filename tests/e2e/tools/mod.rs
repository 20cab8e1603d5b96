//! The built-in tools, and the permissions that they run under.

mod commands;
mod files;
mod permissions;
mod web;
