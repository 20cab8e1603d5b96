//! `altatui trust`.

use super::{Exit, say};
use crate::{
    config::Paths,
    policy::trust::{self, Fingerprint, Trust},
};

#[derive(clap::Subcommand)]
pub(super) enum Verb {
    /// Say whether this project is trusted; exits with 1 if it needs trust
    Status,
    /// List the repositories that you have trusted
    List,
    /// Forget all trust in this repository
    Revoke,
}

pub(super) fn run(verb: Option<Verb>, paths: &Paths) -> anyhow::Result<Exit> {
    match verb {
        None => {
            let fingerprint = Fingerprint::take(paths)?;
            let before = fingerprint.check(paths)?;
            fingerprint.approve(paths)?;
            match before {
                Trust::Untrusted(parts) | Trust::Stale(parts) => {
                    say(&format!("Trusted {}.", parts.join(", ")))?
                }
                settled => say(&settled.to_string())?,
            }
        }
        Some(Verb::Status) => {
            let trust = Fingerprint::take(paths)?.check(paths)?;
            say(&trust.to_string())?;
            return Ok(if trust.holds() { Exit::Done } else { Exit::Failed });
        }
        Some(Verb::List) => {
            trust::list(paths)?.iter().try_for_each(|repository| say(repository))?
        }
        Some(Verb::Revoke) => say(if trust::revoke(paths)? {
            "This repository is no longer trusted. An altatui that runs here keeps its plugins and config until /restart."
        } else {
            "This repository was not trusted."
        })?,
    }
    Ok(Exit::Done)
}
