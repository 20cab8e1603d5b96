//! What is not committed yet, as a report in Markdown: a table of the files, and their diff.

use alta_plugin_api::prelude::*;

async fn report(cx: Context) -> Result<Outcome> {
    let mut counts = cx.shell("git diff HEAD --numstat").await?;
    let untracked = cx.shell("git ls-files --others --exclude-standard --directory").await?;
    counts.extend(untracked.lines().map(|file| format!("new\t\t{file}\n")));
    if counts.is_empty() {
        return Ok(Outcome::Message("Nothing has changed since the last commit.".into()));
    }
    let mut text = String::from("| Added | Removed | File |\n|--:|--:|---|\n");
    text.extend(
        counts
            .lines()
            .map(|line| format!("| {} |\n", line.replace('|', "\\|").replace('\t', " | "))),
    );
    let diff = cx.shell("git diff HEAD --no-color --no-ext-diff").await?;
    text.extend((!diff.is_empty()).then(|| format!("\n``````diff\n{diff}``````\n")));

    let buttons = ["Close", "Ask for a review"];
    if cx.ui().dialog("Changes", &buttons, &mut Markdown(text)).await != Some(1) {
        return Ok(Outcome::Cancelled);
    }
    let prompt = cx.ui().edit_text("The prompt", "Review the uncommitted changes.").await;
    Ok(prompt.map_or(Outcome::Cancelled, Outcome::Send))
}

fn main() {
    Plugin::new("Reports on uncommitted changes.")
        .command("report", "Show what is not committed yet", report)
        .run();
}
