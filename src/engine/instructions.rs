//! What the model is told besides the conversation.
//!
//! The system prompt is fixed when a context starts. Whatever changes later is appended as an aside,
//! so that every request begins with the one before it.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use base64::prelude::*;
use sha2::{Digest, Sha256};

use super::{agent::Agent, env::Env, skills};
use crate::{policy::Place, protocol::PermissionMode, providers::Message};

const GUIDES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const FILE_LIMIT: u64 = 64 << 10;

/// Something that the model must know the current state of.
struct Topic {
    name: String,
    text: String,
}

/// Words from altatui rather than from the user.
pub(super) fn aside(text: &str) -> String {
    format!("<altatui>\n{}\n</altatui>", text.trim_end())
}

/// Adds an aside between two runs.
pub(super) fn add_aside(agent: &Agent, text: &str) {
    start_if_new(agent);
    agent.session_mut().push(Message::User(aside(text).into()));
}

pub(super) fn start_if_new(agent: &Agent) {
    if agent.session().instructions().is_none() {
        start(agent);
    }
}

/// Begins a context, with instructions as they are now.
pub(super) fn start(agent: &Agent) {
    let topics = standing_topics(agent);
    let texts = topics.iter().map(|topic| topic.text.as_str());
    let instructions = [include_str!("system_prompt.md").trim_end()]
        .into_iter()
        .chain(texts)
        .collect::<Vec<_>>()
        .join("\n\n");
    let mut session = agent.session_mut();
    session.start_context(instructions);
    topics.into_iter().for_each(|topic| session.set_told(topic.name, digest(&topic.text)));
}

/// An aside for each topic that is new or has changed, the guides above `visited` among them.
pub(super) fn news(agent: &Agent, visited: Vec<PathBuf>, is_new_prompt: bool) -> Vec<String> {
    let env = &agent.env;
    let mut topics = if is_new_prompt { standing_topics(agent) } else { vec![mode(agent)] };
    let is_nested =
        |it: &&Path| it.starts_with(&env.paths.project) && !env.paths.cwd.starts_with(it);
    // In this order, a folder comes before those in it.
    let folders: BTreeSet<_> =
        visited.iter().flat_map(|it| it.ancestors()).filter(is_nested).collect();
    topics.extend(folders.into_iter().filter_map(|folder| guide(env, folder)));
    let mut session = agent.session_mut();
    let mut asides = Vec::new();
    for Topic { name, text } in topics {
        let digest = digest(&text);
        if session.told(&name) != Some(&digest) {
            let lead = if session.told(&name).is_some() { "This has changed. " } else { "" };
            asides.push(aside(&format!("{lead}{text}")));
            session.set_told(name, digest);
        }
    }
    asides
}

fn standing_topics(agent: &Agent) -> Vec<Topic> {
    let (env, paths) = (&agent.env, &agent.env.paths);
    let root = if paths.project.join(".git").exists() {
        format!(", in the git repository {}", paths.project.display())
    } else {
        String::new()
    };
    let place = Topic {
        name: "place".into(),
        text: format!("You work in {}{root}, on {}.", paths.cwd.display(), std::env::consts::OS),
    };
    let mut folders: Vec<_> = paths
        .cwd
        .ancestors()
        .filter(|it| it.starts_with(&paths.project))
        .chain([&*paths.alta_home])
        .collect();
    folders.reverse();
    let skills = skills::summary(env).map(|text| Topic { name: "skills".into(), text });
    [place, mode(agent)]
        .into_iter()
        .chain(skills)
        .chain(folders.into_iter().filter_map(|folder| guide(env, folder)))
        .collect()
}

fn mode(agent: &Agent) -> Topic {
    let mode = agent.mode();
    let meaning = match mode {
        PermissionMode::Plan => "you can only read. Investigate, then present a plan.",
        PermissionMode::Ask => "the user approves each edit and command as you call it.",
        PermissionMode::Default => {
            "you can edit the project; commands run in a sandbox, with a /tmp of their own, or with the user's approval."
        }
        PermissionMode::Auto => "edits and commands run without approval or sandbox, so take care.",
    };
    Topic { name: "mode".into(), text: format!("The permission mode is {mode}: {meaning}") }
}

fn guide(env: &Env, folder: &Path) -> Option<Topic> {
    let (file, text) = GUIDES
        .iter()
        .map(|name| folder.join(name))
        .find_map(|file| Some((file.clone(), read_text(env, &file)?)))?;
    let scope =
        if folder == env.paths.alta_home { "everywhere" } else { "for all under its folder" };
    Some(Topic {
        name: file.display().to_string(),
        text: format!("Follow these instructions from {} {scope}:\n\n{text}", file.display()),
    })
}

/// A Markdown file that goes to the model unasked; none if it is missing or blank. It may be a link
/// from a cloned repository, so it is held to the rules for reading.
pub(super) fn read_text(env: &Env, file: &Path) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    let (place, policy) = (Place::new(file.into()), env.settings.policy());
    if policy.hides(&place).is_some() || policy.is_guarded_credential(&place) {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|it| it.take(FILE_LIMIT).read_to_end(&mut bytes))
        .inspect_err(|error| tracing::warn!("cannot read {}: {error}", file.display()))
        .ok()?;
    let cut =
        if bytes.len() as u64 == FILE_LIMIT { "\n[The file is cut here, at 64 KB.]" } else { "" };
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    Some(text.trim().to_owned() + cut).filter(|text| !text.is_empty())
}

fn digest(text: &str) -> String {
    BASE64_STANDARD.encode(&Sha256::digest(text)[..9])
}
