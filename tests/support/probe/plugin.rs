//! Misbehaves as its tool's argument, or the command that its hook sees, tells it to.

use std::{env, fs, future::pending, process, time::Duration};

use alta_plugin_api::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Probe {
    action: String,
}

async fn act(cx: &Context<String>, action: &str) -> Result<String> {
    match action {
        "panic" => panic!("on purpose"),
        "error" => return Err("as asked".into()),
        "exit" => process::exit(3),
        "hang" => pending().await,
        "spin" => {
            fs::write("spinning", "")?;
            loop {
                std::thread::park();
            }
        }
        "key" => {
            let key = env::var("OPENAI_API_KEY");
            println!("variable: {key:?}, option: {}", cx.options::<Value>()?["known"]);
        }
        "print" => {
            (0..3000).for_each(|line| eprintln!("{line:>1000}"));
            println!("at last: {}", cx.options::<Value>()?["known"]);
        }
        "flood" => {
            (0..10_000).for_each(|_| cx.ui().notify("again"));
            pending().await
        }
        "huge" => return Ok("x".repeat(17 << 20)),
        "child" => {
            let child = process::Command::new("sleep").arg("600").spawn()?;
            return Ok(format!("{} {}", process::id(), child.id()));
        }
        "reload" => cx.reload(),
        "ask" => {
            let (ui, items) = (cx.ui(), ["red", "green"]);
            let sure = ui.confirm("Sure?").await;
            let answers = (sure, ui.input("Name?", "").await, ui.select("Colour?", &items).await);
            return Ok(format!("{answers:?}"));
        }
        "grow" => {
            cx.contribute(|it| it.tool("withdrawn", "", async |_, _: Probe| Ok(""))).withdraw();
            cx.contribute(|it| it.tool("grown", "", async |_, _: Probe| Ok("new")));
        }
        _ => {}
    }
    Ok("fine".into())
}

struct Sprawl(String);

impl PluginWidget for Sprawl {
    fn height(&self, _width: u16) -> u16 {
        if self.0.is_empty() { 0 } else { 60_000 }
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        let column = if self.0 == "outside" { area.right() } else { 0 };
        buf[(column, 0)].set_symbol("▓");
    }
}

fn main() {
    assert!(fs::metadata("doomed").is_err(), "doomed");
    let policy = match env::var("PROBE_POLICY").as_deref() {
        Ok("block") => OnFailure::Block,
        Ok("continue") => OnFailure::Continue,
        _ => OnFailure::Ask,
    };
    Plugin::with_state("Misbehaves.", String::new())
        .tool("probe", "Misbehaves.", async |cx, probe: Probe| act(&cx, &probe.action).await)
        .command_with_args("probe", "Misbehaves.", async |cx, action| {
            cx.ui().notify(act(&cx, &action).await?);
            Ok(())
        })
        .command_with_args("draw", "Draws badly.", async |cx, how| {
            cx.update(|state| *state = how);
            Ok(())
        })
        .on_tool_call(async |cx, call| {
            match call.shell_command().and_then(|it| it.strip_prefix("echo before ")) {
                Some("replace") => Ok(Verdict::Replace(json!({ "command": "touch replaced" }))),
                Some(action) => act(&cx, action).await.map(|_| Verdict::Continue),
                None => Ok(Verdict::Continue),
            }
        })
        .on_tool_result(async |cx, result| match result.output.trim().strip_prefix("after ") {
            Some("replace") => Ok(Amend::Replace("replaced".into())),
            Some(action) => act(&cx, action).await.map(Amend::Append),
            None => Ok(Amend::Keep),
        })
        .on_hook_failure(policy)
        .hook_timeout(Duration::from_secs(2))
        .widget(Region::BelowPrompt, |how| Sprawl(how.clone()))
        .on_stop(async |_cx| Ok(fs::write("stopped", "")?))
        .run();
}
