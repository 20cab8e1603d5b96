//! Fenced code, highlighted a line at a time. Its rows have no margin, so that they copy whole.

use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::blocks;
use crate::tui::{
    text::{self, Row},
    theme,
};

/// Grammars can take quadratic time on a line, so a longer one stays plain.
const LONGEST_HIGHLIGHTED: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let scoped = |&(name, style): &(&str, Style)| Some((Scope::new(name).ok()?, style));
    theme::SYNTAX.iter().filter_map(scoped).collect()
});

#[derive(Clone)]
pub struct CodeBlock {
    fence: String,
    indent: usize,
    base: Style,
    highlighter: Option<Highlighter>,
}

impl CodeBlock {
    pub fn open(line: &str, base: Style, out: &mut Vec<Row>) -> Self {
        let opening = line.trim_start();
        let info = opening.trim_start_matches(if opening.starts_with('`') { '`' } else { '~' });
        let language = info.trim_start().split([' ', ',', ':', '{']).next().unwrap_or_default();
        out.push(text::row(format!("╭─ {}", info.trim()).trim_end(), theme::QUIET));
        Self {
            fence: opening[..opening.len() - info.len()].to_owned(),
            indent: blocks::indent(line),
            base,
            highlighter: Highlighter::new(language),
        }
    }

    /// The row for a line of code; none for the line that closes the block.
    pub fn line(&mut self, line: &str) -> Option<Row> {
        let code = blocks::unindent(line, self.indent);
        if code.trim().starts_with(&self.fence)
            && self.is_all_fence(code)
            && blocks::indent(code) < 4
        {
            return None;
        }
        let highlighter = self.highlighter.as_mut().filter(|_| code.len() <= LONGEST_HIGHLIGHTED);
        let highlighted = highlighter.and_then(|it| it.line(code, self.base));
        Some(highlighted.unwrap_or_else(|| text::row(code, self.base)))
    }

    /// The row for a line that is not complete; of a very long one, its end.
    pub fn preview(&self, line: &str) -> Option<Row> {
        let end =
            &line[line.ceil_char_boundary(line.len().saturating_sub(4 * LONGEST_HIGHLIGHTED))..];
        if self.is_all_fence(end) { None } else { self.clone().line(end) }
    }

    fn is_all_fence(&self, line: &str) -> bool {
        line.trim().chars().all(|c| self.fence.starts_with(c))
    }
}

pub fn closing_row() -> Row {
    text::row("╰─", theme::QUIET)
}

#[derive(Clone)]
struct Highlighter {
    state: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    fn new(language: &str) -> Option<Self> {
        let token = match language {
            "" | "text" => return None,
            "shell" | "console" => "sh",
            "jsx" => "tsx",
            other => other,
        };
        let state = ParseState::new(SYNTAXES.find_syntax_by_token(token)?);
        Some(Self { state, scopes: ScopeStack::new() })
    }

    fn line(&mut self, code: &str, base: Style) -> Option<Row> {
        let changes = self.state.parse_line(&format!("{code}\n"), &SYNTAXES).ok()?;
        let (mut spans, mut done) = (Vec::new(), 0);
        let mut add = |scopes: &ScopeStack, end: usize| {
            if let Some(piece) = code.get(done..end.min(code.len())).filter(|it| !it.is_empty()) {
                text::append(&mut spans, &text::clean(piece), base.patch(style(scopes)));
                done += piece.len();
            }
        };
        for (offset, change) in &changes {
            add(&self.scopes, *offset);
            self.scopes.apply(change).ok()?;
        }
        add(&self.scopes, code.len());
        Some(spans.into())
    }
}

/// The style of the innermost scope that has one.
fn style(scopes: &ScopeStack) -> Style {
    let styled = |scope: &Scope| STYLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(styled).map_or(theme::PLAIN, |(_, style)| *style)
}
