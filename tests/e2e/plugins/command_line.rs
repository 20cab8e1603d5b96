//! `altatui plugin …` with no engine running.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{
    World, assert_has, assert_lacks,
    plugins::{answering, broken, install, records, status, version, world},
    world::Ran,
};

#[test]
fn the_tutorial_works_as_typed() {
    let mut world = world();
    let source = world.alta_home.join("plugins/tally/plugin.rs");
    let binaries = std::path::Path::new(crate::support::world::BINARY).parent().unwrap();
    world.set("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    let parts: Vec<_> = include_str!("../../../docs/plugin-tutorial.md").split("```").collect();
    let mut printed = String::new();
    for [prose, block] in parts.as_chunks().0 {
        match block.split_once('\n').unwrap() {
            ("sh", script) => {
                let ran = world.program("sh").args(["-ec", script]).output().unwrap();
                printed += &Ran::from(ran).succeeds().stdout;
            }
            ("toml", text) => world.configure(text),
            ("rust", code) if prose.contains("Replace all of it") => {
                drop(world.write(&source, code))
            }
            ("rust", code) if prose.contains("in place of `// More goes here.`") => {
                world.write(&source, world.read(&source).replace("// More goes here.", code));
            }
            ("rust", code) if prose.contains("at the end") => {
                drop(world.write(&source, world.read(&source) + code))
            }
            other => panic!("the tutorial does not say what to do with {other:?}"),
        }
    }
    assert_has(&printed, "test counts_until_reset ... ok");
    assert_lacks(&printed, "warning");
}

#[test]
fn test_runs_the_plugins_own_tests_and_fails_with_them() {
    let world = world();
    world.altatui(&["plugin", "create", "fresh"]).succeeds();
    assert_has(world.altatui(&["plugin", "test", "fresh"]).succeeds().stdout, "1 passed");
    let source = world.alta_home.join("plugins/fresh/plugin.rs");
    world.write(&source, world.read(&source).replace("+= 1", "+= 2"));
    world.altatui(&["plugin", "test", "fresh"]).exits(1, "hello ×2");
    world.write(&source, broken());
    world.altatui(&["plugin", "test", "fresh"]).exits(1, "mismatched types");
}

#[test]
fn create_refuses_a_bad_id_and_an_existing_plugin() {
    let world = World::new();
    let source = install(&world, "taken", "mine");
    world.altatui(&["plugin", "create", "../up"]).exits(1, "`../up` is not a plugin id");
    world.altatui(&["plugin", "create", "taken"]).exits(1, "exists already");
    world.altatui(&["plugin", "create", "new", "--template", "none"]).exits(2, "starter, shout");
    world
        .altatui(&["plugin", "status", "none"])
        .exits(1, "there is no plugin `none`; installed: taken");
    assert_eq!(world.read(source), "mine");
}

#[test]
fn a_project_plugin_that_the_user_creates_is_trusted_and_leaves_git_only_its_source() {
    let world = world();
    let git =
        |args: &[&str]| Ran::from(world.program("git").args(args).output().unwrap()).succeeds();
    git(&["init", "-q"]);
    world.altatui(&["plugin", "create", "ours", "--project", "--template", "pair"]).succeeds();
    world.results(&[], []);
    assert_has(world.model.last_request().tool_names().join(" "), "roll");
    assert_has(world.read(".alta/plugins/ours/Cargo.toml"), "alta-plugin-api");
    let files = git(&["ls-files", "--others", "--exclude-standard"])
        .stdout
        .replace(".alta/plugins/ours/", "");
    assert_eq!(files, "dice.rs\nplugin.lock\nplugin.rs\n");
}

#[test]
fn add_takes_a_git_url_or_a_folder_and_records_the_commit() {
    let world = world();
    let origin = world.elsewhere().join("theirs.git");
    world.write(origin.join("plugin.rs"), answering("added"));
    let script = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm x; git rev-parse HEAD";
    let commit =
        Ran::from(world.program("sh").args(["-ec", script]).current_dir(&origin).output().unwrap());
    world.altatui(&["plugin", "add", &format!("file://{}", origin.display())]).succeeds();
    assert_has(
        world.read(world.alta_home.join("plugins/theirs/origin.toml")),
        commit.succeeds().stdout.trim(),
    );
    assert_eq!(world.result(version()), "added");
    world.altatui(&["plugin", "add", origin.to_str().unwrap(), "--id", "copy"]).succeeds();
    assert_eq!(status(&world, "copy")["last_build"]["succeeded"], true);
    world.altatui(&["plugin", "add", "."]).exits(1, "there is no plugin.rs in");
    world
        .altatui(&["plugin", "add", &format!("file://{}/none", origin.display())])
        .exits(1, "cannot clone");
}

#[test]
fn disable_keeps_the_configs_comments_and_remove_can_be_undone() {
    let world = World::new();
    let source = install(&world, "one", "source");
    world.configure("[plugins.one]\nenabled = true # mine");
    world.altatui(&["plugin", "disable", "one"]).succeeds();
    assert_has(world.read(world.alta_home.join("config.toml")), "enabled = false # mine");
    assert_eq!(status(&world, "one")["state"], "disabled");
    world.altatui(&["plugin", "enable", "one"]).succeeds();
    assert_eq!(status(&world, "one")["state"], "stopped");

    let removed = records(&world.altatui(&["plugin", "remove", "one", "--json"]).succeeds().stdout);
    assert!(!source.exists());
    assert_eq!(
        world.read(format!("{}/plugin.rs", removed[0]["kept_in"].as_str().unwrap())),
        "source"
    );
}

#[test]
fn open_starts_the_editor_at_the_first_error() {
    let mut world = world();
    let source = install(&world, "one", &broken());
    world.altatui(&["plugin", "build", "one"]).exits(1, "expected `&str`, found integer");
    let editor = world.write(world.elsewhere().join("vi"), "#!/bin/sh\necho \"$@\" > edited\n");
    fs::set_permissions(&editor, fs::Permissions::from_mode(0o755)).unwrap();
    world.set("EDITOR", editor);
    world.altatui(&["plugin", "open", "one"]).succeeds();
    assert_eq!(world.read("edited"), format!("+5 {}\n", source.display()));
}

#[test]
fn api_prints_docs_and_signatures_but_no_bodies_or_private_items() {
    let world = World::new();
    let api = |name: &str| world.altatui(&["plugin", "api", name]).succeeds().stdout;
    let context = api("Context");
    assert_has(&context, "/// Notices and dialogs.\n    pub fn ui(&self) -> Ui;");
    assert_lacks(&context, "member:");
    assert_lacks(&context, "pub(crate)");
    assert_has(api("Verdict"), "Block(String),");
    assert_has(api("Plugin::tool"), "A: DeserializeOwned + JsonSchema + 'static,");
    assert_has(api("PluginWidget"), "fn render(&mut self, area: Rect, buf: &mut Buffer);");
    assert_has(world.altatui(&["plugin", "api"]).stdout, "TestKit");
    world
        .altatui(&["plugin", "api", "Member"])
        .exits(1, "the API has no `Member`; it has AltaOutput, ");
}
