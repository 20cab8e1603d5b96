//! `/context` and `/usage`.

use std::rc::Rc;

use anyhow::Context;

use crate::{
    engine::{
        Engine,
        compaction::{tokens_in_context, tokens_of, tokens_of_text},
        instructions, toolbox,
    },
    providers::{Message, Usage},
};

pub(super) async fn context(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let agent = engine.agent();
    let model = agent.model().context("Choose a model first, with /model.")?;
    instructions::start_if_new(&agent);
    let (used, window, session) =
        (tokens_in_context(&agent, &model), model.context_window(), agent.session());
    let of = |wanted: fn(&Message) -> bool| {
        session.messages().iter().filter(|it| wanted(it)).map(tokens_of).sum()
    };
    let parts = [
        ("Instructions", tokens_of_text(session.instructions().unwrap_or_default())),
        (
            "Tool definitions",
            tokens_of_text(&serde_json::to_string(&toolbox::specs(&agent, &model))?),
        ),
        ("Your messages", of(|message| matches!(message, Message::User(_)))),
        ("The model's messages", of(|message| matches!(message, Message::Assistant(_)))),
        ("Tool results", of(|message| matches!(message, Message::ToolResult(_)))),
    ];
    // The server counts only the whole, which is shared out by the size of each part.
    let estimated = parts.iter().map(|(_, tokens)| tokens).sum::<u64>().max(1);
    let shares = parts.map(|(name, tokens)| (name, tokens.saturating_mul(used) / estimated));
    let rows = shares.into_iter().chain([("Free", window.saturating_sub(used))]);
    let rows: String = rows
        .map(|(name, tokens)| format!("| {name} | {tokens} | {}% |\n", percent(tokens, window)))
        .collect();
    engine
        .env
        .outbox
        .report(format!("| Context of {window} tokens | About | Share |\n|---|--:|--:|\n{rows}"));
    Ok(())
}

pub(super) async fn usage(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let Usage { input, cache_read, cache_write, output, cost } =
        engine.agent().session().state.usage;
    let cost = cost.map_or("unknown".into(), |dollars| format!("${dollars:.4}"));
    let hits = percent(cache_read, input);
    engine.env.outbox.report(format!(
        "| This session | |\n|---|--:|\n| Input tokens | {input} |\n| Read from the cache | {cache_read} ({hits}%) |\n\
         | Written to the cache | {cache_write} |\n| Output tokens | {output} |\n| Cost | {cost} |\n"
    ));
    Ok(())
}

fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100) / whole.max(1)
}
