//! Telling a running plugin what nobody waits for, one thing at a time.

use std::{cell::RefCell, rc::Rc};

use tokio::{sync::watch, task::spawn_local};

use super::{
    Instance, Invocation,
    mailbox::{Letter, Mailbox},
};

#[derive(Default)]
pub struct Courier {
    mailbox: RefCell<Mailbox>,
    /// Has a receiver while letters are being delivered.
    round: watch::Sender<()>,
}

impl Courier {
    pub fn post(&self, instance: &Rc<Instance>, letter: Letter) {
        self.mailbox.borrow_mut().push(letter);
        if self.round.is_closed() {
            spawn_local(deliver(instance.clone(), self.round.subscribe()));
        }
    }

    /// Waits until all has been delivered.
    pub async fn done(&self) {
        self.round.closed().await;
    }

    fn next(&self) -> Option<Letter> {
        self.mailbox.borrow_mut().pop()
    }
}

async fn deliver(instance: Rc<Instance>, _round: watch::Receiver<()>) {
    while let Some(Letter { key, session, news }) = instance.courier.next() {
        let limit = Some(instance.hook_limit(key));
        let call = Invocation { session, limit, ..Invocation::new(key, news.into_json()) };
        if let (Err(error), true) = (instance.line.call(call).await, instance.line.is_running()) {
            instance.note_failure(key, &error);
        }
    }
}
