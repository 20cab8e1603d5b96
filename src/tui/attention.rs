//! What the open sessions are doing, told to a user who looks elsewhere: by the title, and the bell.

use std::{mem, time::Instant};

use super::terminal::Message;
use crate::protocol::{OpenSession, Preferences, Standing};

pub struct Attention {
    sessions: Vec<OpenSession>,
    last_key: Instant,
}

impl Attention {
    pub fn new() -> Self {
        Self { sessions: Vec::new(), last_key: Instant::now() }
    }

    pub fn key_pressed(&mut self) {
        self.last_key = Instant::now();
    }

    pub fn sessions(&self) -> &[OpenSession] {
        &self.sessions
    }

    pub fn working(&self) -> usize {
        self.sessions.iter().filter(|it| it.has_work).count()
    }

    pub fn name_of(&self, id: &str) -> Option<&str> {
        self.sessions.iter().find(|it| it.id == id && !it.title.is_empty()).map(|it| &*it.title)
    }

    /// Takes in how the sessions stand now, and gives the call that this is worth, if any.
    pub fn follow(
        &mut self,
        sessions: &[OpenSession],
        preferences: &Preferences,
    ) -> Option<Message> {
        let before = mem::replace(&mut self.sessions, sessions.to_vec());
        let call = sessions.iter().find_map(|now| {
            let news = match (before.iter().find(|it| it.id == now.id)?.standing, now.standing) {
                (Standing::Running, Standing::Waiting) => "needs an answer",
                (Standing::Running, Standing::Open | Standing::Jobs | Standing::Finished) => {
                    "has finished"
                }
                _ => return None,
            };
            Some(Message::Notify(format!("altatui {news}: {}", now.title)))
        });
        call.filter(|_| {
            preferences.notify_after.is_some_and(|away| self.last_key.elapsed() >= away)
        })
    }

    /// The shown session's name, marked for the session that needs the user most.
    pub fn title(&self, shown: &str) -> String {
        let mark = match self.sessions.iter().map(|it| it.standing).max().unwrap_or_default() {
            Standing::Open | Standing::Jobs => "",
            Standing::Running => "○ ",
            Standing::Finished => "✓ ",
            Standing::Waiting => "? ",
        };
        let name = self.name_of(shown).map(|name| format!("{name} · ")).unwrap_or_default();
        format!("{mark}{name}altatui")
    }
}
