//! Images that a server would not take. They stay in the session, but not in its requests.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{Content, Image, Message};

const NOTE: &str = "\n[An image is left out here: the server would not take it.]";

/// By a hash of each.
#[derive(Clone, Default)]
pub(super) struct RefusedImages(HashSet<u64>);

impl RefusedImages {
    /// Adds all that these messages have. False if none of them is new.
    pub fn add(&mut self, messages: &[Message]) -> bool {
        let before = self.0.len();
        for message in messages {
            match message {
                Message::User(content) => self.0.extend(content.images.iter().map(hash)),
                Message::ToolResult(result) => {
                    self.0.extend(result.content.images.iter().map(hash))
                }
                Message::Assistant(_) => {}
            }
        }
        self.0.len() > before
    }

    /// The messages with a note in the place of each.
    pub fn leave_out<'a>(&self, messages: &'a [Message]) -> Cow<'a, [Message]> {
        if self.0.is_empty() {
            return messages.into();
        }
        let mut messages = messages.to_vec();
        for message in &mut messages {
            let Content { text, images } = match message {
                Message::User(content) => content,
                Message::ToolResult(result) => &mut result.content,
                Message::Assistant(_) => continue,
            };
            text.extend(images.extract_if(.., |image| self.0.contains(&hash(image))).map(|_| NOTE));
        }
        messages.into()
    }
}

fn hash(image: &Image) -> u64 {
    let mut hasher = DefaultHasher::new();
    image.base64.hash(&mut hasher);
    hasher.finish()
}
