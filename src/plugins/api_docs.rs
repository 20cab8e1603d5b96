//! The reference of the plugin API, read from the source that plugins are built with.

use alta_plugin_api::source::FILES;
use anyhow::ensure;

/// The files whose public items are meant for authors.
fn authors_files() -> impl Iterator<Item = &'static str> {
    let internal = ["wire.rs", "frame.rs", "server.rs"];
    FILES.iter().filter(move |(name, _)| !internal.contains(name)).map(|(_, text)| *text)
}

/// A top-level item, as its docs and signatures.
struct Item {
    /// What it declares, or the type that it is an `impl` of.
    name: String,
    is_impl: bool,
    text: String,
}

/// The item of this name with its members, or the members of this name. With no name, an index.
pub fn api_docs(name: Option<&str>) -> anyhow::Result<String> {
    let mut items: Vec<Item> = authors_files().flat_map(items).collect();
    items.sort_by_key(|item| (item.name.clone(), item.is_impl));
    let declared = || items.iter().filter(|item| !item.is_impl);
    let Some(name) = name else {
        let summary =
            |item: &Item| item.text.lines().next().unwrap_or_default().replace("/// ", "");
        let lines = declared().map(|item| format!("{:<17} {}", item.name, summary(item)));
        return Ok(lines.collect::<Vec<_>>().join("\n"));
    };
    let (owner, name) = name.rsplit_once("::").unwrap_or(("", name));
    let public = |item: &&Item| declared().any(|it| it.name == item.name);
    let mut found: Vec<String> = (items.iter().filter(public))
        .filter(|item| {
            item.name.eq_ignore_ascii_case(name) && !owner.starts_with(char::is_uppercase)
        })
        .map(|item| item.text.clone())
        .collect();
    if found.is_empty() {
        let owners = items.iter().filter(public).filter(|it| owner.is_empty() || it.name == owner);
        found.extend(owners.filter_map(|item| method(item, name)));
    }
    let names: Vec<_> = declared().map(|item| item.name.as_str()).collect();
    ensure!(!found.is_empty(), "the API has no `{name}`; it has {}", names.join(", "));
    Ok(found.join("\n\n"))
}

fn method(item: &Item, name: &str) -> Option<String> {
    let heads = [format!("fn {name}("), format!("fn {name}<")];
    let (opening, body) = item.text.split_once("{\n")?;
    let member = body.split("\n\n").find(|it| heads.iter().any(|head| it.contains(head)))?;
    Some(format!("{}{{\n{}\n}}", opening.lines().last()?, member.trim_end_matches("\n}")))
}

/// rustfmt's layout does the parsing: an item begins and ends in the first column, and a member in
/// the fifth.
fn items(source: &'static str) -> Vec<Item> {
    blocks(source.lines(), "").iter().filter_map(|block| item(block)).collect()
}

/// Splits at the blank lines between the things that begin at this indent.
fn blocks<'a>(lines: impl Iterator<Item = &'a str>, indent: &str) -> Vec<Vec<&'a str>> {
    let (mut blocks, mut after_blank) = (Vec::<Vec<&str>>::new(), true);
    for line in lines {
        let begins = line.strip_prefix(indent).is_some_and(|rest| rest.starts_with(|c| c != ' '));
        match blocks.last_mut() {
            Some(block) if !(begins && after_blank) => block.push(line),
            _ => blocks.push(vec![line]),
        }
        after_blank = line.is_empty();
    }
    blocks
}

fn item(block: &[&str]) -> Option<Item> {
    let at = block.iter().position(|line| !line.starts_with("///") && !line.starts_with('#'))?;
    let (head, mut lines) = (block[at], block.to_vec());
    lines.retain(|line| !line.starts_with("#[must_use"));
    let word = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from)
    };
    let members =
        || blocks(block[at + 1..].iter().copied().take_while(|line| *line != "}"), "    ");
    let with_members =
        |members: Vec<String>| format!("{}\n{}\n}}", block[..=at].join("\n"), members.join("\n\n"));
    if head.starts_with("impl") {
        let declaration = head.trim_end_matches([' ', '{']);
        if let Some((implemented, target)) = declaration.split_once(" for ") {
            let owner = if implemented.ends_with("PluginWidget") { "PluginWidget" } else { target };
            let shown = !implemented.ends_with("Hook");
            return Some(Item {
                name: word(owner).filter(|_| shown)?,
                is_impl: true,
                text: declaration.into(),
            });
        }
        let public = members().into_iter().filter(|member| member[0].trim().starts_with("///"));
        let signatures: Vec<_> =
            public.map(|member| signature(&member)).filter(|it| it.contains("    pub ")).collect();
        return Some(Item {
            name: word(declaration.rsplit(' ').next()?).filter(|_| !signatures.is_empty())?,
            is_impl: true,
            text: with_members(signatures),
        });
    }
    let (kind, rest) = head.strip_prefix("pub ")?.split_once(' ')?;
    let text = match kind {
        "fn" => signature(&lines),
        "trait" => with_members(members().iter().map(|member| signature(member)).collect()),
        "struct" | "enum" | "type" => {
            let hidden = |line: &&str| {
                kind == "struct"
                    && line.starts_with(' ')
                    && !line.starts_with("    pub ")
                    && !line.starts_with("    ///")
            };
            lines.retain(|line| !hidden(line));
            lines.join("\n").trim_end().replace("{\n}", "{ /* private */ }")
        }
        _ => return None,
    };
    Some(Item { name: word(rest)?, is_impl: false, text })
}

/// A function's docs and signature, without its body.
fn signature(lines: &[&str]) -> String {
    let ends = |line: &&str| !line.trim().starts_with("///") && line.ends_with(['{', ';']);
    let last = lines.iter().position(ends).unwrap_or(lines.len().saturating_sub(1));
    format!("{};", lines[..=last].join("\n").trim_end_matches(['{', ';', ',', ' ', '\n']))
}
