use alta_plugin_api::prelude::*;

fn plugin() -> Plugin<u32> {
    Plugin::with_state("A command and a status item to start from.", 0)
        .command("starter", "Says hello.", async |cx| {
            cx.update(|greetings| *greetings += 1);
            cx.ui().notify("Hello from plugin.rs.");
            Ok(())
        })
        .status(|greetings| format!("hello ×{greetings}"))
}

fn main() {
    plugin().run();
}

#[test]
fn says_hello() {
    let mut kit = alta_plugin_api::testing::TestKit::new(plugin());
    assert_eq!(kit.command("starter", ""), Ok(()));
    assert_eq!(kit.notices(), ["Hello from plugin.rs."]);
    assert_eq!(kit.status(), ["hello ×1"]);
}
