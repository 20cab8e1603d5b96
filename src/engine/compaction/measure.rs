//! How full the context is. The server's count is used as far as it goes, and the rest is estimated.

use crate::{
    engine::{agent::Agent, toolbox},
    protocol::Tone,
    providers::{BlockKind, Content, Message, Model, Response},
};

const TOKENS_PER_IMAGE: u64 = 1600;
/// No server cuts a prompt to fewer tokens than this.
const SMALLEST_CUT: u64 = 1500;

/// On the high side for prose, and about right for code.
pub(in crate::engine) fn tokens_of_text(text: &str) -> u64 {
    text.len() as u64 * 2 / 7
}

pub(in crate::engine) fn tokens_of(message: &Message) -> u64 {
    let content = |content: &Content| {
        tokens_of_text(&content.text) + content.images.len() as u64 * TOKENS_PER_IMAGE
    };
    let block = |kind: &BlockKind| match kind {
        BlockKind::Text(text) | BlockKind::Reasoning(text) => tokens_of_text(text),
        BlockKind::Call(call) => tokens_of_text(&call.arguments) + 10,
    };
    4 + match message {
        Message::User(user) => content(user),
        Message::ToolResult(result) => content(&result.content),
        Message::Assistant(reply) => reply.blocks.iter().map(|it| block(&it.kind)).sum(),
    }
}

pub(in crate::engine) fn tokens_in_context(agent: &Agent, model: &Model) -> u64 {
    let session = agent.session();
    let (counted, covered) = session.state.measured.unwrap_or_else(|| {
        let tools = serde_json::to_string(&toolbox::specs(agent, model)).unwrap_or_default();
        (tokens_of_text(session.instructions().unwrap_or_default()) + tokens_of_text(&tools), 0)
    });
    session.messages().iter().skip(covered).map(tokens_of).fold(counted, u64::saturating_add)
}

/// Notices a server that silently drops part of a long prompt, as Ollama does. Within a run a
/// request only grows, by at least a token a word, and so must the server's count of it.
#[derive(Default)]
pub(in crate::engine) struct CutDetector {
    /// The count of the last request, and how many messages it had.
    last: Option<(u64, usize)>,
}

impl CutDetector {
    /// If so, the model's window is set to what the server really holds.
    pub fn was_cut(&mut self, agent: &Agent, model: &Model, response: &Response) -> bool {
        let (counted, length) = (response.usage.input, agent.session().messages().len());
        let (before, covered) = self.last.replace((counted, length)).unwrap_or_default();
        let words = |message: &Message| match message {
            Message::User(Content { text, .. }) => text.split_whitespace().count(),
            Message::ToolResult(result) => result.content.text.split_whitespace().count(),
            Message::Assistant(_) => 0,
        };
        let added =
            agent.session().messages().iter().skip(covered).map(words).sum::<usize>() as u64;
        let cut = counted.max(before) >= SMALLEST_CUT
            && counted > 0
            && added >= 50
            && counted < before.saturating_add(added / 2);
        if cut && model.provider().may_cut_prompts() {
            let held = counted.max(before).checked_next_power_of_two().unwrap_or(u64::MAX);
            model.shrink_window(held);
            agent.record_notice(Tone::Warning, format!("The server dropped part of the prompt: it seems to hold only {held} tokens. Give it a larger context if you can."));
            return true;
        }
        false
    }
}
