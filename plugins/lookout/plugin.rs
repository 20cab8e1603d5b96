//! Runs a command every so often, and says when its output changes. Set it up in `/settings`.

use std::time::Duration;

use alta_plugin_api::prelude::*;

type Cx = Context<Option<Task>>;

fn main() {
    Plugin::with_state("Watches the output of a command.", None)
        .display_name("Lookout")
        .setting(
            Setting::text("command", "Command", "git log -1 --format=%s")
                .description("Its output is watched.")
                .per_project(),
        )
        .setting(
            Setting::integer("seconds", "Check every", 60, 1..=3600)
                .description("How many seconds lie between two looks.")
                .keywords(&["interval", "poll"])
                .agents_may_write(),
        )
        .setting(Setting::choice("tell", "Tell", "me", &["me", "the model"]))
        .on_activate(async |cx| begin_anew(&cx))
        .on_setting_change(async |cx, _change| begin_anew(&cx))
        .run();
}

fn begin_anew(cx: &Cx) -> Result {
    let task = cx.spawn(watch);
    cx.update(|running| running.replace(task)).inspect(Task::cancel);
    Ok(())
}

async fn watch(cx: Cx) -> Result {
    let (command, seconds): (String, _) = (cx.setting("command")?, cx.setting("seconds")?);
    let mut last = cx.shell(&command).await?;
    loop {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        let now = cx.shell(&command).await?;
        if std::mem::replace(&mut last, now) != last {
            let news = format!("`{command}` now says: {}", last.trim());
            match cx.setting::<String>("tell")?.as_str() {
                "me" => cx.ui().notify(news),
                _ => cx.session().steer(&news).await?,
            }
        }
    }
}
