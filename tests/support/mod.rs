//! What the test suites share: a scripted model server, and a throwaway world to run altatui in.

#![allow(dead_code, reason = "each suite uses its own part")]

mod crowd;
mod long_session;
pub mod mcp;
pub mod model;
pub mod plugins;
pub mod processes;
mod protocols;
pub mod terminal;
pub mod witness;
pub mod world;

use std::time::{Duration, Instant};

pub use model::{Model, Reply};
#[allow(unused_imports, reason = "each suite uses its own part")]
pub use processes::is_alive;
pub use world::World;

/// How long any one thing may take on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_in_time(condition), "gave up waiting until {what}");
}

fn holds_in_time(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Asserts that `text` has `part` in it, and shows the text if not.
#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}

pub fn median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort();
    times[times.len() / 2]
}
