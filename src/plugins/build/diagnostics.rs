//! The compiler's messages, pointed at the author's files rather than at the copy that was built.

use std::path::Path;

use cargo_metadata::diagnostic::{self as rustc, DiagnosticLevel, DiagnosticSpan};

use super::ENTRY;
use crate::protocol::{Diagnostic, SourceLocation};

/// More than this helps nobody, and would fill a model's context.
const MAX_DIAGNOSTICS: usize = 20;

/// Errors first.
pub fn translate(said: &[rustc::Diagnostic], folder: &Path) -> Vec<Diagnostic> {
    let mut all: Vec<_> = said.iter().filter_map(|one| translate_one(one, folder)).collect();
    all.sort_by_key(|diagnostic| !diagnostic.is_error);
    all.dedup();
    all.truncate(MAX_DIAGNOSTICS);
    all
}

fn translate_one(said: &rustc::Diagnostic, folder: &Path) -> Option<Diagnostic> {
    let is_error = matches!(said.level, DiagnosticLevel::Error | DiagnosticLevel::Ice);
    let location =
        said.spans.iter().filter(|span| span.is_primary).find_map(own_span).map(|span| {
            SourceLocation {
                file: folder.join(&span.file_name),
                line: span.line_start.try_into().unwrap_or(1),
                column: span.column_start.try_into().unwrap_or(1),
            }
        });
    let rendered = said.rendered.as_deref().unwrap_or(&said.message).trim_end();
    let rendered: Vec<_> = rendered.lines().map(|line| relocate(line, folder)).collect();
    let (message, rendered) = (said.message.clone(), rendered.join("\n"));
    (is_error || location.is_some()).then_some(Diagnostic { is_error, message, location, rendered })
}

/// The place in the author's code. Only its paths are relative; a macro leads back to its use.
fn own_span(span: &DiagnosticSpan) -> Option<&DiagnosticSpan> {
    match Path::new(&span.file_name).is_relative() {
        true => Some(span),
        false => own_span(&span.expansion.as_ref()?.span),
    }
}

fn relocate(line: &str, folder: &Path) -> String {
    match line.trim_start().split_at_checked(4) {
        Some(("--> " | "::: ", place)) => {
            line.replace(place, &folder.join(place).to_string_lossy())
        }
        _ => line.into(),
    }
}

/// An error that is not the compiler's, at a line of `plugin.rs` if it has one.
pub fn plain(text: &str, folder: &Path, line: Option<u32>) -> Diagnostic {
    let text = text.strip_prefix("error: ").unwrap_or(text);
    let location = line.map(|line| SourceLocation { file: folder.join(ENTRY), line, column: 1 });
    let place = location.as_ref().map(|at| format!("\n --> {}:{}:1", at.file.display(), at.line));
    let (message, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
    let rendered = format!("error: {message}{}{rest}", place.unwrap_or_default());
    Diagnostic { is_error: true, message: message.into(), location, rendered }
}
