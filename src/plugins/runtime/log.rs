//! A plugin's log: what it printed and what befell it, bounded in size and free of keys.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::{config::LogFile, plugins::env::Env};

const MAX_LINE: usize = 4 << 10;
const TAIL: u64 = 4 << 10;
/// A plugin that prints without end waits this long after each burst, so that it slows only itself.
const PAUSE: Duration = Duration::from_millis(20);
const BURST_LINES: usize = 200;

pub struct Log {
    env: Rc<Env>,
    path: PathBuf,
    file: RefCell<LogFile>,
    secrets: RefCell<Option<Vec<String>>>,
}

impl Log {
    pub fn new(env: Rc<Env>, id: &str) -> Self {
        let path = env.paths.logs().join("plugins").join(format!("{id}.log"));
        Self {
            env,
            file: RefCell::new(LogFile::new(path.clone())),
            path,
            secrets: RefCell::new(None),
        }
    }

    /// Adds a line from altatui itself.
    pub fn note(&self, text: &str) {
        self.secrets.take();
        self.stamp(text);
    }

    /// Adds a line with the time.
    pub fn stamp(&self, text: &str) {
        self.write(&format!("[{:.0}] {text}", jiff::Timestamp::now()));
    }

    /// Logs a process's output to its end. Returns the last panic in it.
    pub async fn record(&self, output: impl AsyncRead + Unpin) -> Option<String> {
        let mut output = BufReader::new(output);
        let (mut panic, mut panic_place, mut continued) = (None, None, false);
        for count in 1.. {
            let mut bytes = Vec::new();
            // More is read than is kept, so that a key across the cut is still recognised.
            let mut limited = (&mut output).take(2 * MAX_LINE as u64);
            let Ok(1..) = limited.read_until(b'\n', &mut bytes).await else { break };
            if !std::mem::replace(&mut continued, !bytes.ends_with(b"\n")) {
                let line = self.write(String::from_utf8_lossy(&bytes).trim_end());
                if let Some(place) = panic_place.take() {
                    panic = Some(format!("panicked at {place} {line}"));
                }
                panic_place = line.split_once("panicked at ").map(|(_, place)| place.to_owned());
            }
            if count % BURST_LINES == 0 {
                tokio::time::sleep(PAUSE).await;
            }
        }
        panic
    }

    /// The last lines.
    pub fn tail(&self) -> String {
        let read = || -> io::Result<String> {
            let mut file = File::open(&self.path)?;
            let start = file.metadata()?.len().saturating_sub(TAIL);
            file.seek(SeekFrom::Start(start))?;
            let mut bytes = Vec::new();
            file.take(TAIL).read_to_end(&mut bytes)?;
            let text = String::from_utf8_lossy(&bytes);
            let whole = text.split_once('\n').filter(|_| start > 0).map_or(&*text, |cut| cut.1);
            Ok(whole.into())
        };
        read().unwrap_or_default()
    }

    /// `text` without any provider's key.
    pub fn redact(&self, text: &str) -> String {
        let mut secrets = self.secrets.borrow_mut();
        let secrets = secrets.get_or_insert_with(|| self.env.secrets().values);
        let keys = secrets.iter().filter(|key| !key.is_empty());
        keys.fold(text.to_owned(), |text, key| text.replace(key, "[redacted]"))
    }

    /// Returns the line as it was written.
    fn write(&self, line: &str) -> String {
        let mut line = self.redact(line);
        line.truncate(line.floor_char_boundary(MAX_LINE));
        // A full disk must not stop the plugin.
        let _ = self.file.borrow_mut().write_all(format!("{line}\n").as_bytes());
        line
    }
}
