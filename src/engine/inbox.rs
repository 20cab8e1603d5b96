//! Work that waits for an agent.

use std::collections::VecDeque;

use alta_plugin_api::Attachment;

use crate::protocol::WaitingPrompt;

pub(super) enum Work {
    Prompt(Prompt),
    /// The user's `!command`.
    Shell(String),
    /// `/compact`, with what the summary should focus on.
    Compact(String),
}

pub(super) struct Prompt {
    /// As the timeline shows it.
    pub text: String,
    pub author: Author,
    /// Whether it joins a run at its next step, rather than waiting for the run's end.
    pub steers: bool,
}

pub(super) enum Author {
    User,
    /// The user, with these words. The rest of the text was piped in, and so mentions nothing.
    Piping(String),
    /// The user, through a prompt file that makes this of the text.
    Template(String),
    /// The user, with what plugins have made of the text and of what it mentions.
    Screened {
        sent: String,
        attachments: Vec<Attachment>,
    },
    /// The plugin of this id.
    Plugin(String),
    /// The agent that started this one, with the text as it is sent.
    Parent(String),
    /// altatui itself, as with the result of a job. The timeline does not show it.
    Engine,
}

#[derive(Default)]
pub(super) struct Inbox(VecDeque<Work>);

impl Inbox {
    pub fn push(&mut self, work: Work) {
        self.0.push_back(work);
    }

    pub fn pop(&mut self) -> Option<Work> {
        self.0.pop_front()
    }

    pub fn has_steering(&self) -> bool {
        self.prompts().any(|prompt| prompt.steers)
    }

    pub fn take_steering(&mut self) -> Vec<Prompt> {
        self.take(|prompt| prompt.steers)
    }

    /// Takes out what the user typed, to be edited.
    pub fn take_typed(&mut self) -> Vec<String> {
        let typed = self.waiting().into_iter().map(|it| it.text).collect();
        self.0.retain(|work| work.as_typed().is_none());
        typed
    }

    pub fn waiting(&self) -> Vec<WaitingPrompt> {
        self.0.iter().filter_map(Work::as_typed).collect()
    }

    fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.0
            .iter()
            .filter_map(|work| if let Work::Prompt(prompt) = work { Some(prompt) } else { None })
    }

    pub fn take(&mut self, wanted: impl Fn(&Prompt) -> bool) -> Vec<Prompt> {
        let mut taken = Vec::new();
        for work in std::mem::take(&mut self.0) {
            match work {
                Work::Prompt(prompt) if wanted(&prompt) => taken.push(prompt),
                other => self.0.push_back(other),
            }
        }
        taken
    }
}

impl Work {
    fn as_typed(&self) -> Option<WaitingPrompt> {
        let (text, steers) = match self {
            Self::Prompt(prompt) => {
                (prompt.is_typed().then(|| prompt.text.clone())?, prompt.steers)
            }
            Self::Shell(command) => (format!("!{command}"), false),
            Self::Compact(focus) => (format!("/compact {focus}").trim_end().into(), false),
        };
        Some(WaitingPrompt { text, steers })
    }
}

impl Prompt {
    pub fn is_typed(&self) -> bool {
        matches!(
            self.author,
            Author::User | Author::Piping(_) | Author::Template(_) | Author::Screened { .. }
        )
    }
}
