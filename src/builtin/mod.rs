//! The plugins that ship inside the binary. They use the public plugin API and nothing else of
//! altatui, and run on the engine's thread, so none of their handlers may block.

mod git;
mod mcp;
mod statistics;

use alta_plugin_api::NamedPlugin;

#[derive(Debug)]
pub struct BuiltIn {
    pub id: &'static str,
    /// For lists that are made while it does not run.
    pub description: &'static str,
    /// It runs at every start, so it reads nothing and takes no time. It is given `description`.
    pub make: fn(&str) -> NamedPlugin,
}

pub const ALL: &[BuiltIn] = &[
    BuiltIn {
        id: "git",
        description: "Shows the branch, and offers issues after #.",
        make: git::plugin,
    },
    BuiltIn {
        id: "mcp",
        description: "Gives the model the tools of MCP servers.",
        make: mcp::plugin,
    },
    BuiltIn {
        id: "statistics",
        description: "Sums up each turn, on request.",
        make: statistics::plugin,
    },
];
