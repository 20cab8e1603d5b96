//! The files that users write: config, instructions, skills and prompts.

use crate::support::{Reply, World, assert_has, assert_lacks, terminal::Terminal};

const SKILL: &str = "---\nname: deploy\ndescription: Use when: shipping\n---\nRun ship.sh.\n";

fn system_prompt(world: &World, flags: &[&str]) -> String {
    world.results(flags, []);
    world.model.last_request().said_by("system").concat()
}

#[test]
fn a_broken_config_names_its_file_line_and_key_and_is_left_alone() {
    let cases = [
        ("[chat]\ndefault_provider = local\n", "line 2, at `default_provider`"),
        ("\n[permissions]\nmode = \"yolo\"\n", "line 3, at `permissions.mode`"),
        ("[providers.x]\ncontext_window = \"big\"\n", "line 2, at `providers.x.context_window`"),
        ("[permissions]\ndeny = [\"grep(x\"]\n", "line 2, at `permissions.deny[0]`"),
    ];
    for (text, place) in cases {
        let world = World::unconfigured();
        let file = world.write(world.alta_home.join("config.toml"), text);
        world.run(&[]).exits(2, &format!("{}, {place}", file.display()));
        world.altatui(&["plugin", "disable", "x"]);
        assert_eq!(world.read(file), text);
    }
}

#[test]
fn keys_and_provider_types_of_another_program_are_reported_and_stop_nothing() {
    let world = World::new();
    world.configure("[providers.theirs]\ntype = \"copilot\"\n[desktop]\nzoom = 2");
    world.model.play([Reply::text("Hi.")]);
    assert_has(world.run(&[]).exits(0, "unsupported type `copilot`").stderr, "desktop");
}

#[test]
fn instructions_come_from_the_users_folder_and_from_the_root_down() {
    let world = World::new();
    world.write(world.alta_home.join("AGENTS.md"), "First rule.");
    world.write("AGENTS.md", "Second rule.");
    world.write("CLAUDE.md", "Shadowed rule.");
    world.write("sub/CLAUDE.md", "Third rule.");
    world.write("other/AGENTS.md", "Distant rule.");
    let prompt = system_prompt(&world, &["-C", "sub"]);
    let rules: Vec<_> = prompt.lines().filter(|line| line.ends_with(" rule.")).collect();
    assert_eq!(rules, ["First rule.", "Second rule.", "Third rule."]);
}

#[test]
fn files_as_people_save_them_give_the_same_request() {
    let world = World::new();
    let config = world.read(world.alta_home.join("config.toml"));
    let save = |as_saved: fn(&str) -> String| {
        world.write(world.alta_home.join("config.toml"), as_saved(&config));
        world.write("AGENTS.md", as_saved("One.\nTwo.\n"));
        world.write(".agents/skills/x/SKILL.md", as_saved(SKILL));
        system_prompt(&world, &[])
    };
    let clean = save(str::to_owned);
    assert_eq!(save(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
    assert_eq!(save(|text| format!("\n\n{}  ", text.trim_end().replace("---", "--- "))), clean);
    world.write("AGENTS.md", "");
    assert_lacks(system_prompt(&world, &[]), "AGENTS.md");
}

#[test]
fn only_a_skills_name_and_description_are_sent_until_it_is_used() {
    let world = World::new();
    world.write(world.home.join(".agents/skills/a/SKILL.md"), SKILL.replace("ship.sh", "shadowed"));
    world.write(world.alta_home.join("skills/review/SKILL.md"), "# Reviews code\nSlowly.");
    world.write(".alta/skills/b/SKILL.md", SKILL);
    let result = world.result(Reply::alta(&["skill", "show", "deploy"]));
    assert_has(result, "Run ship.sh.");
    let first = &world.model.requests()[0].body;
    assert_has(first, "- deploy: Use when: shipping\\n- review: Reviews code\\n");
    assert_lacks(first, "ship.sh");
}

#[test]
fn a_prompt_file_is_a_slash_command() {
    let world = World::new();
    world.write(
        ".alta/prompts/audit.md",
        "---\ndescription: Look closely\n---\nAudit $ARGUMENTS twice.",
    );
    world.model.play([Reply::text("Audited.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("/aud").wait_for("Look closely");
    terminal.submit("it the parser").wait_for("Audited.");
    assert_eq!(world.model.last_request().said_by("user"), ["Audit the parser twice."]);
}
