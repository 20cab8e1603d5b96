//! `read_file`.

use std::{
    io::{self, BufRead, BufReader, Read},
    ops::Range,
};

use anyhow::{Context as _, bail, ensure};
use bstr::ByteSlice;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{
    Action, Builtin, Context, Kind, Output, Parameter, Running, Signature, Workspace, blocking,
    counted, image,
    text::BOM,
    workspace::{ALL_LINES, WHOLE_FILE_LIMIT},
};
use crate::{
    policy::{Access, Place},
    providers::Content,
};

const DEFAULT_LINES: usize = 2000;
const LINE_LIMIT: usize = 2000;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "read_file",
        description: "Read a text file, with line numbers, or view an image.",
        parameters: &[
            Parameter::required("path", Kind::Text, ""),
            Parameter::optional("offset", Kind::Count, "First line, from 1"),
            Parameter::optional("limit", Kind::Count, "Number of lines; default 2000"),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { path, offset, limit } = serde_json::from_value(arguments)?;
        let place = Place::new(paths.absolute(path));
        let (first, limit) =
            (offset.unwrap_or(1).max(1), limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES));
        Ok(Box::new(ReadFile { name: paths.display(place.named()), place, first, limit }))
    },
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

struct ReadFile {
    place: Place,
    name: String,
    first: usize,
    limit: usize,
}

impl Action for ReadFile {
    fn heading(&self) -> (String, String) {
        ("Read".into(), self.name.clone())
    }

    fn access(&self) -> Access {
        Access::Read(self.place.clone())
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let Context { workspace, output_limit, cancel, .. } = context;
        blocking(move || self.read(&workspace, output_limit, &cancel))
    }
}

impl ReadFile {
    fn read(
        &self,
        workspace: &Workspace,
        budget: usize,
        cancel: &CancellationToken,
    ) -> anyhow::Result<Output> {
        let name = &self.name;
        let Some((mut file, size)) = workspace.open(&self.place)? else {
            return workspace.missing(&self.place);
        };
        let (mut start, at_once) =
            (Vec::new(), if size <= WHOLE_FILE_LIMIT { WHOLE_FILE_LIMIT } else { 8192 });
        file.by_ref()
            .take(at_once)
            .read_to_end(&mut start)
            .with_context(|| format!("cannot read {name}"))?;
        if let Some(image) = image::load(&start) {
            ensure!(size <= WHOLE_FILE_LIMIT, "{name} is too large an image; scale it down first");
            let (image, words) = image.with_context(|| format!("cannot show {name}"))?;
            let content = Content { text: format!("{name}: {words}"), images: vec![image] };
            return Ok(Output { content, summary: words, ..Output::default() });
        }
        if start.iter().take(8192).any(|byte| *byte == 0) {
            bail!("{name} is binary or UTF-16 ({size} bytes); look at it with a command");
        }
        let mut lines = BufReader::new(start.strip_prefix(BOM).unwrap_or(&start).chain(file));
        let (output, shown) = self
            .window(&mut lines, budget, cancel)
            .with_context(|| format!("cannot read {name}"))?;
        workspace.mark_seen(self.place.real(), &start, shown);
        Ok(output)
    }

    /// With the numbers of the lines that it shows.
    fn window(
        &self,
        lines: &mut impl BufRead,
        budget: usize,
        cancel: &CancellationToken,
    ) -> anyhow::Result<(Output, Range<usize>)> {
        let (mut text, mut line, mut number) = (String::new(), Vec::new(), 0);
        while text.len() < budget && number < (self.first - 1).saturating_add(self.limit) {
            let Some(skipped) = next_line(lines, &mut line, cancel)? else { break };
            number += 1;
            if number >= self.first {
                let shown = ByteSlice::lines(&line[..]).next().unwrap_or_default().to_str_lossy();
                let note = if skipped > 0 {
                    format!(" [… {skipped} more bytes in this line]")
                } else {
                    String::new()
                };
                text += &format!("{number}\t{shown}{note}\n");
            }
        }
        if number == 0 {
            return Ok((Output::new("(empty file)".into(), "empty".into()), ALL_LINES));
        }
        ensure!(number >= self.first, "it has only {}", counted(number, "line"));
        let has_more = !lines.fill_buf()?.is_empty();
        if has_more {
            text += &format!("[The file goes on; continue with offset {}.]\n", number + 1);
        }
        let summary = if has_more || self.first > 1 {
            format!("lines {}-{number}", self.first)
        } else {
            counted(number, "line")
        };
        Ok((
            Output::new(text, summary),
            self.first..if has_more { number + 1 } else { ALL_LINES.end },
        ))
    }
}

/// Reads the start of a line and passes over the rest, whose length it returns.
fn next_line(
    lines: &mut impl BufRead,
    line: &mut Vec<u8>,
    cancel: &CancellationToken,
) -> io::Result<Option<usize>> {
    line.clear();
    if lines.take(LINE_LIMIT as u64).read_until(b'\n', line)? == 0 {
        return Ok(None);
    }
    let (mut skipped, mut ended) = (0, line.ends_with(b"\n"));
    while !ended && !cancel.is_cancelled() {
        let buffer = lines.fill_buf()?;
        let newline = buffer.find_byte(b'\n');
        let length = newline.unwrap_or(buffer.len());
        (skipped, ended) = (skipped + length, newline.is_some() || buffer.is_empty());
        lines.consume(length + usize::from(newline.is_some()));
    }
    if cancel.is_cancelled() { Err(io::Error::other("stopped")) } else { Ok(Some(skipped)) }
}
