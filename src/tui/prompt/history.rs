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
        self.end_visit();
        self.entries.retain(|entry| entry != text);
        self.entries.push(text.to_owned());
    }

    /// The way back to the displaced draft ends here, so that becomes an entry.
    pub fn end_visit(&mut self) {
        if let Some((_, draft)) = self.visit.take().filter(|(_, it)| !it.trim().is_empty()) {
            self.record(&draft);
        }
    }

    /// The text that takes the place of `shown`, one step back or on.
    pub fn walk(&mut self, back: bool, shown: String) -> Option<String> {
        let is_edited = |(index, _): &(usize, _)| self.entries.get(*index) != Some(&shown);
        if !shown.is_empty() && self.visit.as_ref().is_some_and(is_edited) {
            self.end_visit();
        }
        if back { self.earlier(shown) } else { self.later() }
    }

    fn earlier(&mut self, draft: String) -> Option<String> {
        let index =
            self.visit.as_ref().map_or(self.entries.len(), |visit| visit.0).checked_sub(1)?;
        self.visit.get_or_insert((index, draft)).0 = index;
        self.entries.get(index).cloned()
    }

    fn later(&mut self) -> Option<String> {
        let (index, _) = self.visit.as_mut()?;
        *index += 1;
        self.entries.get(*index).cloned().or_else(|| self.visit.take().map(|(_, draft)| draft))
    }
}
