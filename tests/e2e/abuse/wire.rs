//! A plugin that says anything that the wire can carry, and some things that it cannot.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::net::{UnixListener, UnixStream},
    thread,
};

use alta_plugin_api::{
    Card, Command, CommandLine, Provider, Region, Setting, StatusItem, Tool,
    frame::Place,
    wire::{About, Contribution, FromPlugin, Key, ToPlugin, Trigger, VERSION},
};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{assert_no_panic, dice, pick, rounds};
use crate::support::{
    Reply, World, assert_lacks,
    plugins::{self, install_built},
    terminal::*,
    wait_until,
};

const TEXTS: &[&str] = &[
    "",
    " ",
    "\n",
    "\0",
    "..",
    "a b",
    "-",
    "é",
    "界\u{301}👩‍💻",
    "\x1b]0;title\x07",
    "\u{202e}",
    "ctrl+",
    "#",
    "#éééé",
    "```\n",
    "|a|\n|-|\n",
    "try",
    "grep",
    "rename",
    "%s{}",
];
const NUMBERS: [i64; 10] = [0, 1, 2, -1, 255, 65_535, 65_536, 1 << 32, i64::MAX, i64::MIN];

/// Keeps the shape, and changes about one value in `odds`.
fn mangle(value: &mut Value, odds: u8, dice: &mut Rng) {
    let changes = dice.u8(..odds) == 0;
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|it| mangle(it, odds, dice)),
        Value::Array(items) if changes && dice.bool() => items.clear(),
        Value::Array(items) if changes => items.extend(items.clone().into_iter().rev()),
        Value::Array(items) => items.iter_mut().for_each(|it| mangle(it, odds, dice)),
        _ if !changes => {}
        Value::String(text) => {
            *text = pick(dice, TEXTS).repeat(dice.choice([1, 1, 1, 1, 70, 700]).unwrap());
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(_) | Value::Null => *value = dice.choice(NUMBERS).into(),
    }
}

/// A variant of `message` that still decodes, since anything else ends the plugin at once.
fn variant(message: &Value, dice: &mut Rng) -> Value {
    serde_json::from_value::<FromPlugin>(message.clone()).expect("a sample is out of date");
    loop {
        let mut variant = message.clone();
        mangle(&mut variant, 5, dice);
        match serde_json::from_value(variant.clone()) {
            Ok(
                FromPlugin::Add(Key { plugin: 1.., .. }, _)
                | FromPlugin::Request { plugin: 1.., .. },
            ) => {}
            Ok(FromPlugin::Request { id: None, .. }) | Err(_) => {}
            Ok(_) => return variant,
        }
    }
}

fn contributions() -> Vec<Value> {
    let setting = |setting| Contribution::Setting(Box::new(setting));
    let hooks = "tool_call tool_result tool_definition prompt run_start run_end instructions \
                 model_params messages models event delta activate";
    let all = [
        Contribution::Status,
        Contribution::Command(Command::new("try", "Tries.").label("Try").key("f5")),
        Contribution::Tool(
            Tool::new("try", "Tries.").read_only().schema(json!({"type": "object"})),
        ),
        Contribution::AltaCommand { name: "try".into(), help: "Tries".into() },
        setting(Setting::integer("count", "Count", 5, 1..=9)),
        setting(Setting::choice("tone", "Tone", "low", &["low", "high"])),
        setting(Setting::number("ratio", "Ratio", 0.5, 0.0..=1.0)),
        Contribution::SystemText("Text.".into()),
        Contribution::Skills("skills".into()),
        Contribution::Provider(Provider::new("own").set("type", "plugin").model("one")),
        Contribution::Widget(Region::AbovePrompt),
        Contribution::Picker(Trigger::Word('&')),
        Contribution::Renderer("list_dir".into()),
        Contribution::CommandLine("try".into()),
    ];
    let hooks = hooks.split(' ').map(|name| Contribution::Hook(format!("on_{name}")));
    let add = |(serial, it)| json!(FromPlugin::Add(Key { plugin: 0, serial }, it));
    let status =
        FromPlugin::Show(Key { plugin: 0, serial: 0 }, StatusItem::new("Up").command("try"));
    (0..).zip(all.into_iter().chain(hooks)).map(add).chain([json!(status)]).collect()
}

/// Each request is followed by a frame, which only a surface can take.
fn requests() -> Vec<[Value; 2]> {
    let mut card = Card::new("Title", "**Some** words");
    card.details.push(("More".into(), "words".into()));
    let places = [
        Place::Region(Region::AbovePrompt),
        Place::Region(Region::BelowPrompt),
        Place::Dialog("Title".into()),
        Place::View { title: "Title".into(), command: None, session: None },
        Place::Card(None, card),
        Place::Tool("call".into()),
        Place::Output,
    ];
    let actions = json!([
        {"List": 3}, "Info", {"Entries": 3}, "Draft", {"SetDraft": "words"}, {"Alta": ["skill", "list"]},
    ]);
    let services = json!([
        {"Notify": "words"}, {"Warn": "words"}, {"ShowVerbatim": "words"}, {"Report": "words"}, {"Log": "words"},
        {"Print": "words"}, {"Confirm": "Sure?"}, {"TrustedFile": "file"},
        {"Input": {"title": "Name?", "initial": "words", "secret": false}},
        {"Select": {"title": "Which?", "items": ["a", "b"]}},
        {"EditText": {"title": "Text?", "initial": "two\nlines"}},
        {"Data": {"scope": alta_plugin_api::Scope::User, "name": "name", "action": {"Write": [1]}}},
        {"Sql": {"connection": 1, "sql": {"Query": ["SELECT ?, ?", [1, "a"]]}}},
        {"Sql": {"connection": 1, "sql": {"Migrate": ["CREATE TABLE t (n)"]}}},
    ]);
    let items = |list: Value| serde_json::from_value::<Vec<Value>>(list).unwrap().into_iter();
    let in_session = |action| json!({"Session": {"id": null, "as_user": false, "action": action}});
    let run = json!({"text": "cells", "style": ["Red", "#102030", 1]});
    let patch = json!({
        "answers": true, "height": 2, "rows": [[0, [run, run]], [1, [run]]], "markdown": "# Words",
        "cursor": [1, 1], "hint": "words",
    });
    let all = places.map(|place| json!({ "Surface": place })).into_iter();
    let all = all.chain(items(actions).map(in_session)).chain(items(services));
    let request = |(id, service): (u64, Value)| {
        [
            json!({"Request": {"id": id, "plugin": 0, "service": service}}),
            json!({"Patch": [id, patch]}),
        ]
    };
    (0..).zip(all).map(request).collect()
}

fn answer(mut input: Value, dice: &mut Rng) -> Value {
    let is_hook_of_a_call = input.get("arguments").is_some();
    let mut other = json!([
        null, {"Replace": {"path": "."}}, {"Append": "words"}, {"Attach": {"a": 1}},
        {"text": "words", "failed": false, "images": [{"media_type": "image/png", "base64": "AAAA"}]},
    ]);
    match dice.u8(..4) {
        0 => input = other[dice.usize(..5)].take(),
        _ if is_hook_of_a_call => return json!("Continue"),
        _ => {}
    }
    mangle(&mut input, 8, dice);
    input
}

/// Plays one process of the plugin, until altatui ends it.
fn play(mut socket: UnixStream, mut dice: Rng) -> io::Result<()> {
    let calls = BufReader::new(socket.try_clone()?).lines();
    let mut say = |line: String| socket.write_all((line + "\n").as_bytes());
    let line =
        CommandLine::new("try", "Tries").flag("loud", "").option("tone", "").rest("words", "");
    let mut about = json!(About { command_lines: vec![line], ..About::default() });
    ["command_lines", "description"]
        .into_iter()
        .for_each(|key| mangle(&mut about[key], 5, &mut dice));
    about["on_failure"] = json!(alta_plugin_api::OnFailure::Continue);
    say(json!({"Hello": {"version": VERSION, "plugins": [about]}}).to_string())?;
    let asked = dice.choose_multiple(requests(), 4).concat();
    for message in contributions().iter().chain(&asked) {
        say(variant(message, &mut dice).to_string())?;
    }
    say(json!(FromPlugin::Ready(Ok(()))).to_string())?;
    for line in calls {
        let (id, input) = match serde_json::from_str(&line?)? {
            ToPlugin::Call { id, input, .. } => (id, input.value().unwrap()),
            ToPlugin::Cancel(id) | ToPlugin::Draw(id) => (id, Value::Null),
            ToPlugin::Stop => break,
            _ => continue,
        };
        let reply = json!(FromPlugin::Reply(id, Ok(answer(input, &mut dice)))).to_string();
        match dice.u8(..200) {
            0 => say(reply[..reply.floor_char_boundary(dice.usize(..reply.len()))].into())?,
            1 => say("[".repeat(100_000))?,
            2..20 => {
                say(json!(FromPlugin::Progress(id, pick(&mut dice, TEXTS).into())).to_string())?
            }
            _ => {}
        }
        say(reply)?;
    }
    Ok(())
}

fn world() -> World {
    let (world, mut dice) = (plugins::world(), dice());
    install_built(&world, "wire", include_str!("../../support/probe/relay.rs"));
    let listener = UnixListener::bind(world.project.join("wire.sock")).unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let dice = dice.fork();
            thread::spawn(move || play(socket, dice));
        }
    });
    world
}

fn turn(answer: &str) -> [Reply; 2] {
    let calls = Reply::call("list_dir", json!({})).and_call("try", json!({}));
    [calls.and_call("alta", json!({"args": ["settings", "list"]})), Reply::text(answer)]
}

#[test]
fn whatever_a_plugin_answers_a_headless_run_ends_in_order() {
    let (world, mut finished) = (world(), 0);
    for _ in 0..rounds(25) {
        world.model.end_script();
        world.model.play(turn("Done."));
        let ran = world.run(&[]);
        assert!(matches!(ran.code, Some(0 | 1)), "{ran:#?}");
        assert_lacks(ran.stderr, "\x1b");
        world.altatui(&["--help"]).succeeds();
        let tried =
            world.model.requests().pop().is_some_and(|it| it.tool_names().contains(&"try".into()));
        finished += u32::from(ran.code == Some(0) && tried);
    }
    assert!(finished > 0, "the plugin never took part");
    assert_no_panic(&world);
    world.wait_for_no_process();
}

#[test]
fn whatever_a_plugin_shows_the_terminal_stays_ours_and_works_once_it_is_gone() {
    let (world, mut dice, mut started) = (world(), dice(), 0);
    let mut terminal = Terminal::open(&world, &[]);
    for _ in 0..rounds(40) {
        terminal.resize((dice.u16(20..140), dice.u16(3..50)));
        started += u64::from(world.altatui(&["plugin", "reload", "wire"]).code == Some(0));
        assert!(!terminal.is_closed(), "{}", terminal.screen());
    }
    assert!(started > rounds(20), "it started only {started} times");
    terminal.resize((80, 24));
    world.altatui(&["plugin", "disable", "wire"]).succeeds();
    world.altatui(&["plugin", "list"]).succeeds();
    wait_until("it is gone", || !world.processes().iter().any(|it| it.1.contains("/wire-")));
    terminal.wait_for("~/project");
    world.model.play(turn("Unharmed."));
    terminal.submit("go").wait_for_idle("Unharmed.");
    assert_lacks(terminal.output(), "\x1b]0;title");
    assert_no_panic(&world);
}
