//! A server that is a program: started, logged, and ended with all that it starts.

use std::{cell::RefCell, io, process::Stdio, rc::Rc, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::Cx;

/// How long a process has between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(500);
const MAX_LINE: u64 = 4 << 10;
/// Ends its own group once its input closes, which happens only if altatui dies. It asks first,
/// since a server may have a browser or a container to close.
const KEEPER: &str = "trap '' TERM; read -r never; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A server's process and all that it starts. Dropping this ends them.
pub(super) struct Process {
    running: Option<(Child, Group)>,
    ending: TaskTracker,
    last_line: Rc<RefCell<String>>,
}

/// Kills a process group when it is dropped.
struct Group {
    id: Pid,
    /// Runs [`KEEPER`], and leads the group.
    _keeper: Child,
}

impl Group {
    /// It comes before the server, so that there is no moment at which a kill would leave that.
    fn start(cx: &Cx) -> io::Result<Self> {
        let mut keeper = cx.program("/bin/sh");
        keeper.args(["-c", KEEPER]).current_dir("/").process_group(0);
        let keeper =
            keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = keeper.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { id: id.ok_or(io::ErrorKind::NotFound)?, _keeper: keeper })
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

impl Process {
    /// Gives its output and its input too.
    pub fn start(
        cx: &Cx,
        name: &str,
        mut program: Command,
    ) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let group = Group::start(cx)?;
        let mut child = program.process_group(group.id.as_raw_pid()).spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let last_line = Rc::<RefCell<String>>::default();
        if let Some(output) = child.stderr.take() {
            let (name, last_line) = (name.to_owned(), last_line.clone());
            cx.spawn(async move |cx| Ok(log(&cx, &name, output, &last_line).await?));
        }
        let ending = cx.read(|it| it.ending.clone());
        Ok((Self { running: Some((child, group)), ending, last_line }, pipes))
    }

    /// How it ended and what it last said, if it ends within a moment.
    pub async fn last_words(&mut self) -> Option<String> {
        let status = timeout(GRACE, self.running.as_mut()?.0.wait()).await.ok()?.ok()?;
        Some(format!("it ended with {status}. {}", self.last_line.borrow()).trim_end().into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some((mut child, group)) = self.running.take() {
            group.signal(Signal::TERM);
            self.ending.spawn(async move {
                let _ = timeout(GRACE, child.wait()).await;
                drop(group);
            });
        }
    }
}

async fn log(
    cx: &Cx,
    name: &str,
    output: ChildStderr,
    last_line: &RefCell<String>,
) -> io::Result<()> {
    let (mut output, mut bytes, mut count) = (BufReader::new(output), Vec::new(), 0_u64);
    while (&mut output).take(MAX_LINE).read_until(b'\n', &mut bytes).await? > 0 {
        let line = String::from_utf8_lossy(&bytes).trim().to_owned();
        if !line.is_empty() {
            cx.log(format!("{name}: {line}"));
            last_line.replace(line);
        }
        bytes.clear();
        count += 1;
        // One that prints without end slows only itself.
        if count.is_multiple_of(100) {
            sleep(Duration::from_millis(20)).await;
        }
    }
    Ok(())
}
