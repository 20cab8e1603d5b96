//! The processes that a test has started, as `/proc` shows them.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{World, holds_in_time};

/// Whether a process exists and is no zombie.
pub fn is_alive(process: &str) -> bool {
    read(process, "stat").is_some_and(|stat| !stat.contains(") Z "))
}

/// False if the process has gone.
pub fn signal(process: &str, signal: Signal) -> bool {
    kill_process(Pid::from_raw(process.trim().parse().unwrap()).unwrap(), signal).is_ok()
}

/// A size in a process's status, such as `RssAnon`.
pub fn kilobytes(process: &str, field: &str) -> Option<u64> {
    let status = read(process, "status")?;
    status.split_once(&format!("{field}:"))?.1.split_whitespace().next()?.parse().ok()
}

/// The one child of a process.
pub fn child_of(process: u32) -> String {
    read(&process.to_string(), &format!("task/{process}/children")).unwrap().trim().into()
}

fn read(process: &str, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", process.trim())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

impl World {
    /// The id and the command line of each process that has this world's environment.
    pub fn processes(&self) -> Vec<(String, String)> {
        let mark = format!("ALTA_TMPDIR={}\0", self.variables["ALTA_TMPDIR"].display());
        let of_world = |entry: fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse::<u32>().ok()?.to_string();
            read(&id, "environ").filter(|variables| variables.contains(&mark))?;
            read(&id, "cmdline").map(|line| (id, line.replace('\0', " ")))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(of_world).collect()
    }

    /// Sends SIGKILL to those whose command line has `part` in it, and counts them.
    pub fn kill(&self, part: &str) -> usize {
        let processes = self.processes().into_iter();
        processes.filter(|(id, line)| line.contains(part) && signal(id, Signal::KILL)).count()
    }

    #[track_caller]
    pub fn wait_for_no_process(&self) {
        self.end_processes(|| ());
    }

    /// Does `end` until no process is left. Any that stay are named, and then killed.
    #[track_caller]
    pub fn end_processes(&self, end: impl Fn()) {
        let is_empty = holds_in_time(|| {
            end();
            self.processes().is_empty()
        });
        let left = self.processes();
        self.kill("");
        assert!(is_empty, "these are left: {left:#?}");
    }
}
