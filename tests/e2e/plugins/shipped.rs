//! What the binary carries for plugins agrees with what is in this repository.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use bstr::ByteSlice;

use crate::support::{
    Reply, World, assert_has,
    plugins::{answering, install, version, world},
    world::{BINARY, Ran},
};

fn names_in(folder: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_file_of_the_api_ships() {
    let shipped = alta_plugin_api::source::FILES.iter().map(|(name, _)| *name).chain(["source.rs"]);
    assert_eq!(shipped.map(String::from).collect::<BTreeSet<_>>(), files_in("plugin-api/src"));
}

#[test]
fn plugins_get_the_crates_and_versions_that_the_api_is_tested_with() {
    let manifest = include_str!("../../../plugin-api/Cargo.toml");
    assert_eq!(
        manifest.split_once("[dependencies]\n").unwrap().1,
        include_str!("../../../templates/dependencies.toml")
    );
    let checksums = |lock: &'static str| {
        lock.lines().filter(|line| line.starts_with("checksum")).collect::<BTreeSet<_>>()
    };
    let (theirs, ours) =
        (include_str!("../../../templates/plugin.lock"), include_str!("../../../Cargo.lock"));
    assert!(checksums(theirs).is_subset(&checksums(ours)), "run templates/update-lock");
}

#[test]
fn every_sample_is_a_template_with_all_its_files_and_is_in_the_docs() {
    let world = World::new();
    for sample in names_in("plugins") {
        let printed = world.altatui(&["plugin", "api", "--sample", &sample]).succeeds().stdout;
        for file in names_in(&format!("plugins/{sample}")).iter().filter(|it| it.ends_with(".rs")) {
            assert_has(&printed, &format!("// {file}\n"));
        }
        assert_has(
            include_str!("../../../docs/plugins.md"),
            &format!("(../plugins/{sample}/plugin.rs)"),
        );
    }
}

/// Every file at or below a folder of this repository, by its path from there.
fn files_in(folder: &str) -> BTreeSet<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files = ignore::Walk::new(&root).flatten().filter(|entry| entry.path().is_file());
    files.map(|file| file.path().strip_prefix(&root).unwrap().display().to_string()).collect()
}

#[test]
fn the_packages_hold_every_file_that_the_binary_embeds() {
    for (package, root, folders) in [
        ("altatui", "", &["src", "templates", "plugins"][..]),
        ("alta-plugin-api", "plugin-api/", &["src"]),
    ] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["package", "--list", "--offline", "--allow-dirty", "--package", package]);
        let listed = Ran::from(cargo.output().unwrap()).succeeds().stdout;
        for folder in folders {
            for file in files_in(&format!("{root}{folder}")) {
                assert_has(&listed, &format!("{folder}/{file}\n"));
            }
        }
    }
}

#[test]
fn another_version_of_the_binary_copied_alone_rebuilds_plugins_with_the_api_inside_it() {
    let world = world();
    install(
        &world,
        "one",
        &answering("").replace("struct Nothing {}", "struct Nothing { _n: u8 }"),
    );
    assert_has(world.result(version()), "invalid arguments: missing field");

    // The checkout has no API with these words, so the plugin can only have them from this file.
    let upgraded = fs::read(BINARY).unwrap().replace("invalid arguments", "newer API's words");
    let (staged, copy) = (world.write("staged", upgraded), world.home.join("altatui"));
    // Another process makes the executable, so that no fork of this one holds it open.
    Ran::from(world.program("install").args([&staged, &copy]).output().unwrap()).succeeds();
    world.model.play([version(), Reply::text("Done.")]);
    Ran::from(world.program(copy).args(["run", "go"]).output().unwrap()).succeeds();
    assert_has(&world.model.results()[0], "newer API's words: missing field");
}

#[test]
fn the_reference_has_every_method_of_a_plugin_and_its_context_and_its_dial_turns() {
    let world = world();
    let pages = names_in("docs").into_iter().filter(|name| name.starts_with("plugin"));
    let manual: String = pages
        .map(|name| world.read(format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"))))
        .collect();
    for owner in ["Plugin", "Context", "Session"] {
        let printed = world.altatui(&["plugin", "api", owner]).succeeds().stdout;
        for signature in printed.lines().filter(|line| line.starts_with("    pub ")) {
            let method = signature.split("fn ").nth(1).unwrap().split(['(', '<']).next().unwrap();
            let is_named =
                ["`", ".", "::"].iter().any(|before| manual.contains(&format!("{before}{method}")));
            assert!(is_named, "the docs lack {owner}::{method}");
        }
    }
    let page = include_str!("../../../docs/plugin-ui.md");
    install(&world, "dial", page.split("```rust").nth(1).unwrap().split("```").next().unwrap());
    let tried =
        world.altatui(&["plugin", "run", "dial", "dial", "--keys", "down enter"]).succeeds();
    assert_has(tried.stdout.split("above the prompt").nth(1).unwrap(), "60%");
}

/// As modules of one plugin, so that they take one build. The tutorial's have a test of their own.
#[test]
fn every_rust_example_in_the_docs_compiles() {
    let (world, mut source) = (world(), answering(""));
    let pages = names_in("docs").into_iter().filter(|it| it.ends_with(".md"));
    let pages = pages.filter(|it| it != "plugin-tutorial.md").map(|it| format!("docs/{it}"));
    for page in pages.chain(["README.md", "templates/skill.md"].map(String::from)) {
        let text = world.read(Path::new(env!("CARGO_MANIFEST_DIR")).join(&page));
        for (index, block) in text.split("\n```rust\n").skip(1).enumerate() {
            let code = block.split_once("\n```").unwrap().0;
            // A part of a plugin is a chain of its methods, or code that has it and a context at hand.
            let receiver = if code.starts_with('.') { "plugin" } else { "" };
            let items = match code.contains("fn main()") || code.starts_with("//!") {
                true => code.into(),
                false => format!(
                    "use alta_plugin_api::prelude::*;\n\
                     async fn part(plugin: Plugin, cx: Context) -> Result {{\n{receiver}{code};\nOk(())\n}}"
                ),
            };
            let name = page.to_lowercase().replace(['/', '-', '.'], "_");
            source += &format!("mod {name}_{index} {{\n{items}\n}}\n");
        }
    }
    assert_has(&source, "cx.data(");
    install(&world, "examples", &source);
    world.altatui(&["plugin", "build", "examples"]).succeeds();
}
