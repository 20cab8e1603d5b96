//! The test kit, on what no sample does.

use alta_plugin_api::{prelude::*, testing::TestKit, wire::Chunk};
use ratatui::widgets::Gauge;

#[test]
fn a_plugin_is_activated_and_stopped_and_its_last_update_is_saved() {
    let plugin = Plugin::new("")
        .on_activate(async |cx| cx.data(Scope::User).write("n", &1).await)
        .on_deactivate(async |cx| {
            cx.spawn(async |cx| {
                cx.data(Scope::User).update("n", |n: &mut u8| *n += 1).await.map(drop)
            });
            tokio::task::yield_now().await;
            Ok(())
        });
    let mut kit = TestKit::new(plugin);
    assert_eq!(kit.saved(Scope::User, "n"), 1);
    kit.stop();
    assert_eq!(kit.saved(Scope::User, "n"), 2);
}

#[test]
fn a_streaming_provider_gives_its_pieces() {
    let plugin =
        Plugin::new("").streaming_provider(Provider::new("echo"), async |_, ask, reply| {
            reply.text(&ask.instructions);
            Ok(())
        });
    let request = ModelRequest { instructions: "Hi".into(), ..ModelRequest::default() };
    assert_eq!(TestKit::new(plugin).ask_model("echo", request), Ok(vec![Chunk::Text("Hi".into())]));
}

#[test]
fn any_ratatui_widget_can_be_shown_and_a_factory_can_choose() {
    let choose = |percent: &u16| -> Box<dyn PluginWidget> {
        match percent {
            0 => Box::new(String::from("idle")),
            _ => Box::new(Fixed(1, Gauge::default().percent(*percent))),
        }
    };
    let shown = |percent| {
        let plugin = Plugin::with_state("", percent).widget(Region::AbovePrompt, choose);
        TestKit::new(plugin).widget(Region::AbovePrompt, 11)
    };
    assert_eq!([shown(0), shown(10)], [["idle"], ["█   10%"]]);
}

#[test]
fn what_cannot_be_contributed_is_reported() -> Result<(), String> {
    let mut kit = TestKit::new(Plugin::new("").command("late", "", async |cx| {
        cx.contribute(|it| it.on_hook_failure(OnFailure::Block));
        Ok(())
    }));
    kit.command("late", "")?;
    assert!(kit.notices()[0].starts_with("`contribute` cannot set"));
    Ok(())
}
