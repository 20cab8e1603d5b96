//! Making room in the context.

use serde_json::json;

use crate::support::{Reply, World, assert_has, assert_lacks, terminal::Terminal};

const OVERFLOW: &str = "This model's maximum context length is 8192 tokens.";

fn summary(text: &str) -> Reply {
    Reply::text(text).only_for("<transcript>")
}

/// Calls that each read 300 lines of their own.
fn reads(world: &World, count: usize) -> Vec<Reply> {
    let read = |n| {
        world.write(format!("{n}.txt"), format!("marker-{n}- of many words\n").repeat(300));
        Reply::call("read_file", json!({"path": format!("{n}.txt")}))
    };
    (0..count).map(read).collect()
}

#[test]
fn an_overflow_compacts_once_and_keeps_instructions_request_and_the_last_step() {
    let world = World::new();
    world.write("AGENTS.md", "Never shout.");
    world.model.count_by_size();
    world.model.play(reads(&world, 4));
    world.model.play([
        Reply::error(400, OVERFLOW),
        Reply::text("They were read."),
        Reply::text("Done."),
    ]);
    let ran = world.altatui(&["run", "count the markers"]).exits(0, "Compacted the context");
    let last = world.model.last_request().body;
    for kept in ["Never shout.", "They were read.", "count the markers", "marker-3-"] {
        assert_has(&last, kept);
    }
    assert_lacks(&last, "marker-0-");
    assert_eq!(ran.stdout, "Done.\n");

    let list = world.altatui(&["session", "list"]).succeeds().stdout;
    let id = list.split_whitespace().find(|word| word.len() == 12).unwrap();
    assert_has(world.altatui(&["session", "show", id]).succeeds().stdout, "0.txt");
}

#[test]
fn a_second_overflow_ends_the_run() {
    let world = World::new();
    world.model.count_by_size();
    world.model.play(reads(&world, 4));
    world.model.play([
        Reply::error(400, OVERFLOW),
        Reply::text("Short."),
        Reply::error(400, OVERFLOW),
    ]);
    world.run(&[]).exits(1, OVERFLOW);
    assert_has(world.model.last_request().body, "Its summary");
    assert_eq!(world.model.requests().len(), 7);
}

#[test]
fn a_history_too_long_to_summarise_is_summarised_in_parts() {
    let world = World::new();
    world.model.play(reads(&world, 8));
    let too_long = || Reply::error(400, OVERFLOW);
    world.model.play([too_long(), too_long()]);
    world.model.play((0..5).map(|n| summary(&format!("Part {n}."))).chain([Reply::text("Done.")]));
    assert_eq!(world.run(&[]).succeeds().stdout, "Done.\n");
    assert_has(&world.model.requests()[11].body, "The summary of what came before:\\nPart 0.");
}

#[test]
fn thirty_steps_finish_in_a_window_of_8k() {
    let world = World::speaking("openai-chat", "context_window = 8192");
    world.model.play(vec![summary("Some were read."); 40]);
    world.model.count_by_size();
    assert_has(world.results(&[], reads(&world, 30)).pop().unwrap(), "marker-29-");
    let largest = world.model.requests().iter().map(|request| request.body.len()).max().unwrap();
    assert!(largest / 4 < 8192, "{largest} bytes");
}

#[test]
fn a_server_that_cuts_the_prompt_in_silence_is_noticed() {
    let world = World::new();
    let counts = [2000, 4000, 4090, 4090].into_iter();
    world.model.play([summary("Some were read.")]);
    world.model.play(vec![summary("More were."); 5]);
    world.model.play(reads(&world, 3).into_iter().zip(counts).map(|(reply, n)| reply.counting(n)));
    world.model.play([Reply::text("Done.")]);
    world.run(&[]).exits(0, "it seems to hold only 4096 tokens");
}

#[test]
fn compact_passes_on_its_focus() {
    let world = World::new();
    world.results(&[], reads(&world, 3));
    world.model.play([summary("In short."), Reply::text("Fine.")]);
    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.submit("/compact the markers").wait_for_idle("Compacted the context");
    assert_has(world.model.last_request().body, "focus on: the markers");
    terminal.submit("more").wait_for_idle("Fine.");
    assert_has(world.model.last_request().body, "In short.");
}

#[test]
fn an_overflow_is_known_however_a_server_words_it() {
    let inside_a_stream = json!({"error": {"code": "context_length_exceeded", "message": "No."}});
    for overflow in [
        Reply::error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Reply::error(
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        ),
        Reply::error(500, "the request exceeds the available context size, try increasing it"),
        Reply::error(400, "Input is too long for requested model."),
        Reply::raw(413, "", "<html>Too large</html>"),
        Reply::events(&[inside_a_stream]),
    ] {
        let world = World::new();
        world.model.play(reads(&world, 3));
        world.model.play([overflow, summary("They were read."), Reply::text("Done.")]);
        assert_eq!(world.run(&[]).exits(0, "Compacted the context").stdout, "Done.\n");
    }
}
