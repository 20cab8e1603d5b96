//! The head and tail of output of any length, in bounded memory.

use bstr::ByteSlice;

pub struct Excerpt {
    half: usize,
    head: Vec<u8>,
    /// At least the last `half` bytes after the head, and at most twice that.
    tail: Vec<u8>,
    total: u64,
}

impl Excerpt {
    pub fn new(limit: usize) -> Self {
        Self { half: limit / 2, head: Vec::new(), tail: Vec::new(), total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (for_head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(&rest[rest.len().saturating_sub(self.half * 2)..]);
        if self.tail.len() > self.half * 2 {
            self.tail.drain(..self.tail.len() - self.half);
        }
    }

    /// The output as text, with a note where some was left out.
    pub fn text(&self) -> String {
        if self.head.contains(&0) && self.head.to_str().is_err() {
            return format!("[{} bytes of binary output left out]", self.total);
        }
        let text = if self.total <= self.half as u64 * 2 {
            [&self.head[..], &self.tail].concat().to_str_lossy().into_owned()
        } else {
            // Whole lines, unless that would cost much of what is kept.
            let head = self
                .head
                .rfind_byte(b'\n')
                .filter(|at| *at > self.half / 2)
                .map_or(&self.head[..], |at| &self.head[..at]);
            let tail = &self.tail[self.tail.len().saturating_sub(self.half)..];
            let tail = tail
                .find_byte(b'\n')
                .filter(|at| *at < self.half / 2)
                .map_or(tail, |at| &tail[at + 1..]);
            let left_out = self.total - (head.len() + tail.len()) as u64;
            format!(
                "{}\n[… {left_out} bytes left out …]\n{}",
                head.to_str_lossy(),
                tail.to_str_lossy()
            )
        };
        text.replace('\0', "\u{2400}")
    }
}

/// `text`, or its head and tail if it is longer than `limit` bytes.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut excerpt = Excerpt::new(limit);
    excerpt.push(text.as_bytes());
    excerpt.text()
}
