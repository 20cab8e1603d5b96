//! The front end's look-ups in stored sessions, for its list of them and its transcript.

use std::{cmp::Reverse, collections::HashMap};

use super::{Engine, session::result_text};
use crate::{
    protocol::{Event, Found, ListedSession, Lookup},
    store::Claim,
};

const MOST_LISTED: u32 = 2000;
const MOST_ENTRIES: usize = 500;

pub(super) fn answer(engine: &Engine, lookup: Lookup) {
    engine.agent().save();
    match find(engine, lookup) {
        Ok(found) => engine.env.outbox.send(Event::Found(found)),
        Err(error) => engine.env.outbox.error(&error),
    }
}

fn find(engine: &Engine, lookup: Lookup) -> anyhow::Result<Found> {
    let (paths, store) = (&engine.env.paths, &engine.env.store);
    Ok(match lookup {
        Lookup::Sessions { query } => {
            let holders: HashMap<_, _> = Claim::all(paths).collect();
            let listed = store.search(&paths.project, &query, MOST_LISTED)?.into_iter().map(|it| {
                let standing = holders.get(&it.id).map(|holder| holder.standing);
                ListedSession { age: it.age(), id: it.id, title: it.title, standing }
            });
            let mut listed: Vec<_> = listed.collect();
            listed.sort_by_key(|it| Reverse(it.standing));
            Found::Sessions(listed)
        }
        Lookup::Entries { session, end, count } => {
            let total = store.timeline_length(&session)?;
            let end = end.unwrap_or(total).min(total);
            let start = end.saturating_sub(count.min(MOST_ENTRIES));
            Found::Entries { entries: store.entries(&session, start..end)?, session, start, total }
        }
        Lookup::Result { session, index } => {
            let text = store.context_after(&session, index)?.and_then(|json| result_text(&json));
            Found::Result { index, text: text.unwrap_or_default() }
        }
        Lookup::Nearest { session, from, forward, wanted } => {
            Found::Nearest(store.nearest(&session, from, forward, &wanted)?)
        }
    })
}
