//! The engine as a process of its own, which front ends reach through a socket and may leave.

use std::{
    cell::{OnceCell, RefCell},
    os::unix::net,
    rc::Rc,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream, unix::OwnedWriteHalf},
    signal::unix::{SignalKind, signal},
    sync::Notify,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Engine, Link, Options, StartError};
use crate::{
    config::Paths,
    protocol::{self, Event, Request},
};

/// How long a new engine waits for the front end that started it.
const FIRST_ATTACH: Duration = Duration::from_secs(10);
/// How long the last events get to leave.
const FLUSH: Duration = Duration::from_secs(1);

struct Server {
    paths: Paths,
    options: Options,
    engine: OnceCell<Rc<Engine>>,
    /// Every connection's link, and the front end's among them.
    links: RefCell<Vec<Rc<Link>>>,
    front_end: RefCell<Option<Rc<Link>>>,
    detached: Notify,
    exit: CancellationToken,
}

/// Serves until told to exit, or until there is neither a front end nor work.
pub async fn serve(
    listener: net::UnixListener,
    paths: Paths,
    options: Options,
) -> anyhow::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, mut terminate) =
        (UnixListener::from_std(listener)?, signal(SignalKind::terminate())?);
    let server = Rc::new(Server {
        paths,
        options,
        engine: OnceCell::new(),
        links: RefCell::default(),
        front_end: RefCell::default(),
        detached: Notify::new(),
        exit: CancellationToken::new(),
    });
    let (mut writers, mut abandoned) = (JoinSet::new(), std::pin::pin!(server.abandoned()));
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => server.accept(stream, &mut writers),
                Err(error) => break tracing::error!("cannot accept a front end: {error}"),
            },
            () = &mut abandoned => break,
            () = server.exit.cancelled() => break,
            _ = terminate.recv() => break,
        }
    }
    if let Some(engine) = server.engine.get() {
        engine.shut_down().await;
    }
    server.links.take().iter().for_each(|link| link.close());
    let _ = timeout(FLUSH, writers.join_all()).await;
    Ok(())
}

impl Server {
    async fn abandoned(&self) {
        tokio::select! {
            () = self.detached.notified() => {}
            () = sleep(FIRST_ATTACH) => {}
        }
        loop {
            let attached = self.front_end.borrow().as_ref().is_some_and(|link| !link.is_closed());
            match self.engine.get() {
                _ if attached => self.detached.notified().await,
                Some(engine) if engine.has_work() => engine.idle().await,
                _ => return,
            }
        }
    }

    fn accept(self: &Rc<Self>, stream: UnixStream, writers: &mut JoinSet<()>) {
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
            return;
        }
        let ((reader, writer), link, server) =
            (stream.into_split(), Rc::new(Link::default()), self.clone());
        self.links.borrow_mut().retain(|link| !link.is_closed());
        self.links.borrow_mut().push(link.clone());
        writers.spawn_local(write(link.clone(), writer));
        tokio::task::spawn_local(async move {
            let mut lines = BufReader::new(reader).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await
                && !link.is_closed()
            {
                match protocol::decode(&line) {
                    Ok(request) => server.handle(request, &link),
                    Err(_) => refuse(&link, OTHER_BUILD.into()),
                }
            }
            link.close();
            server.detached.notify_one();
        });
    }

    fn handle(&self, request: Request, link: &Rc<Link>) {
        match (&request, self.engine.get()) {
            (Request::Exit, _) => self.exit.cancel(),
            (Request::Attach { version, .. }, _) if *version != protocol::VERSION => {
                return refuse(link, OTHER_BUILD.into());
            }
            (Request::Attach { .. }, Some(engine)) => engine.attach(link.clone()),
            (Request::Attach { .. }, None) => self.start(link),
            (Request::Errand(errand), Some(engine)) => {
                super::plugins::run_errand(engine, errand.clone(), link.clone())
            }
            (Request::Errand(_), None) => link.close(),
            _ => {}
        }
        if matches!(request, Request::Attach { .. }) {
            self.front_end.replace(Some(link.clone()));
        }
        if let Some(engine) = self.engine.get() {
            engine.handle(request);
        }
    }

    fn start(&self, link: &Rc<Link>) {
        match Engine::start(self.paths.clone(), self.options.clone(), link.clone()) {
            Ok(engine) => return drop(self.engine.set(engine)),
            Err(StartError::InUse { holder, .. }) if let Some(socket) = holder.local_socket() => {
                link.push(Event::MovedTo { socket })
            }
            Err(error) => refuse(link, format!("{:#}", anyhow::Error::from(error))),
        }
        self.exit.cancel();
    }
}

const OTHER_BUILD: &str = "this session runs in an engine of another version of altatui; end it with `altatui session stop`, then resume it";

fn refuse(link: &Link, message: String) {
    link.push(Event::Fatal { message });
    link.close();
}

async fn write(link: Rc<Link>, mut socket: OwnedWriteHalf) {
    while let Some(events) = link.next().await {
        let lines = events.iter().filter_map(|event| {
            protocol::encode(event)
                .inspect_err(|error| tracing::error!("cannot encode an event: {error}"))
                .ok()
        });
        if socket.write_all(&lines.collect::<Vec<_>>().concat()).await.is_err() {
            return link.close();
        }
    }
}
