//! Signals, and news from other threads, as one descriptor that the event loop waits on.

use std::{
    io::{self, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    sync::Arc,
};

use signal_hook::{
    consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH},
    iterator::{backend::SignalDelivery, exfiltrator::SignalOnly},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Resized,
    Continued,
    HungUp,
    /// Sent by a key, which can only be while another program has the terminal, or by `kill`.
    Interrupted,
    Terminated,
}

const SIGNALS: [(i32, Signal); 6] = [
    (SIGWINCH, Signal::Resized),
    (SIGCONT, Signal::Continued),
    (SIGHUP, Signal::HungUp),
    (SIGINT, Signal::Interrupted),
    (SIGQUIT, Signal::Interrupted),
    (SIGTERM, Signal::Terminated),
];

pub struct Signals {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    waker: Waker,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        write.set_nonblocking(true)?;
        let waker = Waker(Arc::new(write.try_clone()?));
        let numbers = SIGNALS.map(|(number, _)| number);
        Ok(Self { delivery: SignalDelivery::with_pipe(read, write, SignalOnly, numbers)?, waker })
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    pub fn take(&mut self) -> Vec<Signal> {
        let known =
            |number| SIGNALS.iter().find(|(own, _)| *own == number).map(|(_, signal)| *signal);
        self.delivery.pending().filter_map(known).collect()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.delivery.get_read().as_fd()
    }
}

/// Has the screen drawn again, from any thread.
#[derive(Clone)]
pub struct Waker(Arc<UnixStream>);

impl Waker {
    pub fn wake(&self) {
        // A full socket wakes the loop just as well.
        (&*self.0).write_all(&[0]).ok();
    }
}
