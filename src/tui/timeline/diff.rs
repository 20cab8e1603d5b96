//! Diffs as rows, with the number of each line.

use crate::{
    protocol::Diff,
    tui::{
        text::{self, Row},
        theme,
    },
};

/// All lines of the diffs, each file under its path unless that is `heading`. Rows are not wrapped.
pub fn rows(diffs: &[Diff], heading: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    for diff in diffs {
        if diff.path != heading {
            rows.push(text::row(format!("  {}", diff.path), theme::STRONG));
        }
        let (mut old, mut new) = (0_usize, 0_usize);
        for (index, line) in diff.hunks.lines().enumerate() {
            let (sign, code) = line.split_at(line.ceil_char_boundary(1));
            let (number, style) = match sign {
                "@" => {
                    (old, new) = (first_line(line, '-'), first_line(line, '+'));
                    rows.extend((index > 0).then(|| text::row("     …", theme::QUIET)));
                    continue;
                }
                "+" => (new, theme::GOOD),
                "-" => (old, theme::BAD),
                " " => (new, theme::QUIET),
                _ => {
                    rows.push(text::row(format!("       {line}"), theme::QUIET));
                    continue;
                }
            };
            old = old.saturating_add((sign != "+").into());
            new = new.saturating_add((sign != "-").into());
            let number = text::span(format!("{number:>6} "), theme::QUIET);
            rows.push(vec![number, text::span(format!("{sign} {code}"), style)].into());
        }
    }
    rows
}

/// Where one side of a hunk begins, by its header: `@@ -12,3 +12,4 @@`.
fn first_line(header: &str, side: char) -> usize {
    let range = header.split(' ').find_map(|word| word.strip_prefix(side));
    range.and_then(|range| range.split(',').next()?.parse().ok()).unwrap_or(0)
}
