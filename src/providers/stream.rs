//! Server-sent events into a reply, whatever the protocol.

use std::{cell::Cell, io, pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{Finish, ProviderError, assembler::Assembler, http, wire::Wire};

/// A local model may read a long prompt for many minutes before its first token.
const FIRST_CONTENT: Duration = Duration::from_secs(30 * 60);
/// How long the token counts may lag behind the end of the answer.
const AFTER_FINISH: Duration = Duration::from_secs(3);
pub(super) const RESPONSE_LIMIT: usize = 256 << 20;

/// How long to wait for content: long at first, then only as long as a stall may last.
pub(super) struct Patience {
    stall: Duration,
    allowed: Duration,
    since: Instant,
}

impl Patience {
    pub fn new(stall: Duration) -> Self {
        let stall = stall.min(Duration::from_secs(24 * 3600));
        Self { stall, allowed: FIRST_CONTENT.max(stall), since: Instant::now() }
    }

    pub fn renew(&mut self, finished: bool) {
        (self.since, self.allowed) =
            (Instant::now(), if finished { AFTER_FINISH } else { self.stall });
    }

    pub async fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, ProviderError> {
        let stalled =
            |_| ProviderError::transient(format!("the answer stalled for {:?}", self.allowed));
        timeout_at(self.since + self.allowed, future).await.map_err(stalled)
    }
}

pub(super) async fn decode<E: std::error::Error + Send + Sync + 'static>(
    wire: &dyn Wire,
    bytes: impl Stream<Item = Result<Bytes, E>>,
    mut patience: Patience,
    reply: &mut Assembler<'_>,
) -> Result<(), ProviderError> {
    let received = Cell::new(0);
    let bounded = bytes.map(|chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(http::cause(&error)))?;
        received.set(received.get() + chunk.len());
        if received.get() > RESPONSE_LIMIT {
            Err(io::Error::other("it is over 256 MB"))
        } else {
            Ok(chunk)
        }
    });
    // Some servers close without the blank line that ends the last event.
    let ended = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let mut events = pin!(sse_stream::SseByteStream::new(ended));
    while !reply.closed {
        let event = match patience.wait(events.next()).await {
            Ok(Some(Ok(event))) => event,
            Ok(None) => break,
            _ if reply.finish.is_some() => break,
            Err(stalled) => return Err(stalled),
            Ok(Some(Err(error))) => {
                let cause = http::cause(&error);
                return Err(ProviderError::transient(format!("the answer broke off: {cause}")));
            }
        };
        decode_event(
            wire,
            event.event.as_deref(),
            event.data.as_deref().unwrap_or_default(),
            reply,
        )?;
        if reply.take_progress() || reply.finish.is_some() {
            patience.renew(reply.finish.is_some());
        }
    }
    Ok(())
}

/// A body labelled as JSON: an error, an answer that was not streamed, or a mislabelled stream.
pub(super) async fn decode_whole(
    wire: &dyn Wire,
    body: String,
    reply: &mut Assembler<'_>,
) -> Result<(), ProviderError> {
    if body.trim_start().starts_with('{') {
        return decode_event(wire, None, &body, reply);
    }
    decode(wire, stream::iter([io::Result::Ok(body.into())]), Patience::new(FIRST_CONTENT), reply)
        .await
}

fn decode_event(
    wire: &dyn Wire,
    name: Option<&str>,
    data: &str,
    reply: &mut Assembler,
) -> Result<(), ProviderError> {
    let data = data.trim();
    if data == "[DONE]" {
        reply.finish.get_or_insert(Finish::Complete);
        reply.closed = true;
        return Ok(());
    }
    match serde_json::from_str::<Value>(data) {
        Ok(event)
            if name == Some("error")
                || event["type"] == "error"
                || event["object"] == "error"
                || !event["error"].is_null() =>
        {
            Err(ProviderError::in_stream(&event))
        }
        Ok(event) => wire.decode(&event, reply),
        Err(_) if name == Some("error") => Err(ProviderError::in_stream(&data.into())),
        // Skipping a damaged event would leave a hole in the answer.
        Err(_) if data.starts_with('{') => {
            Err(ProviderError::transient("the server sent a damaged event"))
        }
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests;
