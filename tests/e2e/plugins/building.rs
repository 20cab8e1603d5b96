//! From source to binary: errors, the cache, and what must not reach a build.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    time::SystemTime,
};

use serde_json::json;

use crate::support::{
    Reply, World, assert_has,
    plugins::{answering, broken, hide_cargo, install, records, status, version, world},
    world::Ran,
};

fn cached(world: &World, name: &str) -> Vec<PathBuf> {
    let all =
        ignore::WalkBuilder::new(world.alta_home.join("cache")).standard_filters(false).build();
    all.flatten()
        .filter(|it| it.file_name().to_string_lossy().starts_with(name))
        .map(|it| it.into_path())
        .collect()
}

#[test]
fn errors_point_at_the_authors_file_and_the_last_good_version_runs_across_a_restart() {
    let world = world();
    let source = install(&world, "one", &answering("good"));
    assert_eq!(world.result(version()), "good");

    install(&world, "one", &broken());
    world.model.play([version(), Reply::text("Done.")]);
    let told = world.run(&[]).succeeds().stderr;
    assert_has(
        &told,
        "plugins/one/plugin.rs:5:20: mismatched types. The last good version is running.",
    );
    assert_eq!(world.model.results(), ["good"]);
    let error = &status(&world, "one")["diagnostics"][0];
    assert_eq!(error["location"], json!({"file": source, "line": 5, "column": 20}));
    assert_has(error["rendered"].as_str().unwrap(), &format!("--> {}:5:20", source.display()));

    install(&world, "one", "fn main() { panic!(\"at once\") }");
    world.model.play([version(), Reply::text("Done.")]);
    world
        .run(&[])
        .exits(0, "Plugin one panicked at plugin.rs:1:13: at once. The last good version");
    assert_eq!(world.model.results(), ["good"]);
    assert_eq!(cached(&world, "one-").len(), 2);
}

#[test]
fn an_unchanged_plugin_starts_without_cargo_and_a_changed_one_says_what_to_install() {
    let mut world = world();
    install(&world, "one", &answering("cached"));
    world.results(&[], []);
    hide_cargo(&mut world);
    assert_eq!(world.result(version()), "cached");
    install(&world, "one", &answering("edited"));
    world.model.play([version(), Reply::text("Done.")]);
    world.run(&[]).exits(0, "cargo was not found. Building plugins needs Rust 1.95 or later");
    assert_eq!(world.model.results(), ["cached"]);
    assert_has(world.altatui(&["doctor"]).stdout, "https://rustup.rs");
}

#[test]
fn an_old_rust_and_a_missing_linker_are_named_with_their_remedies() {
    let mut world = World::new();
    hide_cargo(&mut world);
    install(&world, "one", &answering(""));
    for (release, remedy) in
        [("1.70.0", "Run `rustup update`"), ("1.95.0", "Install build-essential")]
    {
        let script = format!("#!/bin/sh\n[ \"$1\" = --version ] && echo 'cargo {release} (x)'\n");
        let cargo = world.write(world.home.join(".cargo/bin/cargo"), script);
        fs::set_permissions(cargo, Permissions::from_mode(0o755)).unwrap();
        world.altatui(&["plugin", "build", "one"]).exits(1, remedy);
    }
}

#[test]
fn a_registry_that_cannot_be_reached_is_named_with_its_remedy() {
    let mut world = World::new();
    let (home, origin) = (world.elsewhere().join("cargo"), &world.model.origin);
    world.model.serve_page("/config.json", Reply::error(503, "Down."));
    let config = format!(
        "net.retry = 0\nsource.crates-io.replace-with = \"down\"\nsource.down.registry = \"sparse+{origin}/\""
    );
    world.write(home.join("config.toml"), config);
    world.set("CARGO_HOME", home);
    install(&world, "one", &answering(""));
    world.altatui(&["plugin", "build", "one"]).exits(1, "check the network, then reload");
    assert!(!world.model.gets().is_empty());
}

#[test]
fn an_edit_is_built_whatever_its_time_stamp_and_however_it_was_saved() {
    let world = world();
    install(&world, "one", &answering("aaa"));
    assert_eq!(world.result(version()), "aaa");
    let block = "//! ```cargo\n//! [dependencies]\n//! word = { path = \"word\" }\n//! ```\n";
    let source = format!("\u{feff}{block}{}", answering("").replace("= \"\"", "= word::WORD"));
    let file = install(&world, "one", &source.replace('\n', "\r\n"));
    world.write(
        file.with_file_name("word/Cargo.toml"),
        "[package]\nname = \"word\"\nedition = \"2024\"",
    );
    world.write(file.with_file_name("word/src/lib.rs"), "pub const WORD: &str = \"bbb\";");
    File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(world.result(version()), "bbb");
}

#[test]
fn nothing_of_the_project_or_the_shell_reaches_a_build() {
    let mut world = world();
    let source = install(&world, "one", &answering("clean"));
    for folder in [&world.home, &world.project] {
        world.write(folder.join(".cargo/config.toml"), "[build]\nrustflags = [\"--nonsense\"]");
        world.write(folder.join("rust-toolchain.toml"), "[toolchain]\npath = \"/nowhere\"");
        world.write(folder.join("Cargo.toml"), "[workspace]");
    }
    for name in ["Cargo.toml", "Cargo.lock", "build.rs", "src/lib.rs"] {
        world.write(source.with_file_name(name), "not for the build");
    }
    for name in
        ["RUSTFLAGS", "RUSTC_WRAPPER", "CARGO_BUILD_TARGET", "CARGO_TARGET_DIR", "RUSTUP_TOOLCHAIN"]
    {
        world.set(name, "nonsense");
    }
    assert_eq!(world.result(version()), "clean");
    assert_eq!(world.read(source.with_file_name("Cargo.toml")), "not for the build");
}

#[test]
fn instances_build_at_once_and_plugins_of_one_id_are_not_taken_for_each_other() {
    let worlds = [(world(), "first"), (world(), "second")];
    let mut builds = Vec::new();
    for (world, answer) in &worlds {
        install(world, "same", &answering(answer));
        builds
            .extend([(); 2].map(|()| world.command(&["plugin", "build", "same"]).spawn().unwrap()));
    }
    for build in builds {
        Ran::from_child(build).succeeds();
    }
    for (world, answer) in &worlds {
        assert_eq!(world.result(version()), *answer);
    }
}

#[test]
fn a_half_written_cache_heals() {
    let world = world();
    install(&world, "one", &answering("whole"));
    world.results(&[], []);
    for length in [100_000, 0] {
        for file in [cached(&world, "one-"), cached(&world, "record.json")].concat() {
            File::options().write(true).open(file).unwrap().set_len(length).unwrap();
        }
        assert_eq!(world.result(version()), "whole");
    }
}

#[test]
fn each_bad_plugin_gets_a_clear_message_and_harms_no_other() {
    let mut world = world();
    world.set("CARGO_NET_OFFLINE", "true");
    let with_block =
        |lines: &str| format!("//! ```cargo\n//! [dependencies]\n{lines}\nfn main() {{}}");
    install(&world, "good", &answering("unharmed"));
    install(&world, "-bad", &answering(""));
    install(&world, "block", &with_block("//! regex = \n//! ```"));
    install(&world, "open", &with_block(""));
    install(&world, "stray", &with_block("//! x = { path = \"../x\" }\n//! ```"));
    install(&world, "missing", &with_block("//! no-such-crate-for-altatui = \"1\"\n//! ```"));
    install(&world, "mute", "fn main() {}");
    world.write(world.alta_home.join("plugins/sharp/plugin.cs"), "");
    fs::create_dir(world.alta_home.join("plugins/empty")).unwrap();
    world.model.play([version(), Reply::text("Done.")]);
    let told = world.run(&[]).succeeds().stderr;
    assert_eq!(world.model.results(), ["unharmed"]);
    for message in [
        "`-bad` is not a plugin id",
        "block/plugin.rs:3:1: in the cargo block: ",
        "open/plugin.rs:1:1: in the cargo block: it has no closing",
        "stray/plugin.rs:3:1: in the cargo block: a `path` must lie within",
        "missing/plugin.rs:1:1: no matching package named `no-such-crate-for-altatui` found",
        "Plugin mute exited with status 0",
        "Plugin sharp is left alone. It is a C# plugin",
        "Plugin empty cannot be built: there is no plugin.rs in",
    ] {
        assert_has(&told, message);
    }
    assert_eq!(
        records(&world.altatui(&["plugin", "list", "--json"]).stdout)
            .iter()
            .filter(|it| it["scope"] == "user")
            .count(),
        9
    );
}

#[test]
fn the_cache_drops_what_has_long_been_unused() {
    let mut world = World::new();
    hide_cargo(&mut world);
    let cargo = world.write(world.home.join(".cargo/bin/cargo"), "#!/bin/sh\nexit 1\n");
    fs::set_permissions(cargo, Permissions::from_mode(0o755)).unwrap();
    let cache = world.alta_home.join("cache");
    let [old, recent, big] = ["plugins/old/file", "plugins/recent/file", "build/alta/target/big"]
        .map(|it| world.write(cache.join(it), ""));
    File::open(old.parent().unwrap()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    File::create(&big).unwrap().set_len(2 << 30).unwrap();
    world.altatui(&["plugin", "create", "one"]);
    assert_eq!([old, recent, big].map(|file| file.exists()), [false, true, false]);
}
