//! `@path` in a prompt: the file, folder or range of lines goes along with it.

use alta_plugin_api::Attachment;
use serde_json::json;

use super::{calls::Calls, instructions::aside};
use crate::{config::Paths, providers::Content};

const MAX_MENTIONS: usize = 32;
const IMAGE_ENDINGS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];

/// Reads them as tool calls, so that rules and hooks apply.
pub(super) async fn attach(calls: &Calls, attachments: Vec<Attachment>) -> Content {
    let paths = &calls.agent().env.paths;
    let (mut attached, mut asides) = (Content::default(), Vec::new());
    for Attachment { path, lines } in attachments.into_iter().take(MAX_MENTIONS) {
        let result = match lines {
            _ if paths.absolute(&path).is_dir() => calls.run_one("list_dir", json!({ "path": path })).await,
            Some((first, last)) => calls.run_one("read_file", json!({ "path": path, "offset": first, "limit": last.saturating_sub(first).saturating_add(1) })).await,
            None => calls.run_one("read_file", json!({ "path": path })).await,
        };
        let content = result.unwrap_or_else(Content::from);
        asides.push(aside(&format!("The user attached {path}:\n{}", content.text)));
        attached.images.extend(content.images);
    }
    Content { text: asides.join("\n\n"), ..attached }
}

/// What names nothing that exists, such as `@Override`, is just a word.
pub(super) fn find(prompt: &str, paths: &Paths) -> Vec<Attachment> {
    let mut mentions = Vec::new();
    let begins_word = |at: &usize| {
        prompt[..*at]
            .chars()
            .next_back()
            .is_none_or(|before| before.is_whitespace() || "([".contains(before))
    };
    let marked = prompt
        .match_indices('@')
        .map(|(at, _)| at)
        .filter(begins_word)
        .filter_map(|at| parse(&prompt[at + 1..], paths));
    // Dropping an image on a terminal types its path.
    let is_image = |word: &&str| {
        word.starts_with(['/', '~'])
            && IMAGE_ENDINGS.iter().any(|ending| word.to_lowercase().ends_with(ending))
    };
    let dropped = prompt
        .split_whitespace()
        .map(|word| word.trim_matches('\''))
        .filter(is_image)
        .filter_map(|word| parse(word, paths));
    for mention in marked.chain(dropped) {
        if !mentions.contains(&mention) && mentions.len() < MAX_MENTIONS {
            mentions.push(mention);
        }
    }
    mentions
}

fn parse(text: &str, paths: &Paths) -> Option<Attachment> {
    let word = |text: &str| text.split(char::is_whitespace).next().unwrap_or_default().to_owned();
    let written = match text.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        Some((quoted, after)) => quoted.to_owned() + &word(after),
        None => word(text),
    };
    let exists = |path: &str| !path.is_empty() && paths.absolute(path).exists();
    let bare = written.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']']);
    if let Some(path) = [&*written, bare].into_iter().find(|path| exists(path)) {
        return Some(Attachment { path: path.into(), lines: None });
    }
    let (path, range) = bare.rsplit_once(':').filter(|(path, _)| exists(path))?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    Some(Attachment { path: path.into(), lines: Some((first.min(last), first.max(last))) })
}
