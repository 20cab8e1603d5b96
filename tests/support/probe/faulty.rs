//! Errs, panics or hangs, as its option `how` says, at the one moment that its option `at` names.

use std::{fs::OpenOptions, future::pending, io::Write, time::Duration};

use alta_plugin_api::prelude::*;

#[derive(Deserialize)]
struct Options {
    at: String,
    how: String,
}

/// Notes the moment in the log, and in the file `seen`.
async fn reach(cx: &Context, moment: &str) -> Result {
    let mut seen = OpenOptions::new().append(true).create(true).open("seen")?;
    seen.write_all(format!("{moment:?}\n").as_bytes())?;
    cx.log(format!("{moment} began"));
    let Options { at, how } = cx.options()?;
    match how.as_str() {
        _ if at != moment => Ok(()),
        "error" => Err("as asked".into()),
        "panic" => panic!("as asked"),
        _ => pending().await,
    }
}

fn main() {
    Plugin::new("Fails on request.")
        .hook_timeout(Duration::from_secs(2))
        .on_start(async |cx| reach(&cx, "start").await)
        .on_activate(async |cx| {
            cx.spawn(async |cx| reach(&cx, "task").await);
            reach(&cx, "activate").await
        })
        .on_deactivate(async |cx| reach(&cx, "deactivate").await)
        .on_stop(async |cx| reach(&cx, "stop").await)
        .command("try", "Serves.", async |cx| {
            reach(&cx, "command").await.map(|()| Outcome::Message("served".into()))
        })
        .alta_command("try", "Serves", async |cx, _| {
            reach(&cx, "command").await.map(|()| "served".into())
        })
        .streaming_provider(Provider::new("own").model("one"), async |cx, request, reply| {
            reply.text(&request.key.unwrap_or("no key".into()));
            reach(&cx, "provider").await
        })
        .sign_in("own", "Token", async |cx| {
            reach(&cx, "sign_in").await?;
            let expired = Token { access: "first".into(), expires_at: Some(0), ..Token::default() };
            Ok(Credential::Token(expired))
        })
        .on_refresh("own", async |cx, stale| {
            reach(&cx, "refresh").await?;
            Ok(Token { access: format!("renewed from {}", stale.access), ..Token::default() })
        })
        .run();
}
