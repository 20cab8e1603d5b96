//! Notices a model that sends the same failing call again and again.

use std::{collections::HashMap, hash::BuildHasher};

use anyhow::bail;

use crate::providers::ToolCall;

const WARN_AT: u32 = 3;
const STOP_AT: u32 = 5;

/// How often each call has failed in the same way since anything last changed: by the tool, and a
/// hash of the arguments and the result.
#[derive(Default)]
pub(super) struct Repeats(HashMap<(String, u64), u32>);

impl Repeats {
    /// `failure` is the text of the result, if the call failed. A warning may be added to it.
    pub fn observe(
        &mut self,
        call: &ToolCall,
        failure: Option<&mut String>,
        changed_something: bool,
    ) {
        if changed_something {
            self.0.clear();
        }
        let Some(text) = failure else { return };
        let way = self.0.hasher().hash_one((&call.arguments, &*text));
        let count = self.0.entry((call.name.clone(), way)).or_default();
        *count += 1;
        if *count >= WARN_AT {
            text.push_str(&format!(
                "\n[This same call has now failed {count} times. Do something else.]"
            ));
        }
    }

    pub fn check(&self) -> anyhow::Result<()> {
        match self.0.iter().find(|(_, count)| **count >= STOP_AT) {
            Some(((tool, _), count)) => bail!(
                "The model repeated the same failing {tool} call {count} times, so the run was stopped."
            ),
            None => Ok(()),
        }
    }
}
