//! A card of figures after each turn. Until that is asked for, it sees no event.

use std::{
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use alta_plugin_api::prelude::*;

#[derive(Default)]
struct Statistics {
    watching: Option<Contributed>,
    /// Those under way, by session.
    turns: HashMap<String, Turn>,
}

struct Turn {
    began: Instant,
    requests: Vec<Usage>,
    /// By tool, its calls and those that failed.
    calls: BTreeMap<String, (u32, u32)>,
}

/// `[plugins.statistics]`.
#[derive(serde::Deserialize)]
struct Options {
    #[serde(default)]
    always: bool,
}

pub fn plugin(description: &str) -> NamedPlugin {
    Plugin::with_state(description, Statistics::default())
        .command("statistics", "Switch a card of figures after each turn on or off", async |cx| {
            let now = if switch(&cx) {
                "A card follows each turn from now on."
            } else {
                "No more cards."
            };
            Ok(Outcome::Message(now.into()))
        })
        .on_start(async |cx| {
            if cx.options::<Options>()?.always {
                switch(&cx);
            }
            Ok(())
        })
        .into()
}

/// Tells whether it is now on.
fn switch(cx: &Context<Statistics>) -> bool {
    if let Some(watching) = cx.update(std::mem::take).watching {
        watching.withdraw();
        return false;
    }
    let watching = cx.contribute(|plugin| plugin.on_event(count));
    cx.update(|it| it.watching = Some(watching));
    true
}

async fn count(cx: Context<Statistics>, event: Event) -> Result {
    let session = cx.session().id().unwrap_or_default().to_owned();
    let ended = cx.update(|Statistics { turns, .. }| {
        match event {
            Event::RunStarted => {
                let turn =
                    Turn { began: Instant::now(), requests: Vec::new(), calls: BTreeMap::new() };
                turns.insert(session, turn);
            }
            Event::Response { usage, .. } => turns.get_mut(&session)?.requests.push(usage),
            Event::Entry(Entry::Tool { tool, succeeded, .. }) => {
                let (calls, failed) = turns.get_mut(&session)?.calls.entry(tool).or_default();
                (*calls, *failed) = (*calls + 1, *failed + u32::from(!succeeded));
            }
            Event::RunEnded(_) => return turns.remove(&session),
            _ => {}
        }
        None
    });
    ended.into_iter().for_each(|turn| cx.card(turn.card()));
    Ok(())
}

impl Turn {
    fn card(&self) -> Card {
        let sum =
            |part: fn(&Usage) -> u64| self.requests.iter().map(part).fold(0, u64::saturating_add);
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let mut figures = vec![
            format!("{:.1} s", self.began.elapsed().as_secs_f32()),
            counted(self.requests.len(), "request"),
            counted(self.calls.values().map(|(calls, _)| *calls as usize).sum(), "tool call"),
            format!("{} tokens in ({} cached)", sum(|it| it.input), sum(|it| it.cached)),
            format!("{} out", sum(|it| it.output)),
        ];
        let cost = self.requests.iter().filter_map(|it| it.cost).reduce(|a, b| a + b);
        figures.extend(cost.map(|cost| format!("${cost:.4}")));
        let card = Card::new("This turn", figures.join(" · "));
        if self.calls.is_empty() {
            return card;
        }
        let rows = self
            .calls
            .iter()
            .map(|(tool, (calls, failed))| format!("| `{tool}` | {calls} | {failed} |\n"));
        card.detail(
            "Tools",
            format!("| Tool | Calls | Failed |\n|---|--:|--:|\n{}", rows.collect::<String>()),
        )
    }
}
