//! `/undo`, `/redo` and `/diff`.

use std::{path::PathBuf, rc::Rc};

use anyhow::bail;
use tokio::task::spawn_blocking;

use crate::{
    checkpoints::{self, Direction, Restored, Versions},
    engine::{Engine, instructions},
    protocol::Tone,
    tools::{self, counted},
};

const LISTED: usize = 20;
const DIFF_LIMIT: usize = 200 << 10;
const NOT_COVERED: &str =
    "Not covered: files outside the project, and what commands did to ignored files or .git.";

pub(super) async fn undo(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    step(engine, Direction::Undo).await
}

pub(super) async fn redo(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    step(engine, Direction::Redo).await
}

async fn step(engine: &Engine, direction: Direction) -> anyhow::Result<()> {
    let agent = engine.agent();
    super::ensure_idle(engine)?;
    let (paths, history) = (engine.env.paths.clone(), agent.session().history());
    let (verb, past) =
        if direction == Direction::Undo { ("undo", "Undid") } else { ("redo", "Redid") };
    let restore = move || match checkpoints::restore(&paths, &history, direction)? {
        Some(restored) => Ok(restored),
        None if direction == Direction::Undo && checkpoints::has_gaps(&paths, &history)? => {
            bail!("There is nothing to undo. {NOT_COVERED}")
        }
        None => bail!("There is nothing to {verb}."),
    };
    let Restored { title, done, left, has_gaps } = spawn_blocking(restore).await??;

    let name = |path: &PathBuf| engine.env.paths.display(&engine.env.paths.project.join(path));
    let mut text = format!("{past} \"{title}\" in {}", counted(done.len(), "file"));
    text += &list(done.iter().map(name));
    if !left.is_empty() {
        text += "\nLeft alone";
        text += &list(left.iter().map(|(path, why)| format!("{} ({why})", name(path))));
    }
    instructions::add_aside(&agent, &format!("The user ran /{verb}. {text}"));
    let tone = if left.is_empty() { Tone::Success } else { Tone::Warning };
    agent.record_notice(tone, if has_gaps { format!("{text}\n{NOT_COVERED}") } else { text });
    agent.save();
    Ok(())
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|rest| format!("and {} more", rest + 1));
    let lines: String = items.take(LISTED).chain(more).map(|item| format!("\n  {item}")).collect();
    if lines.is_empty() { ".".into() } else { format!(":{lines}") }
}

pub(super) async fn diff(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let (paths, history) = (engine.env.paths.clone(), engine.agent().session().history());
    let compare = move || {
        let mut text = String::new();
        checkpoints::versions(&paths, &history, |Versions { path, before, now }| {
            let name = paths.display(&paths.project.join(path));
            let hunks = match before.zip(now) {
                Some((before, now)) if before.contains(&0) || now.contains(&0) => {
                    "Binary file\n".into()
                }
                Some((before, now)) => tools::diff(String::new(), &before, &now).hunks,
                None => "No copy was kept\n".into(),
            };
            text += &format!("--- {name}\n+++ {name}\n{}\n", hunks.trim_end_matches('\n'));
            text.len() < DIFF_LIMIT
        })?;
        anyhow::Ok(text)
    };
    let text = spawn_blocking(compare).await??;
    if text.is_empty() {
        engine.env.outbox.notice(Tone::Info, "This session's finished turns have changed no file.");
        return Ok(());
    }
    let (shown, cut) = text.split_at(text.floor_char_boundary(DIFF_LIMIT));
    let fence = "`".repeat(shown.split(|it| it != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    let note = if cut.is_empty() { "" } else { "\nThe diff is cut here, at 200 KB." };
    engine.env.outbox.report(format!("{fence}diff\n{}\n{fence}{note}", shown.trim_end()));
    Ok(())
}
