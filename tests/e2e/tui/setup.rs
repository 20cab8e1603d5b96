//! The first start, the choice of a model, and the question of trust.

use insta::assert_snapshot;

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    terminal::*,
    world::{BINARY, KEY},
};

fn first_start(world: &World) -> Terminal {
    let terminal = Terminal::spawn(world, BINARY, &[], (80, 24));
    terminal.wait_for("Enter chooses");
    terminal
}

#[test]
fn set_up_takes_any_url_and_a_masked_key_and_is_asked_once() {
    let mut world = World::unconfigured();
    // The list would else begin with the agents that this machine has.
    world.set("PATH", world.elsewhere().to_owned());
    world.model.serve_page("/v1/models", Reply::error(401, "a key is needed"));
    world.model.play([Reply::text("Hello.")]);
    let mut terminal = first_start(&world);
    assert_snapshot!(terminal.screen());
    terminal.submit("any url").wait_for("The server's URL");
    terminal.submit(&world.model.url()).wait_for("API key");
    world.model.serve_page("/v1/models", Reply::raw(200, "", r#"{"data": [{"id": "listed"}]}"#));
    terminal.paste(&format!("{KEY}\r")).wait_for(&"•".repeat(KEY.len()));
    terminal.send(ENTER).wait_for("▸ listed");
    terminal.send(ENTER).wait_for("listed · default");
    assert_lacks(terminal.output(), KEY);

    Terminal::open(&world, &["hi"]).wait_for_idle("Hello.");
    assert_has(&world.model.last_request().headers["authorization"], KEY);
}

#[test]
fn set_up_of_a_hosted_service_keeps_to_the_proxy_that_the_config_gives_it() {
    let world = World::unconfigured();
    let url = world.model.url();
    world.configure(&format!("[providers.groq]\napi_url = {url:?}\nmodel = \"scripted\""));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/model").wait_for("Enter chooses");
    terminal.submit("add").wait_for("Where does your model run?");
    world.model.serve_page("/v1/models", Reply::error(401, "a key is needed"));
    terminal.submit("groq").wait_for("It is saved in auth/");
    world.model.serve_page("/v1/models", Reply::raw(200, "", r#"{"data": [{"id": "listed"}]}"#));
    terminal.submit(KEY).wait_for("▸ listed");
    terminal.send(ENTER).wait_for("listed · default");
    world.model.play([Reply::text("Hello.")]);
    terminal.submit("go").wait_for("Hello.");
    assert_has(&world.model.last_request().headers["authorization"], KEY);
}

#[test]
fn with_no_model_commands_still_work() {
    let world = World::unconfigured();
    let mut terminal = first_start(&world);
    terminal.send(ESC).wait_for("no model: /model");
    terminal.submit("!echo $((6 * 7))").wait_for("\n42\n");
}

#[test]
fn a_list_of_models_is_narrowed_by_typing() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    assert_snapshot!(terminal.submit("/model").wait_for("Enter chooses"));
    terminal.submit("oth").wait_for("other · default");
    terminal.submit("go");
    assert_eq!(world.model.request(0).json()["model"], "other");
}

#[test]
fn a_bad_key_is_explained_and_the_prompt_comes_back() {
    let world = World::new();
    world.model.play([Reply::error(401, "Incorrect API key.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("my long prompt").wait_for("Incorrect");
    terminal.wait_for("› my long prompt\n\n  scripted");
}

#[test]
fn a_project_config_applies_only_once_it_is_trusted() {
    let world = World::new();
    world.write(".alta/config.toml", "[permissions]\nallow = [\"shell_command(touch *)\"]\n");
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 24));
    assert_snapshot!(terminal.wait_for(ARMED));
    world.model.play([Reply::shell("touch made")]);
    terminal.choose(1).wait_for("/trust asks again");
    terminal.submit("go").wait_for("Allow once");
    terminal.send(ESC).wait_for(IDLE);

    world.model.play([Reply::shell("touch made"), Reply::text("Done.")]);
    terminal.submit("/trust").choose(2).wait_for(IDLE);
    terminal.submit("again").wait_for_idle("Done.");
    assert!(world.has("made"));
}
