//! A plugin that asks, counts, masks and keeps tables, for tests in which two things happen at once.

use std::{fs, future::pending, time::Duration};

use alta_plugin_api::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Picture {
    base64: String,
}

async fn judge(cx: Context<String>, call: ToolCall) -> Result<Verdict> {
    match call.shell_command() {
        Some("echo hang") => {
            fs::write("judging", "")?;
            pending().await
        }
        Some("echo ask") if !cx.ui().confirm("May it?").await => Ok(Verdict::Block("no".into())),
        _ => Ok(Verdict::Continue),
    }
}

async fn tables(cx: &Context<String>) -> Result<Value> {
    let database = cx.database();
    database.migrate(&["CREATE TABLE rows (flag BOOLEAN, list JSON)"]).await?;
    database.execute("INSERT INTO rows VALUES (?, ?)", json!([true, [1, "a"]])).await?;
    Ok(database.query::<Value>("SELECT * FROM rows", json!([])).await?.into())
}

fn main() {
    Plugin::with_state("Does paperwork.", String::new())
        .only_in(FrontEnd::Tui)
        .on_tool_call(judge)
        .hook_timeout(Duration::from_secs(2))
        .on_tool_result(async |_, result| {
            Ok(Amend::Replace(result.output.replace("hunter2", "[masked]")))
        })
        .tool("picture", "Gives a picture.", async |_, Picture { base64 }| {
            let images = vec![Image { media_type: "image/png".into(), base64 }];
            Ok(ToolOutput { text: "Here.".into(), images, failed: false })
        })
        .view(Command::new("page", ""), async |_, _| Ok(String::from("a page")))
        .command("cards", "Adds many cards.", async |cx| {
            (0..150).for_each(|number| cx.card(Card::new(&format!("Card {number}"), "")));
            Ok(Outcome::Message("all dealt".into()))
        })
        .on_event(async |cx, event| {
            if let Event::SessionShown | Event::SessionClosed = event {
                cx.update(|seen| *seen += if event == Event::SessionShown { "+" } else { "-" });
            }
            Ok(())
        })
        .status(|seen| format!("clerk[{seen}]"))
        .command_line(CommandLine::new("count", "Counts"), async |cx, shell| {
            for _ in 0..20 {
                let count = cx.data(Scope::User).update("count", |it: &mut u32| *it += 1).await?;
                shell.print(count.to_string());
            }
            Ok(0)
        })
        .command_line(CommandLine::new("prices", "Saves floats"), async |cx, shell| {
            let data = cx.data(Scope::User);
            let prices: Vec<_> = (1..500).map(|n| 1e-6 / f64::from(n)).collect();
            data.write("prices", &prices).await?;
            let is_exact = data.read("prices").await? == Some(prices);
            if is_exact {
                data.update("prices", Vec::<f64>::clear).await?;
            }
            shell.print(is_exact.to_string());
            Ok(0)
        })
        .command_line(CommandLine::new("tables", "Adds a row"), async |cx, shell| {
            shell.print(tables(&cx).await?.to_string());
            Ok(0)
        })
        .run();
}
