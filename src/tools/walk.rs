//! The files that `grep` and `list_dir` see.

use anyhow::Context as _;
use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;

use super::Context;
use crate::policy::Place;

pub(super) fn walker(root: &Place, context: &Context) -> anyhow::Result<WalkBuilder> {
    if !root.real().exists() {
        return context.workspace.missing(root);
    }
    Ok(context.policy.read_filter(root).walk(root.real()))
}

/// Matches paths from the root of a walk. A pattern without a slash matches at any depth.
pub(super) struct PathGlob {
    matcher: GlobMatcher,
    negated: bool,
}

impl PathGlob {
    pub fn new(written: &str) -> anyhow::Result<Self> {
        let pattern = written.trim_start_matches('!').trim_start_matches("./");
        let anchored =
            if pattern.contains('/') { pattern.to_owned() } else { format!("**/{pattern}") };
        let glob = GlobBuilder::new(&anchored)
            .literal_separator(true)
            .build()
            .context("`glob` is not valid")?;
        Ok(Self { matcher: glob.compile_matcher(), negated: written.starts_with('!') })
    }

    /// Models write a pattern from the folder that they search, or from the working folder.
    pub fn admits(&self, path: &std::path::Path, bases: [&std::path::Path; 2]) -> bool {
        self.negated
            != bases
                .iter()
                .any(|base| self.matcher.is_match(path.strip_prefix(base).unwrap_or(path)))
    }
}
