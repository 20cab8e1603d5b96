//! Code Mode.

use serde_json::json;

use crate::support::{Reply, World, assert_has, assert_lacks, terminal::*, witness, world::AUTO};

fn with_code_mode(world: World) -> World {
    world.configure("[tools]\ncode_mode = true");
    world
}

fn exec(code: &str) -> Reply {
    Reply::call("exec", json!({ "code": code }))
}

#[test]
fn it_is_off_until_it_is_turned_on() {
    let world = World::new();
    assert_has(world.result(exec("return 1")), "there is no tool `exec`");
    assert_lacks(&world.model.requests()[0].body, "JavaScript");
}

#[test]
fn the_model_gets_only_what_the_script_prints_and_returns() {
    let world = with_code_mode(World::new());
    world.write("a", "bulk\n".repeat(1500));
    let code = "const text = await tools.read_file({path: 'a'}); console.log('read', {ok: true});
                try { await tools.read_file({path: 'gone'}) } catch (error) { console.log(error.message) }
                tools.write_file({path: 'unawaited', content: ''}); return {lines: text.trim().split('\\n').length}";
    assert_eq!(
        world.result(exec(code)),
        "read {\"ok\":true}\ngone does not exist\n{\"lines\":1500}"
    );
    assert_lacks(world.model.last_request().body, "bulk");
    assert!(world.has("unawaited"));
}

#[test]
fn instructions_apply_where_a_script_has_worked() {
    let world = with_code_mode(World::new());
    world.write("sub/AGENTS.md", "Use tabs.");
    world.result(exec("await tools.list_dir({path: 'sub'})"));
    assert_has(world.model.last_request().body, "Use tabs.");
}

#[test]
fn calls_run_side_by_side() {
    let world = with_code_mode(World::new());
    let code = "const meet = (a, b) => tools.shell_command({command: `touch ${a}; until [ -e ${b} ]; do sleep 0.02; done; echo ${a}`});
                return (await Promise.all([meet('x', 'y'), meet('y', 'x')])).join('')";
    assert_eq!(world.result(exec(code)), "x\ny\n");
}

#[test]
fn each_inner_call_meets_the_hooks_with_its_parents_id_and_the_rules() {
    let world = with_code_mode(witness::world());
    let code = "const run = command => tools.shell_command({command}).catch(error => error.message);
                return [await run('touch blocked'), await run('touch made'), await tools.spaces()].join('|')";
    let result = world.results(&[], [exec(code)]).concat();
    ["not that|", "it needs approval", "|kept to []"]
        .iter()
        .for_each(|part| assert_has(&result, part));
    let seen = witness::seen(&world);
    assert_eq!((seen.len(), &seen[0]["call"]["name"]), (4, &json!("exec")));
    assert!(seen[1..].iter().all(|it| it["call"]["parent"] == seen[0]["call"]["id"]));
}

#[test]
fn a_script_that_goes_wrong_ends_with_an_error_that_the_model_can_read() {
    let world = with_code_mode(World::new());
    let cases = [
        (
            "console.log('so far');\nthrow new TypeError('mine')",
            "so far\nUncaught TypeError: mine\n    at <anonymous> (script:2",
        ),
        ("return (", "Uncaught SyntaxError"),
        ("const f = () => f() + 1; f()", "stack"),
        ("const all = []; for (;;) all.push(new Array(1e6).fill(0))", "out of memory"),
        ("await new Promise(() => {})", "something that cannot come"),
        (
            "return [typeof require, typeof fetch, typeof std, typeof os, typeof tools.exec].join()",
            "undefined,undefined,undefined,undefined,undefined",
        ),
        ("await import('os')", "could not load module"),
        ("await tools.read_file('a')", "not a JSON object"),
        ("for (;;) await tools.list_dir()", "at most 1000 calls"),
        ("for (let n = 0; n < 1e5; n++) console.log('line', n)", "bytes left out"),
        ("for (;;) try { for (;;); } catch {}", "computed for over 10 s"),
    ];
    let results = world.results(AUTO, cases.iter().map(|(code, _)| exec(code)));
    results.iter().zip(cases).for_each(|(result, (_, part))| assert_has(result, part));
}

#[test]
fn esc_stops_a_loop_and_the_command_that_it_began() {
    let world = with_code_mode(World::new());
    world.model.play([exec("tools.shell_command({command: 'sleep 600'}); for (;;) await 0")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("Run sleep 600");
    assert_has(terminal.send(ESC).wait_for_idle("Stopped"), "The user stopped it.");
}
