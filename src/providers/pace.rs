//! The body of a streamed answer, gathered a frame at a time.
//!
//! A process that has slept meets each token with cold caches, so a frame's worth costs little more
//! to decode and pass on than one token does. The first bytes after a pause, and the last, never wait.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};
use tokio_util::task::AbortOnDropHandle;

use crate::protocol::FRAME;

/// How long a frame that is due waits for one more token to end it, which saves waking for a timer.
const GRACE: Duration = Duration::from_millis(12);
/// A server that is this far ahead is not waited for.
const FULL: usize = 16 << 10;

/// The same bytes and the same error, in fewer pieces. Dropping the result drops `body`.
pub(super) fn paced<E: Send + 'static>(
    body: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
) -> impl Stream<Item = Result<Bytes, E>> {
    let (sender, mut pieces) = mpsc::channel(1);
    let gathering = AbortOnDropHandle::new(tokio::spawn(gather(body, sender)));
    stream::poll_fn(move |cx| {
        let _lives_as_long = &gathering;
        pieces.poll_recv(cx)
    })
}

async fn gather<E>(
    body: impl Stream<Item = Result<Bytes, E>>,
    pieces: mpsc::Sender<Result<Bytes, E>>,
) {
    let (mut body, mut due) = (pin!(body.fuse()), Instant::now());
    while let Some(first) = body.next().await {
        let mut piece = Vec::new();
        let filling = async {
            piece.extend_from_slice(&first?);
            while piece.len() < FULL
                && Instant::now() < due
                && let Some(more) = body.next().await
            {
                piece.extend_from_slice(&more?);
            }
            Ok(())
        };
        let filled = timeout_at(due + GRACE, filling).await;
        due = Instant::now() + FRAME;
        let _ = pieces.send(Ok(piece.into())).await;
        if let Ok(Err(error)) = filled {
            return drop(pieces.send(Err(error)).await);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn all_that_came_before_a_failure_is_passed_on_first() {
        let sent = ["a".into(), "b".repeat(FULL), "c".into(), "d".into()];
        let body = sent.clone().map(|text| Ok(text.into())).into_iter().chain([Err("cut")]);
        let mut pieces: Vec<_> = paced(stream::iter(body)).collect().await;
        assert_eq!(pieces.pop(), Some(Err("cut")));
        let bytes: Vec<u8> = pieces.into_iter().flat_map(Result::unwrap).collect();
        assert_eq!(bytes, sent.concat().as_bytes());
    }

    #[tokio::test]
    async fn a_server_that_pauses_has_all_passed_on_and_is_hung_up_on_with_the_reader() {
        let (server, mut sent) = mpsc::unbounded_channel::<Result<Bytes, ()>>();
        let mut pieces = paced(stream::poll_fn(move |cx| sent.poll_recv(cx)));
        for text in ["first", "in the same frame"] {
            server.send(Ok(text.into())).unwrap();
            assert_eq!(pieces.next().await, Some(Ok(text.into())));
        }
        drop(pieces);
        server.closed().await;
    }
}
