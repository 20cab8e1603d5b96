//! The terminal front end, on a pty.

mod approvals;
mod detach;
mod fit;
mod lifecycle;
mod plugins;
mod prompt;
mod samples;
mod sessions;
mod setup;
mod surfaces;
mod timeline;
mod transcript;

use crate::support::{Reply, World, model::Gate, terminal::Terminal};

const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";

/// A terminal in mid-run: the model has said "Working", and says " done." once the gate opens.
fn held_run(world: &World) -> (Terminal, Gate) {
    let gate = Gate::default();
    world.model.play([Reply::text("Working").and_wait(&gate).and_text(" done.")]);
    let mut terminal = Terminal::open(world, &[]);
    terminal.submit("go").wait_for("\nWorking");
    terminal.wait_for("Esc stops");
    (terminal, gate)
}

/// The last thing that the user said in the model's request of this index.
#[track_caller]
fn prompt_in(world: &World, index: usize) -> String {
    world.model.request(index).said_by("user").pop().unwrap()
}

/// Cursor moves, erasing, inserted rows, styles and modes: no query and no scroll region.
#[track_caller]
fn assert_plain_sequences(terminal: &Terminal) {
    for sequence in terminal.output().split('\x1b').skip(1) {
        let command =
            sequence.trim_start_matches(|c: char| "[?;".contains(c) || c.is_ascii_digit());
        assert!(command.starts_with(['A', 'C', 'G', 'J', 'K', 'L', 'm', 'h', 'l']), "{sequence:?}");
    }
}
