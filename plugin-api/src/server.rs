//! The plugin's side of the conversation, over any pair of channels.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use serde_json::Value;
use tokio::{
    sync::mpsc::{Receiver, UnboundedSender},
    task::{AbortHandle, spawn_local},
};

use crate::{
    NamedPlugin,
    member::{Member, Outbox, finish},
    wire::{FromPlugin, Key, Service, Setup, ToPlugin, VERSION},
};

/// A state that changes in a tight loop is still drawn no more often than this.
const FRAME: Duration = Duration::from_millis(16);

/// Serves `plugins` on the current `LocalSet` until the host stops them or goes away.
///
/// [`crate::Plugin::run`] does this over a socket. It is public for hosts that run plugins in
/// their own process.
pub async fn serve(
    plugins: Vec<NamedPlugin>,
    mut incoming: Receiver<ToPlugin>,
    outgoing: UnboundedSender<FromPlugin>,
) {
    let server = Rc::new(Server {
        members: plugins.into_iter().map(|plugin| plugin.0).collect(),
        outbox: Rc::new(Outbox::new(outgoing)),
        calls: RefCell::default(),
        width: Cell::new(None),
    });
    let plugins = server.members.iter().map(|member| member.about.borrow().clone()).collect();
    server.outbox.send(FromPlugin::Hello { version: VERSION, plugins });
    let painter = spawn_local(server.clone().paint());
    while let Some(message) = incoming.recv().await {
        match message {
            ToPlugin::Start { setups } => drop(spawn_local(server.clone().start(setups))),
            ToPlugin::Call { id, key, input } => server.call(id, key, input),
            ToPlugin::Cancel(id) => server.cancel(id),
            ToPlugin::Reply(id, reply) => server.outbox.answer(id, reply),
            ToPlugin::Resize(width) => {
                server.width.set(Some(width));
                server.members.iter().for_each(|member| member.invalidate());
            }
            ToPlugin::Draw(id) => {
                server.draw();
                server.outbox.send(FromPlugin::Reply(id, Ok(Value::Null)));
            }
            ToPlugin::Stop => break,
        }
    }
    painter.abort();
    server.stop().await;
}

struct Server {
    members: Vec<Rc<Member>>,
    outbox: Rc<Outbox>,
    calls: RefCell<BTreeMap<u64, AbortHandle>>,
    width: Cell<Option<u16>>,
}

impl Server {
    async fn start(self: Rc<Self>, setups: Vec<Option<Setup>>) {
        for (index, (member, setup)) in self.members.iter().zip(setups).enumerate() {
            match setup {
                Some(setup) => member.connect(self.outbox.clone(), index, setup),
                None => member.release(),
            }
            for task in member.on_start.take() {
                if let Err(error) = finish(task).await {
                    self.members.iter().for_each(|member| member.release());
                    return self.outbox.send(FromPlugin::Ready(Err(error)));
                }
            }
        }
        self.outbox.send(FromPlugin::Ready(Ok(())));
    }

    fn call(self: &Rc<Self>, id: u64, key: Key, input: Value) {
        let task = self.members.get(key.plugin).and_then(|member| member.call(key.serial, input));
        let Some(task) = task else {
            return self.outbox.send(FromPlugin::Reply(id, Err("it was withdrawn".into())));
        };
        let server = self.clone();
        let running = spawn_local(async move {
            let reply = finish(task).await;
            server.calls.borrow_mut().remove(&id);
            server.outbox.send(FromPlugin::Reply(id, reply));
        });
        self.calls.borrow_mut().insert(id, running.abort_handle());
    }

    fn cancel(&self, id: u64) {
        if let Some(call) = self.calls.borrow_mut().remove(&id) {
            call.abort();
            self.outbox.send(FromPlugin::Reply(id, Err("it was cancelled".into())));
        }
    }

    async fn paint(self: Rc<Self>) {
        loop {
            self.outbox.redraw.notified().await;
            self.draw();
            tokio::time::sleep(FRAME).await;
        }
    }

    fn draw(&self) {
        if let Some(width) = self.width.get() {
            self.members.iter().for_each(|member| member.draw(width));
        }
    }

    async fn stop(&self) {
        self.calls.take().values().for_each(AbortHandle::abort);
        for member in &self.members {
            for task in member.on_stop.take() {
                if let Err(error) = finish(task).await {
                    member.tell(Service::Report(format!("on_stop failed: {error}")));
                }
            }
            member.release();
        }
    }
}
