//! Blocks a tool that has been called too often in the last minute.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use alta_plugin_api::prelude::*;

const MINUTE: Duration = Duration::from_secs(60);

fn main() {
    Plugin::with_state("Limits how often each tool runs.", HashMap::<String, Vec<Instant>>::new())
        .setting(Setting::integer("per_minute", "Calls a minute", 30, 1..=1000))
        .on_tool_call(async |cx, call| {
            let limit = cx.setting("per_minute")?;
            Ok(cx.update(|calls| {
                let recent = calls.entry(call.name.clone()).or_default();
                recent.retain(|time| time.elapsed() < MINUTE);
                if recent.len() >= limit {
                    return Verdict::Block(format!("{} may run {limit} times a minute", call.name));
                }
                recent.push(Instant::now());
                Verdict::Continue
            }))
        })
        .run();
}
