//! Commits on their way to the disk. The engine goes on meanwhile, but changes nothing before they are there.

use tokio::task::spawn_blocking;
use tokio_util::task::TaskTracker;

use super::outbox::Outbox;
use crate::store::Commit;

pub(super) struct Flushes {
    running: TaskTracker,
    outbox: Outbox,
}

impl Flushes {
    pub fn new(outbox: Outbox) -> Self {
        let running = TaskTracker::new();
        // A closed tracker still takes tasks, and can be waited for whenever it has none.
        running.close();
        Self { running, outbox }
    }

    pub fn begin(&self, commit: Commit) {
        let (flush, outbox) = (spawn_blocking(|| commit.flush()), self.outbox.clone());
        self.running.spawn_local(async move {
            if let Ok(Err(error)) = flush.await {
                outbox.error(&error.context("the session may not be on the disk"));
            }
        });
    }

    pub async fn done(&self) {
        self.running.wait().await;
    }
}
