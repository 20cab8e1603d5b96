//! What waits to be told to one observing process. A slow one costs no time and bounded memory.

use std::collections::{BTreeMap, VecDeque};

use alta_plugin_api::{
    Event,
    wire::{Key, Payload},
};
use serde_json::{Value, json};

const MAX_LETTERS: usize = 1000;
const MAX_BYTES: usize = 8 << 20;

pub struct Letter {
    pub key: Key,
    pub session: Option<String>,
    pub news: News,
}

#[derive(Clone)]
pub enum News {
    Event(Payload),
    Delta(alta_plugin_api::Delta),
    /// What is rare, and never dropped.
    Other(Value),
}

#[derive(Default)]
pub struct Mailbox {
    letters: VecDeque<Letter>,
    bytes: usize,
    missed: BTreeMap<Key, u64>,
}

impl News {
    pub fn event(event: &Event) -> Self {
        Self::Event(json!(event).into())
    }

    pub fn into_json(self) -> Payload {
        match self {
            Self::Event(json) => json,
            Self::Other(json) => json.into(),
            Self::Delta(delta) => json!(delta).into(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Event(json) => json.text().len(),
            Self::Delta(delta) => delta.text.len(),
            Self::Other(_) => 0,
        }
    }
}

impl Mailbox {
    pub fn push(&mut self, letter: Letter) {
        let bytes = self.bytes + letter.news.bytes();
        let is_full = bytes > MAX_BYTES || self.letters.len() >= MAX_LETTERS;
        match (&letter.news, self.letters.back_mut()) {
            (News::Event(..), _) if is_full => {
                return *self.missed.entry(letter.key).or_default() += 1;
            }
            (News::Delta(_), _) if is_full => return,
            (News::Delta(more), Some(Letter { key, session, news: News::Delta(last) }))
                if (*key, &*session, last.reasoning)
                    == (letter.key, &letter.session, more.reasoning) =>
            {
                last.text.push_str(&more.text);
            }
            _ => self.letters.push_back(letter),
        }
        self.bytes = bytes;
    }

    /// How many events were dropped is told once the rest has been.
    pub fn pop(&mut self) -> Option<Letter> {
        let Some(letter) = self.letters.pop_front() else {
            let (key, count) = self.missed.pop_first()?;
            return Some(Letter { key, session: None, news: News::event(&Event::Missed(count)) });
        };
        self.bytes -= letter.news.bytes();
        Some(letter)
    }
}

#[cfg(test)]
mod tests {
    use alta_plugin_api::Entry;

    use super::*;

    #[test]
    fn what_does_not_fit_is_dropped_and_counted() {
        let key = Key { plugin: 0, serial: 0 };
        for (length, kept) in [(1, MAX_LETTERS), (1 << 20, 7)] {
            let mut mailbox = Mailbox::default();
            let news = News::event(&Event::Entry(Entry::User("x".repeat(length))));
            (0..kept + 5)
                .for_each(|_| mailbox.push(Letter { key, session: None, news: news.clone() }));
            let told: Vec<_> = std::iter::from_fn(|| mailbox.pop()).collect();
            assert_eq!((told.len(), mailbox.bytes), (kept + 1, 0));
            assert_eq!(told[kept].news.clone().into_json().text(), r#"{"Missed":5}"#);
        }
    }
}
