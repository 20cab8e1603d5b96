//! One request to the model: streamed to the timeline, and tried again while that can help.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{
    agent::Agent,
    plugins,
    turn::{Halt, unless_stopped},
};
use crate::{
    protocol::{Entry, Event, Stream, Tone},
    providers::{Block, BlockKind, Fault, Message, Model, Reply, Response},
};

const DEFAULT_RETRIES: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// A server that asks for a longer wait has in effect said no.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);

/// Asks, and shows the answer as it comes. What had come when the user stopped it stays in the context.
pub(super) async fn stream(
    agent: &Agent,
    model: &Model,
    body: impl Fn() -> Vec<u8>,
    cancel: &CancellationToken,
) -> Result<Response, Halt> {
    ask(agent, model, body, cancel, true).await
}

/// Asks without showing the answer.
pub(super) async fn quietly(
    agent: &Agent,
    model: &Model,
    body: impl Fn() -> Vec<u8>,
    cancel: &CancellationToken,
) -> Result<Response, Halt> {
    ask(agent, model, body, cancel, false).await
}

async fn ask(
    agent: &Agent,
    model: &Model,
    body: impl Fn() -> Vec<u8>,
    cancel: &CancellationToken,
    shown: bool,
) -> Result<Response, Halt> {
    let retries = model.provider().settings().max_retries.unwrap_or(DEFAULT_RETRIES);
    let mut attempt = 0;
    loop {
        agent.emit(Event::Asking);
        let mut writer = Writer::new(agent);
        let mut on_delta = |stream, text: &str| {
            if shown {
                writer.write(stream, text);
            }
        };
        let result = cancel.run_until_cancelled(model.ask(body(), &mut on_delta)).await;
        writer.close();
        result.iter().for_each(|result| plugins::observe_response(agent, model, result));
        let error = match result {
            Some(Ok(response)) => {
                agent.session_mut().state.usage += response.usage;
                return Ok(response);
            }
            Some(Err(error)) => error,
            None => {
                if !writer.answer.is_empty() {
                    let block = Block {
                        kind: BlockKind::Text(writer.answer + "\n[The user stopped this answer.]"),
                        opaque: ().into(),
                    };
                    agent.session_mut().push(Message::Assistant(Reply {
                        origin: model.origin(),
                        blocks: vec![block],
                    }));
                }
                return Err(Halt::Stopped);
            }
        };
        attempt += 1;
        let wait = match error.fault {
            _ if attempt > retries => return Err(error.into()),
            Fault::Transient { retry_after: Some(wait) } if wait <= LONGEST_RETRY_AFTER => wait,
            Fault::Transient { retry_after: None } => backoff(attempt),
            _ => return Err(error.into()),
        };
        tracing::warn!("attempt {attempt} failed: {error}");
        let seconds = wait.as_secs_f32().ceil();
        agent.record_notice(
            Tone::Warning,
            format!(
                "{}. Trying again in {seconds} s ({attempt} of {retries}).",
                error.message.trim_end_matches('.')
            ),
        );
        agent.set_activity("Waiting to retry");
        unless_stopped(cancel, tokio::time::sleep(wait)).await?;
        agent.set_activity("Thinking");
    }
}

/// Doubles each time, and varies, so that many clients do not come back at once.
fn backoff(attempt: u32) -> Duration {
    FIRST_WAIT
        .saturating_mul(2_u32.saturating_pow(attempt - 1))
        .min(LONGEST_WAIT)
        .mul_f32(0.75 + fastrand::f32() / 4.0)
}

/// Turns deltas into streams on the screen and entries in the session.
pub(super) struct Writer<'a> {
    agent: &'a Agent,
    open: Option<(Stream, String)>,
    pub answer: String,
}

impl<'a> Writer<'a> {
    pub fn new(agent: &'a Agent) -> Self {
        Self { agent, open: None, answer: String::new() }
    }

    pub fn write(&mut self, stream: Stream, text: &str) {
        if self.open.as_ref().is_none_or(|(open, _)| *open != stream) {
            // Blank lines before a tool call are not worth an entry.
            if text.trim().is_empty() {
                return;
            }
            self.close();
        }
        self.open.get_or_insert((stream, String::new())).1.push_str(text);
        self.agent.emit(Event::Delta { stream, text: text.into() });
    }

    pub fn close(&mut self) {
        let Some((stream, text)) = self.open.take() else { return };
        let entry = match stream {
            Stream::Reasoning => Entry::Reasoning { text },
            Stream::Answer => {
                self.answer.push_str(&text);
                Entry::Assistant { text }
            }
        };
        self.agent.session_mut().note(&entry);
        plugins::observe_entry(self.agent, &entry);
        self.agent.emit(Event::StreamEnded);
    }
}
