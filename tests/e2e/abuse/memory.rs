//! One front end and one engine through the same work, over and over.

use super::{assert_no_panic, rounds};
use crate::support::{
    Reply, World,
    model::Gate,
    plugins::{self, PROBE, install_built, probe},
    processes::kilobytes,
    terminal::*,
    world::AUTO,
};

const WARM_UP: u64 = 10;

/// About 100 kB pass through both processes, so that keeping them would show.
fn work(world: &World, terminal: &mut Terminal, round: u64) {
    let (gate, bulk) = (Gate::default(), "Some **words** and `code` to fill a row. ".repeat(600));
    world.model.play([
        Reply::shell("seq 9000").and_text(&bulk),
        Reply::read("file"),
        probe("fine"),
        Reply::alta(&["plugin", "reload", "probe"]),
        Reply::text(format!("{bulk}\n\nRound {round} waits.\n\n")).and_wait(&gate),
    ]);
    terminal.submit("go").wait_for(&format!("Round {round} waits."));
    terminal.send(ESC).wait_for_idle("Stopped.");
    gate.open();
    terminal.resize((80 + 20 * u16::from(round.is_multiple_of(2)), 24));
    terminal.send(ctrl('o')).wait_for("▎");
    terminal.send("q").wait_for(IDLE);
    terminal.submit("/new").submit(&format!("!echo round $(({round} + 0)) ended"));
    terminal.wait_for_idle(&format!("round {round} ended"));
}

#[test]
fn memory_stays_flat_through_runs_stops_reloads_resizes_and_new_sessions() {
    let world = plugins::world();
    install_built(&world, "probe", PROBE);
    world.write("file", "a line of a file\n".repeat(1500));
    let mut terminal = Terminal::open(&world, AUTO);
    let both = [terminal.process_id().to_string(), terminal.engine()];
    let mut sizes = [Vec::new(), Vec::new()];
    for round in 0..WARM_UP + rounds(25) {
        work(&world, &mut terminal, round);
        for (sizes, process) in sizes.iter_mut().zip(&both).filter(|_| round >= WARM_UP) {
            sizes.push(kilobytes(process, "RssAnon").unwrap());
        }
    }
    for (name, sizes) in ["front end", "engine"].into_iter().zip(sizes) {
        let (first, last) = (sizes[0], sizes[sizes.len() - 1]);
        eprintln!("{name}: from {first} kB to {last} kB");
        // The allocator keeps the room of the largest burst so far, whenever that comes.
        let burst = sizes.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).max().unwrap();
        assert!(last < first + burst + 1000, "{name}: {sizes:?}");
    }
    assert_no_panic(&world);
}
