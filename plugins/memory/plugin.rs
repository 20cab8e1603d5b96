//! Facts that the model saves in one session and can look up in the next.

use alta_plugin_api::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Fact {
    /// One sentence that will still be useful in another session.
    text: String,
}

const HELP: &str = "Facts that were saved with `remember`
  memory list [WORD]  All of them, or those with this word
  memory clear        Forget them";

fn plugin() -> Plugin {
    Plugin::new("Remembers facts about a project.")
        .tool("remember", "Saves a fact. `alta memory list` has them.", async |cx, fact: Fact| {
            let add = |facts: &mut Vec<String>| facts.push(fact.text.clone());
            cx.data(Scope::Project).update("facts", add).await?;
            Ok("Saved.")
        })
        .alta_command("memory", HELP, async |cx, args| {
            let (data, word) = (cx.data(Scope::Project), args.get(1).map_or("", String::as_str));
            match args.first().map(String::as_str) {
                Some("list") => {}
                Some("clear") => data.remove("facts").await?,
                _ => return Err(HELP.into()),
            }
            let facts: Vec<String> = data.read("facts").await?.unwrap_or_default();
            Ok(facts.into_iter().filter(|fact| fact.contains(word)).collect())
        })
}

fn main() {
    plugin().run();
}

#[test]
fn lists_the_facts_that_have_a_word() -> Result<(), String> {
    let mut kit = alta_plugin_api::testing::TestKit::new(plugin());
    kit.tool("remember", json!({ "text": "Tests need Docker." }))?;
    kit.tool("remember", json!({ "text": "Deploys are on Fridays." }))?;
    assert_eq!(kit.alta("memory", &["list", "Docker"])?, json!(["Tests need Docker."]));
    assert_eq!(kit.alta("memory", &["clear"])?, json!([]));
    Ok(())
}
