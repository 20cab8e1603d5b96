//! Editing a file's text while every byte outside the edit stays as it is.

use std::ops::Range;

use bstr::ByteSlice;

pub(super) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A file's bytes, with a plain view of them: no byte-order mark, and `\n` for every line end.
pub(super) struct Text<'a> {
    raw: &'a [u8],
    plain: Vec<u8>,
    bom: usize,
    /// The offsets in `plain` of the newlines that are `\r\n` in the file.
    crlf: Vec<usize>,
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a [u8]) -> Self {
        let bom = if raw.starts_with(BOM) { BOM.len() } else { 0 };
        let body = &raw[bom..];
        let crlf = body.find_iter("\r\n").enumerate().map(|(removed, at)| at - removed).collect();
        Self { raw, plain: body.replace("\r\n", "\n"), bom, crlf }
    }

    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    /// The file with ranges of the plain view, ascending and apart, replaced by plain text.
    pub fn splice<'e>(&self, edits: impl IntoIterator<Item = (Range<usize>, &'e [u8])>) -> Vec<u8> {
        let (mut result, mut copied) = (Vec::with_capacity(self.raw.len()), 0);
        for (range, new) in
            edits.into_iter().flat_map(|(range, new)| self.changed_parts(range, new))
        {
            result.extend(&self.raw[copied..self.raw_offset(range.start)]);
            result.extend(new.replace("\n", self.line_end_at(range.start)));
            copied = self.raw_offset(range.end);
        }
        result.extend(&self.raw[copied..]);
        result
    }

    /// The edit without the lines that it only repeats, which keep their own line ends.
    fn changed_parts<'e>(
        &self,
        range: Range<usize>,
        new: &'e [u8],
    ) -> Vec<(Range<usize>, &'e [u8])> {
        let old = &self.plain[range.clone()];
        if self.crlf.is_empty() {
            return vec![(range, new)];
        }
        let lines = |text: &[u8]| -> Vec<usize> {
            [0].into_iter()
                .chain(text.lines_with_terminator().scan(0, |end, line| {
                    *end += line.len();
                    Some(*end)
                }))
                .collect()
        };
        let (old_starts, new_starts) = (lines(old), lines(new));
        let (old_lines, new_lines): (Vec<_>, Vec<_>) =
            (old.lines_with_terminator().collect(), new.lines_with_terminator().collect());
        let deadline = std::time::Instant::now() + std::time::Duration::from_millis(200);
        let steps = similar::capture_diff_slices_deadline(
            similar::Algorithm::Myers,
            &old_lines,
            &new_lines,
            Some(deadline),
        );
        // The positions are counted here, since a step's own is loose on the side where it is empty.
        let (mut old_at, mut new_at, mut parts) = (0, 0, Vec::new());
        for step in steps {
            let (old_end, new_end) =
                (old_at + step.old_range().len(), new_at + step.new_range().len());
            if step.tag() != similar::DiffTag::Equal {
                parts.push((
                    range.start + old_starts[old_at]..range.start + old_starts[old_end],
                    &new[new_starts[new_at]..new_starts[new_end]],
                ));
            }
            (old_at, new_at) = (old_end, new_end);
        }
        parts
    }

    fn raw_offset(&self, offset: usize) -> usize {
        self.bom + offset + self.crlf.partition_point(|at| *at < offset)
    }

    /// How the line at `offset` ends; for a last line without an end, how the one before does.
    fn line_end_at(&self, offset: usize) -> &'static str {
        let newline = || {
            self.plain[offset..]
                .find_byte(b'\n')
                .map(|at| offset + at)
                .or_else(|| self.plain.rfind_byte(b'\n'))
        };
        let is_crlf = !self.crlf.is_empty()
            && newline().is_some_and(|at| self.crlf.binary_search(&at).is_ok());
        if is_crlf { "\r\n" } else { "\n" }
    }

    /// The line, counted from 1, that `offset` is in.
    pub fn line_at(&self, offset: usize) -> usize {
        self.plain[..offset].find_iter("\n").count() + 1
    }

    /// The lines that are most like `wanted`, numbered, for an error that the model can act on.
    pub fn nearest(&self, wanted: &str) -> Option<String> {
        let clip = |line: &str| line.trim()[..line.trim().floor_char_boundary(120)].to_owned();
        let sought: Vec<_> = wanted.lines().map(clip).collect();
        let lines: Vec<_> =
            self.plain.lines().take(50_000).map(|line| line.to_str_lossy()).collect();
        let clipped: Vec<_> = lines.iter().map(|line| clip(line)).collect();
        let probes: Vec<_> = sought
            .iter()
            .enumerate()
            .filter(|(_, line)| line.len() > 3 || sought.len() == 1)
            .take(4)
            .collect();
        let likeness = |start: usize| -> f64 {
            let like = |(at, probe): &(usize, &String)| {
                clipped.get(start + at).map_or(0.0, |line| strsim::sorensen_dice(line, probe))
            };
            probes.iter().map(like).sum()
        };
        let (score, start) = (0..lines.len())
            .rev()
            .map(|start| (likeness(start), start))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        let shown = lines.iter().enumerate().skip(start).take(sought.len().min(30));
        let numbered = shown.map(|(index, line)| {
            format!("{}\t{}\n", index + 1, &line[..line.floor_char_boundary(400)])
        });
        (score > 0.25 * probes.len() as f64).then(|| numbered.collect())
    }
}

/// A model's text in the form of [`Text::plain`].
pub(super) fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edit_changes_its_range_and_no_other_byte(
            bom in any::<bool>(),
            before in prop::string::bytes_regex("(?-u)([ab\\xff]|\n|\r\n){0,12}").unwrap(),
            old in "([ab]|\n|\r\n){0,8}",
            after in prop::string::bytes_regex("(?-u)([ab\\xff]|\n|\r\n){0,12}").unwrap(),
            new in "[abc\n]{0,8}",
        ) {
            let head = [if bom { BOM } else { b"" }, &before].concat();
            let raw = [&head, old.as_bytes(), &after].concat();
            let start = Text::new(&head).plain().len();
            let edited = Text::new(&raw).splice([(start..start + plain(&old).len(), new.as_bytes())]);
            let middle = edited.strip_prefix(&head[..]).and_then(|rest| rest.strip_suffix(&after[..]));
            prop_assert_eq!(middle.map(|it| it.replace("\r\n", "\n")), Some(new.into_bytes()));
            let (all, crlf) = (raw.find_iter("\n").count(), raw.find_iter("\r\n").count());
            if all == crlf && all > 0 {
                prop_assert_eq!(edited.find_iter("\n").count(), edited.find_iter("\r\n").count());
            } else if crlf == 0 {
                prop_assert!(!edited.contains(&b'\r'));
            }
        }
    }
}
