//! What plugins cost: `cargo bench --bench plugins`, or with `-- PART` one of `first`, `edit`,
//! `cached`, `hooks` and `widgets`. With `DOTNET` naming that program, its builds are timed beside ours.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails by panicking"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::Command,
    time::{Duration, Instant},
};

use support::{
    Reply, World, median,
    plugins::{SHOUT, answering, hide_cargo, install, install_built, status, world},
    terminal::{BACKSPACE, IDLE, Terminal, ctrl},
    world::{AUTO, BINARY, Ran},
};

const PARTS: [(&str, fn()); 5] = [
    ("first", first_build),
    ("edit", edit),
    ("cached", cached),
    ("hooks", hooks),
    ("widgets", widgets),
];

fn main() {
    let wanted: Vec<_> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if wanted == ["echo"] {
        return io::stdin().lines().for_each(|line| println!("{}", line.unwrap()));
    }
    let parts =
        PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(&(*name).into()));
    parts.for_each(|(_, part)| part());
}

fn first_build() {
    let world = World::new();
    let ours = time(|| drop(world.altatui(&["plugin", "create", "first"]).succeeds()));
    println!("the first build ever: {ours:.1?}");
    if let Some(theirs) = dotnet_builds(1) {
        println!("dotnet's first build: {:.1?}", theirs[0]);
    }
}

/// From saving the `shout` sample with another word in it until that word is on screen.
fn edit() {
    let world = world();
    let save = |number| {
        install(&world, "shout", &SHOUT.replace("{count} shouts", &format!("{{count}} v{number}.")))
    };
    save(0);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("v0.");
    let ours = median((1..=11).map(|number| {
        time(|| {
            save(number);
            terminal.submit("/reload").watch_for(&format!("v{number}."));
        })
    }));
    println!("from an edit to the new code on screen: {ours:.0?}");
    if let Some(theirs) = dotnet_builds(12).map(|times| median(times.into_iter().skip(1))) {
        println!(
            "dotnet build after an edit: {theirs:.0?}, {:.1} times ours",
            theirs.div_duration_f64(ours)
        );
    }
}

/// Builds a file of one line, changed each time, with no package source and no telemetry.
fn dotnet_builds(count: usize) -> Option<Vec<Duration>> {
    let (dotnet, mut world) = (env::var_os("DOTNET")?, World::new());
    for switch in [
        "DOTNET_CLI_TELEMETRY_OPTOUT",
        "DOTNET_NOLOGO",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
    ] {
        world.set(switch, "1");
    }
    world.write(
        "nuget.config",
        "<configuration><packageSources><clear/></packageSources></configuration>",
    );
    let run = |args: &[&str]| Ran::from(world.program(&dotnet).args(args).output().unwrap());
    let build = |number| {
        // Ahead-of-time compiling would fetch packages.
        world.write(
            "plugin.cs",
            format!("#:property PublishAot=false\nSystem.Console.WriteLine({number});"),
        );
        time(|| drop(run(&["build", "plugin.cs"]).succeeds()))
    };
    let times = (0..count).map(build).collect();
    run(&["build-server", "shutdown"]);
    Some(times)
}

fn cached() {
    let (bare, mut full) = (World::new(), world());
    for number in 0..20 {
        let id = format!("p{number:02}");
        let source = answering(&id).replace("\"version\"", &format!("{id:?}"));
        install(&full, &id, &source.replace("format!(\"is {answer}\")", "answer[..0].to_owned()"));
        full.altatui(&["plugin", "build", &id]).succeeds();
    }
    // That they run all the same shows that no compiler is started.
    hide_cargo(&mut full);
    let start = |world: &World, text| {
        let began = Instant::now();
        let mut terminal = Terminal::spawn(world, BINARY, &[], (80, 24));
        terminal.watch_for(text);
        let took = began.elapsed();
        terminal.submit("/exit").wait_for_exit();
        took
    };
    for (what, text) in [("the prompt", IDLE), ("the engine's status line", "~/project")] {
        let (none, twenty): (Vec<_>, Vec<_>) =
            (0..41).map(|_| (start(&bare, text), start(&full, text))).unzip();
        println!("{what}: {:.1?} with no plugin, {:.1?} with 20", median(none), median(twenty));
    }
    full.model.play([Reply::text("Done.")]);
    let mut terminal = Terminal::open(&full, &[]);
    terminal.submit("go").wait_for_idle("Done.");
    assert!(full.model.last_request().tool_names().contains(&"p19".into()));
    let sizes: Vec<_> = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|it| memory(&full, &it.path()))
        .collect();
    let mean =
        |part: fn(&(f64, f64)) -> f64| sizes.iter().map(part).sum::<f64>() / sizes.len() as f64;
    println!(
        "each of {} idle plugins: {:.2} MB of PSS, {:.2} MB of it no file's",
        sizes.len(),
        mean(|it| it.0),
        mean(|it| it.1)
    );
}

/// The proportional and the anonymous memory of a process in MB, if it is one of the world's plugins.
fn memory(world: &World, process: &std::path::Path) -> Option<(f64, f64)> {
    fs::read_link(process.join("exe")).ok().filter(|file| file.starts_with(&world.alta_home))?;
    let sums = fs::read_to_string(process.join("smaps_rollup")).ok()?;
    let field = |name| sums.split_once(name)?.1.split_whitespace().next()?.parse::<f64>().ok();
    Some((field("Pss:")? * 1024e-6, field("Pss_Anon:")? * 1024e-6))
}

fn hooking(pairs: usize) -> String {
    include_str!("peers/plugins/hooks/plugin.rs").replace("usize = 1", &format!("usize = {pairs}"))
}

fn script(calls: usize) -> impl Iterator<Item = Reply> {
    (0..calls).map(|number| Reply::shell(&format!("printf {number}"))).chain([Reply::text("Done.")])
}

fn hooks() {
    let world = world();
    install(&world, "many", &hooking(200));
    world.model.play(script(50));
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    let report = status(&world, "many");
    let micros = report["hook_micros"].as_f64().unwrap() / report["hook_calls"].as_f64().unwrap();
    let echo = socket_echo(20_000).as_secs_f64() * 1e6;
    println!("a hook: {micros:.1} µs; a socket echo: {echo:.1} µs; {:.1} times", micros / echo);

    for plugins in [0, 10] {
        let world = self::world();
        (0..plugins).for_each(|number| drop(install(&world, &format!("p{number}"), &hooking(1))));
        let run = |calls| {
            world.model.play(script(calls));
            time(|| drop(world.run(AUTO).succeeds()))
        };
        run(0);
        let per_call = median((0..9).map(|_| run(50).saturating_sub(run(0)) / 50));
        println!(
            "a tool call with {plugins} plugins that hook before and after it: {per_call:.2?}"
        );
    }
}

/// The mean time for a line of a hook's size to another process and back, with blocking calls.
fn socket_echo(count: u32) -> Duration {
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let ends = [theirs.try_clone().unwrap(), theirs].map(OwnedFd::from);
    let mut echo = {
        let [input, output] = ends;
        Command::new(env::current_exe().unwrap())
            .arg("echo")
            .stdin(input)
            .stdout(output)
            .spawn()
            .unwrap()
    };
    let (mut replies, line) =
        (BufReader::new(ours.try_clone().unwrap()).lines(), "x".repeat(350) + "\n");
    let mut exchange = || {
        ours.write_all(line.as_bytes()).unwrap();
        replies.next().unwrap().unwrap();
    };
    exchange();
    let took = time(|| (0..count).for_each(|_| exchange()));
    ours.shutdown(std::net::Shutdown::Both).unwrap();
    echo.wait().unwrap();
    took / count
}

/// Keys in the prompt and in a plugin's view, and what goes on while nobody types.
fn widgets() {
    const QUIET: Duration = Duration::from_secs(5);
    const SOURCE: &str = include_str!("peers/plugins/page/plugin.rs");
    // Keys come as far apart as a quick typist's.
    let echo = |terminal: &mut Terminal, key: &str, effect: &str| {
        std::thread::sleep(Duration::from_millis(50));
        time(|| terminal.send(key).watch_for(effect))
    };
    for (count, size) in [(0, (80, 24)), (5, (80, 24)), (5, (200, 50))] {
        let (world, name) = (World::new(), format!("{count} widgets at {size:?}"));
        (0..count).for_each(|number| install_built(&world, &format!("p{number}"), SOURCE));
        let mut terminal = Terminal::spawn(&world, BINARY, &[], size);
        terminal.wait_for_screen("has all", |it| {
            it.contains("~/project") && it.matches("widget of").count() == count
        });
        let typed = (0..51).map(|_| {
            echo(&mut terminal, BACKSPACE, IDLE);
            echo(&mut terminal, "x", "› x")
        });
        println!("{name}: a key in the prompt: {:.2?}", median(typed));
        terminal.send(ctrl('u'));
        std::thread::sleep(QUIET);
        let counts = || (terminal.output().len(), wake_ups(&terminal.process_id().to_string()));
        let before = counts();
        std::thread::sleep(QUIET);
        let (bytes, woken) = (counts().0 - before.0, counts().1.abs_diff(before.1));
        println!("{name}: idle for {QUIET:?}: {bytes} bytes, {woken} wake-ups");
        if count > 0 {
            terminal.submit("/p0").wait_for("typed");
            let keys = (1..=51)
                .map(|count| echo(&mut terminal, "x", &format!("typed {}", "x".repeat(count))));
            println!("{name}: a key in a view: {:.2?}", median(keys));
        }
    }
}

/// How often the threads of a process and of its descendants have been switched to.
fn wake_ups(process: &str) -> u64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let of_thread = |thread: fs::DirEntry| {
        let read = |file| fs::read_to_string(thread.path().join(file)).unwrap_or_default();
        let status = read("status");
        let switches = status.lines().filter_map(|line| line.split_once("ctxt_switches:"));
        let own: u64 = switches.map(|(_, count)| count.trim().parse::<u64>().unwrap()).sum();
        own + read("children").split_whitespace().map(wake_ups).sum::<u64>()
    };
    threads.map(of_thread).sum()
}

fn time(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
