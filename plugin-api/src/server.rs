//! The plugin's side of the conversation, over any pair of channels.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use serde_json::{Map, Value};
use tokio::{
    sync::mpsc::{Receiver, UnboundedSender},
    task::{AbortHandle, spawn_local},
};

use crate::{
    NamedPlugin,
    member::{Job, Member, Origin, Outbox, finish},
    wire::{FromPlugin, Key, Payload, Service, Setup, ToPlugin, VERSION},
};

/// Status items whose state changes in a tight loop are still drawn no more often than this.
const FRAME: Duration = Duration::from_millis(16);

/// Serves `plugins` on the current thread's runtime until the host stops them or goes away.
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
        has_started: Cell::new(false),
    });
    let plugins = server.members.iter().map(|member| member.about.borrow().clone()).collect();
    server.outbox.send(FromPlugin::Hello { version: VERSION, plugins });
    let _running = Running(server.clone(), spawn_local(server.clone().paint()).abort_handle());
    while let Some(message) = incoming.recv().await {
        match message {
            ToPlugin::Start { setups } => drop(spawn_local(server.clone().start(setups))),
            ToPlugin::Call { id, key, session, input } => server.call(id, key, session, input),
            ToPlugin::Options(plugin, options) => server.configure(plugin, options),
            ToPlugin::Cancel(id) => server.cancel(id),
            ToPlugin::Reply(id, reply) => server.outbox.answer(id, reply),
            ToPlugin::Surface(id, input) => server.outbox.pass_on(id, input),
            ToPlugin::Draw(id) => {
                server.draw();
                server.outbox.send(FromPlugin::Reply(id, Ok(Value::Null)));
            }
            ToPlugin::Stop => break,
        }
    }
    // Its last handlers may still ask for services.
    let answer = async {
        while let Some(message) = incoming.recv().await {
            if let ToPlugin::Reply(id, reply) = message {
                server.outbox.answer(id, reply);
            }
        }
        server.outbox.hang_up();
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = server.stop() => {}
        () = answer => {}
    }
}

/// Leaves no task behind, even if serving is dropped.
struct Running(Rc<Server>, AbortHandle);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.calls.take().values().chain([&self.1]).for_each(AbortHandle::abort);
        self.0.members.iter().for_each(|member| member.release());
    }
}

struct Server {
    members: Vec<Rc<Member>>,
    outbox: Rc<Outbox>,
    calls: RefCell<BTreeMap<u64, AbortHandle>>,
    has_started: Cell<bool>,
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
        self.has_started.set(true);
        self.outbox.send(FromPlugin::Ready(Ok(())));
    }

    fn configure(&self, plugin: usize, options: Map<String, Value>) {
        if let Some(member) = self.members.get(plugin) {
            member.options.replace(options);
            member.invalidate();
        }
    }

    fn call(self: &Rc<Self>, id: u64, key: Key, session: Option<String>, input: Payload) {
        let (member, origin) = (self.members.get(key.plugin), Origin { call: Some(id), session });
        let task = member.and_then(|member| member.call(key.serial, origin, input));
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
        self.members.iter().for_each(|member| member.draw());
    }

    async fn stop(&self) {
        // A handler whose dialog or view has just been cancelled gets to end by itself.
        tokio::task::yield_now().await;
        self.calls.take().values().for_each(AbortHandle::abort);
        // One that is still starting would save a state that it has not loaded.
        for member in self.members.iter().filter(|_| self.has_started.get()) {
            run_last(member, "on_deactivate", member.on_deactivate.take()).await;
            // An update that a task has begun is a change that the user has seen.
            drop(member.updating.lock().await);
            member.tasks.take().shutdown().await;
            run_last(member, "on_stop", member.on_stop.take()).await;
            member.release();
        }
    }
}

async fn run_last(member: &Member, moment: &str, jobs: Vec<Job>) {
    for job in jobs {
        if let Err(error) = finish(job).await {
            member.tell(Service::Report(format!("{moment} failed: {error}")));
        }
    }
}
