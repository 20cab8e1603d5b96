//! The engine as a process of its own, which front ends reach through a socket and may leave.

use std::{
    cell::{OnceCell, RefCell},
    os::unix::net,
    pin::pin,
    rc::Rc,
    sync::LazyLock,
    time::Duration,
};

use alta_plugin_api::socket::{self, Reader, Writer};
use anyhow::Context;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::{UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
    sync::Notify,
    task::{JoinSet, spawn_local},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Engine, Link, Options};
use crate::{
    config::Paths,
    protocol::{self, Event, Login, Mirror, Request, Tone},
    store::Holder,
};

/// How long a new engine waits for the front end that started it.
const FIRST_ATTACH: Duration = Duration::from_secs(10);
/// How long the last events get to leave.
const FLUSH: Duration = Duration::from_secs(1);

const OTHER_VERSION: &str = "this session runs in an engine of another version of altatui; \
    let it finish or end it with `altatui session stop`, then resume it";
const OTHER_BUILD: &str = "This session runs in another build of altatui than the one you started. /restart moves it over.";

struct Server {
    paths: Paths,
    options: Options,
    engine: OnceCell<Rc<Engine>>,
    /// Every connection's link, and the front end's among them.
    links: RefCell<Vec<Rc<Link>>>,
    front_end: RefCell<Option<Rc<Link>>>,
    front_end_changed: Notify,
    link_closed: Notify,
    exit: CancellationToken,
}

/// Serves until told to exit, or until there is no front end and no reason to wait for one.
pub async fn serve(
    listener: net::UnixListener,
    paths: Paths,
    options: Options,
) -> anyhow::Result<()> {
    LazyLock::force(&protocol::BUILD);
    listener.set_nonblocking(true)?;
    let mut listener = UnixListener::from_std(listener)?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut knock = signal(SignalKind::from_raw(Holder::KNOCK.as_raw()))?;
    let server = Rc::new(Server {
        paths,
        options,
        engine: OnceCell::new(),
        links: RefCell::default(),
        front_end: RefCell::default(),
        front_end_changed: Notify::new(),
        link_closed: Notify::new(),
        exit: CancellationToken::new(),
    });
    let (mut writers, mut abandoned) = (JoinSet::new(), pin!(server.abandoned()));
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => server.accept(stream, &mut writers),
                Err(error) => break tracing::error!("cannot accept a front end: {error}"),
            },
            _ = knock.recv() => match server.listen_again() {
                Ok(again) => listener = again,
                Err(error) => tracing::warn!("cannot listen again: {error:#}"),
            },
            () = &mut abandoned => break,
            () = server.exit.cancelled() => break,
            _ = terminate.recv() => {
                let message = "the session was stopped from outside".to_owned();
                break server.front_end.take().into_iter().for_each(|link| refuse(&link, &message));
            }
        }
    }
    drop(listener);
    if let Some(engine) = server.engine.get() {
        engine.shut_down().await;
    }
    server.links.take().iter().for_each(|link| link.close());
    let _ = timeout(FLUSH, writers.join_all()).await;
    Ok(())
}

impl Server {
    async fn abandoned(&self) {
        let _ = timeout(FIRST_ATTACH, self.front_end_changed.notified()).await;
        loop {
            match self.engine.get() {
                _ if self.front_end.borrow().is_some() => self.front_end_changed.notified().await,
                None => return,
                Some(engine) => tokio::select! {
                    biased;
                    () = self.front_end_changed.notified() => {}
                    () = self.unneeded(engine) => return,
                    () = sleep(engine.time_alone()) => return engine.pause(),
                },
            }
        }
    }

    /// Whoever has been welcomed may yet attach.
    async fn unneeded(&self, engine: &Engine) {
        engine.unneeded().await;
        while self.links.borrow().iter().any(|link| !link.is_closed()) {
            self.link_closed.notified().await;
        }
    }

    /// After a cleaner of temporary files has removed the socket, and perhaps its folder.
    fn listen_again(&self) -> anyhow::Result<UnixListener> {
        Paths::sockets()?;
        Ok(UnixListener::bind(self.options.socket.as_ref().context("there is no socket")?)?)
    }

    fn accept(self: &Rc<Self>, stream: UnixStream, writers: &mut JoinSet<()>) {
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
            return;
        }
        let Ok((reader, writer)) = stream.into_std().and_then(socket::split) else { return };
        let link = Rc::new(Link::default());
        self.links.borrow_mut().retain(|link| !link.is_closed());
        self.links.borrow_mut().push(link.clone());
        link.push(Event::Welcome);
        while writers.try_join_next().is_some() {}
        writers.spawn_local(self.clone().write(link.clone(), writer));
        spawn_local(self.clone().read(link, reader));
    }

    async fn read(self: Rc<Self>, link: Rc<Link>, socket: Reader) {
        let mut lines = BufReader::new(socket).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await
            && !link.is_closed()
        {
            match protocol::decode(&line) {
                Ok(request) => self.handle(request, &link),
                Err(_) => refuse(&link, OTHER_VERSION),
            }
        }
        link.close();
        self.link_closed.notify_waiters();
        if self.front_end.borrow_mut().take_if(|it| Rc::ptr_eq(it, &link)).is_some() {
            self.front_end_changed.notify_one();
        }
    }

    /// Ends at the first failure. The reader may still have last words, such as a draft.
    async fn write(self: Rc<Self>, link: Rc<Link>, mut socket: Writer) {
        let mut mirror = Mirror::default();
        while let Some(events) = link.next().await {
            let lines = events.into_iter().filter_map(|event| {
                protocol::encode(&mirror.shorten(event))
                    .inspect_err(|error| tracing::error!("cannot encode an event: {error}"))
                    .ok()
            });
            let bytes = lines.collect::<Vec<_>>().concat();
            tokio::select! {
                biased;
                written = socket.write_all(&bytes) => if written.is_err() { return },
                () = self.pause_if_frozen(&link) => {}
            }
        }
    }

    /// A front end that does not read sees no more than one that is gone. This never returns.
    async fn pause_if_frozen(&self, link: &Link) {
        if let Some(engine) = self.engine.get() {
            sleep(engine.time_alone()).await;
            if !link.is_closed() {
                engine.pause();
            }
        }
        std::future::pending().await
    }

    fn handle(&self, request: Request, link: &Rc<Link>) {
        match (request, self.engine.get()) {
            (Request::Exit, _) => self.exit.cancel(),
            (Request::Attach(login), _) if login.version != protocol::VERSION => {
                refuse(link, OTHER_VERSION)
            }
            (Request::Attach(login), _) => self.attach(login, link),
            (Request::Errand(errand), Some(engine)) => {
                super::plugins::run_errand(engine, errand, link.clone())
            }
            (Request::Close { session }, Some(engine)) => {
                spawn_local(close(engine.clone(), session, link.clone()));
            }
            (Request::Errand(_) | Request::Close { .. }, None) => link.close(),
            (request, Some(engine)) => engine.handle(request),
            (_, None) => {}
        }
    }

    fn attach(&self, login: Login, link: &Rc<Link>) {
        self.front_end.replace(Some(link.clone()));
        self.front_end_changed.notify_one();
        match self.engine.get() {
            Some(engine) => engine.attach(link.clone(), login.session.as_deref()),
            None => self.start(link),
        }
        if let Some(engine) = self.engine.get() {
            if login.build != *protocol::BUILD {
                engine.env.outbox.notice(Tone::Warning, OTHER_BUILD);
            }
            engine.handle(Request::Attach(login));
        }
    }

    fn start(&self, link: &Rc<Link>) {
        match Engine::start(self.paths.clone(), self.options.clone(), link.clone()) {
            Ok(engine) => return drop(self.engine.set(engine)),
            Err(error) => refuse(link, &format!("{:#}", anyhow::Error::from(error))),
        }
        self.exit.cancel();
    }
}

async fn close(engine: Rc<Engine>, session: String, link: Rc<Link>) {
    link.push(Event::Closed(engine.close(&session).await.map_err(|error| format!("{error:#}"))));
    link.close();
}

fn refuse(link: &Link, message: &str) {
    link.push(Event::Fatal { message: message.into() });
    link.close();
}
