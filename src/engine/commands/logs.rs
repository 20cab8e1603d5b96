//! `/logs`.

use std::{fs, rc::Rc};

use crate::{engine::Engine, protocol::Tone};

const LINES: usize = 40;

pub(super) async fn show(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let (env, file) = (&engine.env, engine.env.paths.log());
    let log = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
    let lines: Vec<_> = log.lines().collect();
    let (end, name) =
        (lines[lines.len().saturating_sub(LINES)..].join("\n"), env.paths.display(&file));
    if end.is_empty() {
        env.outbox.notice(Tone::Info, format!("{name} is empty. ALTA_LOG=debug logs more."));
    } else {
        // Longer than any fence that a logged answer may hold.
        let fence = "~".repeat(16);
        env.outbox.report(format!("The end of `{name}`:\n{fence}\n{end}\n{fence}"));
    }
    Ok(())
}
