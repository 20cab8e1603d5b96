//! Skills and prompt files: Markdown with a front matter, in the user's folders and the project's.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{env::Env, instructions::read_text};

/// The `SKILL.md` of each skill that ships in the binary.
const BUILT_IN: &[&str] = &[crate::plugins::SKILL];
const DESCRIPTION_LIMIT: usize = 1024;

pub(super) struct Document {
    pub name: String,
    pub description: String,
    pub body: String,
    /// None for one that is built in.
    pub file: Option<PathBuf>,
}

/// By name. A project's shadows the user's, then a plugin's, then a built-in one.
pub(super) fn skills(env: &Env) -> BTreeMap<String, Document> {
    let agents =
        env.paths.home.iter().chain([&env.paths.project]).map(|folder| folder.join(".agents"));
    let mut roots: Vec<_> = agents.collect();
    roots.insert(roots.len() - 1, env.paths.alta_home.clone());
    roots.extend(env.paths.project_alta());
    let shipped = env.plugins.roster().skill_folders.into_iter();
    let found = (shipped.chain(roots.iter().map(|root| root.join("skills"))))
        .flat_map(|folder| entries(&folder))
        .filter_map(|folder| load(env, &folder.join("SKILL.md"), &folder));
    BUILT_IN
        .iter()
        .map(|text| parse(text, ""))
        .chain(found)
        .map(|skill| (skill.name.clone(), skill))
        .collect()
}

/// The files in `prompts/`, each of which is a slash command.
pub(super) fn prompts(env: &Env) -> BTreeMap<String, Document> {
    let roots = [Some(env.paths.alta_home.clone()), env.paths.project_alta()];
    let files = roots.iter().flatten().flat_map(|root| entries(&root.join("prompts")));
    let found = files
        .filter(|file| file.extension().is_some_and(|it| it == "md"))
        .filter_map(|file| load(env, &file, &file.with_extension("")));
    found.map(|prompt| (prompt.name.replace(char::is_whitespace, "-"), prompt)).collect()
}

/// All that the model is told of skills until it uses one.
pub(super) fn summary(env: &Env) -> Option<String> {
    let lines: String = skills(env)
        .values()
        .map(|skill| format!("\n- {}: {}", skill.name, skill.description))
        .collect();
    (!lines.is_empty()).then(|| format!("When a task fits one of these skills, first load it with alta [\"skill\", \"show\", NAME]:{lines}"))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

fn load(env: &Env, file: &Path, named_after: &Path) -> Option<Document> {
    let document = parse(&read_text(env, file)?, &named_after.file_name()?.to_string_lossy());
    Some(Document { file: Some(file.into()), ..document })
}

fn parse(text: &str, default_name: &str) -> Document {
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &&str| line.trim() == "---";
    let has_front =
        lines.next().as_ref().is_some_and(is_fence) && lines.clone().any(|line| is_fence(&line));
    let front: Vec<_> = if has_front {
        lines.by_ref().take_while(|line| !is_fence(line)).collect()
    } else {
        Vec::new()
    };
    let body =
        if has_front { lines.collect::<String>().trim().to_owned() } else { text.to_owned() };
    let first_line =
        || body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).to_owned();
    let description = field(&front, "description").unwrap_or_else(first_line);
    Document {
        name: field(&front, "name").unwrap_or(default_name.into()),
        description: description[..description.floor_char_boundary(DESCRIPTION_LIMIT)].into(),
        body,
        file: None,
    }
}

/// A text field of the front matter, on one line. People write descriptions with colons in them,
/// which a YAML parser would refuse.
fn field(front: &[&str], key: &str) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let top = front.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min()?;
    let value_in = |line: &&str| {
        line.split_once(':')
            .filter(|(name, _)| indent(line) == top && name.trim().eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim().to_owned())
    };
    let (at, first) =
        front.iter().enumerate().find_map(|(at, line)| Some((at, value_in(line)?)))?;
    let first = if matches!(first.trim_end_matches(['-', '+']), ">" | "|") { "" } else { &first };
    let continued = front[at + 1..]
        .iter()
        .take_while(|line| line.trim().is_empty() || indent(line) > top)
        .copied();
    let value = [first]
        .into_iter()
        .chain(continued)
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");
    let unquoted = serde_json::from_str(&value)
        .ok()
        .or_else(|| Some(value.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'")));
    Some(unquoted.unwrap_or(value)).filter(|value: &String| !value.is_empty())
}
