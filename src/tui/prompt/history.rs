//! Earlier prompts, and where in them the user is.

use std::collections::HashSet;

#[derive(Default)]
pub struct History {
    entries: Vec<String>,
    /// The entry on show, and the draft that it displaced.
    visit: Option<(usize, String)>,
}

impl History {
    /// Puts stored prompts before those of this launch.
    pub fn load(&mut self, mut stored: Vec<String>) {
        let mut seen: HashSet<_> = self.entries.iter().cloned().collect();
        stored.reverse();
        stored.retain(|entry| seen.insert(entry.clone()));
        stored.reverse();
        if let Some((index, _)) = &mut self.visit {
            *index += stored.len();
        }
        self.entries.splice(..0, stored);
    }

    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    pub fn record(&mut self, text: &str) {
        self.visit = None;
        self.entries.retain(|entry| entry != text);
        self.entries.push(text.to_owned());
    }

    pub fn earlier(&mut self, draft: String) -> Option<String> {
        let index =
            self.visit.as_ref().map_or(self.entries.len(), |visit| visit.0).checked_sub(1)?;
        self.visit.get_or_insert((index, draft)).0 = index;
        self.entries.get(index).cloned()
    }

    pub fn later(&mut self) -> Option<String> {
        let (index, _) = self.visit.as_mut()?;
        *index += 1;
        self.entries.get(*index).cloned().or_else(|| self.visit.take().map(|(_, draft)| draft))
    }
}
