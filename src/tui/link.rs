//! The connection to the engine. Neither direction ever blocks the keyboard.

use std::{
    collections::VecDeque,
    env,
    io::{self, BufRead, BufReader, ErrorKind, Write},
    mem,
    os::unix::net::UnixStream,
    path::Path,
    time::Duration,
};

use anyhow::{Context, bail};
use rustix::event::{PollFd, PollFlags};

use crate::protocol::{self, Event, Login, Mirror, Request, Size};

/// What commands need of the login that they are started from.
const LOGIN_VARIABLES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "KRB5CCNAME",
];

/// A larger delta is handed over in pieces of this size, so that keys get a turn between them.
const LARGEST_DELTA: usize = 4096;
const TIME_TO_STOP: Duration = Duration::from_secs(5);

pub struct Link {
    socket: BufReader<UnixStream>,
    partial_line: Vec<u8>,
    pieces: VecDeque<Event>,
    mirror: Mirror,
    unsent: VecDeque<u8>,
}

impl Link {
    pub fn attach(socket: UnixStream, session: Option<String>, size: Size) -> anyhow::Result<Self> {
        socket.set_nonblocking(true)?;
        let mut link = Self {
            socket: BufReader::new(socket),
            partial_line: Vec::new(),
            pieces: VecDeque::new(),
            mirror: Mirror::default(),
            unsent: VecDeque::new(),
        };
        let variables =
            LOGIN_VARIABLES.iter().map(|&name| (name.into(), env::var(name).ok())).collect();
        let (version, build) = (protocol::VERSION, protocol::BUILD.clone());
        link.send(Request::Attach(Login { version, build, size, variables, session }))?;
        Ok(link)
    }

    pub fn move_to(&mut self, path: &Path, session: String, size: Size) -> anyhow::Result<()> {
        let socket = UnixStream::connect(path)
            .with_context(|| format!("cannot reach the session's engine at {}", path.display()))?;
        mem::replace(self, Self::attach(socket, Some(session), size)?).leave();
        Ok(())
    }

    pub fn send(&mut self, request: Request) -> anyhow::Result<()> {
        self.unsent.extend(protocol::encode(&request)?);
        self.flush();
        Ok(())
    }

    /// Writes what the socket takes. If the engine is gone, reading tells, after its last words.
    pub fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.socket.get_mut().write(self.unsent.as_slices().0) {
                Ok(count) => _ = self.unsent.drain(..count),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub fn poll_fd(&self) -> PollFd<'_> {
        let writing = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::new(self.socket.get_ref(), PollFlags::IN | writing)
    }

    /// Whether events may be had without waiting on the socket.
    pub fn has_backlog(&self) -> bool {
        !self.pieces.is_empty() || !self.socket.buffer().is_empty()
    }

    /// The next event, if one has arrived.
    pub fn receive(&mut self) -> anyhow::Result<Option<Event>> {
        if let Some(piece) = self.pieces.pop_front() {
            return Ok(Some(piece));
        }
        match self.socket.read_until(b'\n', &mut self.partial_line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            Ok(_) if self.partial_line.ends_with(b"\n") => {}
            _ => bail!(
                "the engine ended unexpectedly; its log is in the `logs` folder of ALTA_HOME (~/.alta)"
            ),
        }
        let event = protocol::decode(&mem::take(&mut self.partial_line))
            .context("the engine sent a message that this build of altatui cannot read")?;
        if let Event::Delta { stream, text } = &event
            && text.len() > LARGEST_DELTA
        {
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.ceil_char_boundary(LARGEST_DELTA));
                self.pieces.push_back(Event::Delta { stream: *stream, text: piece.to_owned() });
            }
            return Ok(self.pieces.pop_front());
        }
        Ok(Some(self.mirror.restore(event)))
    }

    /// Hangs up, once all is sent.
    pub fn leave(self) {
        self.drain().ok();
    }

    /// Ends the engine, and waits for that, so that its session is free for the next start.
    pub fn stop_engine(mut self) -> anyhow::Result<()> {
        self.send(Request::Exit)?;
        // An engine that is gone already, or does not answer, is no reason to keep the user.
        self.drain().and_then(|mut socket| io::copy(&mut socket, &mut io::sink())).ok();
        Ok(())
    }

    fn drain(mut self) -> io::Result<UnixStream> {
        let mut socket = self.socket.into_inner();
        socket.set_nonblocking(false)?;
        socket.set_write_timeout(Some(TIME_TO_STOP))?;
        socket.set_read_timeout(Some(TIME_TO_STOP))?;
        io::copy(&mut self.unsent, &mut socket)?;
        Ok(socket)
    }
}
