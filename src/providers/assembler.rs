//! A reply while it arrives.

use std::collections::HashSet;

use serde_json::Value;

use super::{Block, BlockKind, Finish, Reply, Response, ToolCall, Usage};
use crate::protocol::Stream;

/// Protocols write into this; it passes text on as it comes.
pub(super) struct Assembler<'a> {
    /// Each block, with the protocol's own number for it.
    blocks: Vec<(Option<u64>, Block)>,
    on_delta: &'a mut dyn FnMut(Stream, &str),
    progressed: bool,
    pub usage: Usage,
    /// Set once the server has said that the reply is over.
    pub finish: Option<Finish>,
    /// Set once nothing of use can follow.
    pub closed: bool,
}

impl<'a> Assembler<'a> {
    pub fn new(on_delta: &'a mut dyn FnMut(Stream, &str)) -> Self {
        let usage = Usage::default();
        Self { blocks: Vec::new(), on_delta, progressed: false, usage, finish: None, closed: false }
    }

    /// Whether the reply grew since this was last asked. A keep-alive does not make it grow.
    pub fn take_progress(&mut self) -> bool {
        std::mem::take(&mut self.progressed)
    }

    pub fn open(&mut self, number: Option<u64>, kind: BlockKind) -> &mut Block {
        self.progressed = true;
        &mut self.blocks.push_mut((number, Block { kind, opaque: Value::Null })).1
    }

    /// The latest block that `wanted` accepts.
    pub fn find(&mut self, wanted: impl Fn(Option<u64>, &Block) -> bool) -> Option<&mut Block> {
        let (_, block) = self.blocks.iter_mut().rfind(|(number, block)| wanted(*number, block))?;
        self.progressed = true;
        Some(block)
    }

    /// The latest block with this number; without a number, the latest of all.
    pub fn numbered(&mut self, wanted: Option<u64>) -> Option<&mut Block> {
        self.find(|number, _| wanted.is_none() || number == wanted)
    }

    /// Adds text to the last block if that is of this stream, and to a new block otherwise.
    pub fn write(&mut self, stream: Stream, more: &str) {
        if more.is_empty() {
            return;
        }
        self.progressed = true;
        (self.on_delta)(stream, more);
        match (stream, self.blocks.last_mut().map(|(_, block)| &mut block.kind)) {
            (Stream::Answer, Some(BlockKind::Text(text)))
            | (Stream::Reasoning, Some(BlockKind::Reasoning(text))) => {
                text.push_str(more);
            }
            (Stream::Answer, _) => _ = self.open(None, BlockKind::Text(more.into())),
            (Stream::Reasoning, _) => _ = self.open(None, BlockKind::Reasoning(more.into())),
        }
    }

    /// The whole response, or none if the server never said that it was over.
    pub fn into_response(self, origin: String) -> Option<Response> {
        let mut blocks: Vec<_> = self.blocks.into_iter().map(|(_, block)| block).collect();
        let mut ids = HashSet::new();
        for block in &mut blocks {
            if let BlockKind::Call(ToolCall { id, .. }) = &mut block.kind
                && (id.is_empty() || !ids.insert(id.clone()))
            {
                *id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
        }
        Some(Response { reply: Reply { origin, blocks }, finish: self.finish?, usage: self.usage })
    }
}
