//! A shell command, parsed into the programs that it runs and the files that it redirects.

pub(super) mod files;
pub(super) mod programs;

use tree_sitter::{Node, Parser};

const MAX_DEPTH: u32 = 64;
/// How many words a guessed command has at most.
const MAX_GUESS: usize = 16;

/// Every simple command in a line, however deeply nested.
#[derive(Debug, Default)]
pub struct Script {
    pub(super) commands: Vec<Command>,
    pub(super) reads: Vec<Word>,
    pub(super) writes: Vec<Word>,
    /// Whether it has anything beyond plain commands joined by `;`, `&&`, `||` and `|`.
    pub(super) opaque: bool,
    pub has_background: bool,
    /// The sources that the shell may read otherwise than the grammar has.
    misread: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Command {
    /// Leading `NAME=value` words come first.
    pub words: Vec<Word>,
}

/// A word without its quotes.
#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub text: String,
    /// Whether the shell expands it into file names.
    pub is_glob: bool,
}

impl Command {
    pub fn texts(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.text.as_str()).collect()
    }
}

impl Script {
    pub(super) fn parse(source: &str) -> Self {
        let mut script = Self::default();
        script.add_source(source, 0);
        script
    }

    /// The words of each command.
    pub fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.commands.iter().map(Command::texts)
    }

    /// What else may be a command, for deny rules: where the grammar has failed, any word may begin one.
    pub(super) fn guesses(&self) -> impl Iterator<Item = String> {
        let parts =
            self.misread.iter().flat_map(|it| it.split([';', '&', '|', '(', ')', '`', '\n']));
        parts.flat_map(|part| {
            let words: Vec<_> =
                part.split([' ', '\t', '<', '>']).filter(|it| !it.is_empty()).collect();
            (0..words.len())
                .map(move |start| words[start..words.len().min(start + MAX_GUESS)].join(" "))
        })
    }

    fn add_source(&mut self, source: &str, depth: u32) {
        // The shell joins continued lines before it splits words; the grammar does not.
        let joined = source.replace("\\\n", "");
        // Not in a comment, a quote or a here-document, though, nor after another backslash.
        if joined != source && ["#", "'", "<<", "\\\\\n"].iter().any(|it| source.contains(it)) {
            self.opaque = true;
            self.add_lines(source, depth);
        }
        self.add_lines(&joined, depth);
    }

    fn add_lines(&mut self, source: &str, depth: u32) {
        let mut parser = Parser::new();
        let tree = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .ok()
            .and_then(|()| parser.parse(source, None));
        // The grammar takes these for white space, and the shell does not.
        let odd_space = source
            .contains(|c: char| (c.is_whitespace() || c.is_control()) && !" \t\n".contains(c));
        if odd_space || tree.as_ref().is_none_or(|tree| tree.root_node().has_error()) {
            self.opaque = true;
            self.misread.push(source.replace(['\'', '"', '\\'], ""));
        }
        if let Some(tree) = tree {
            self.visit(tree.root_node(), source, depth);
        }
    }

    fn visit(&mut self, node: Node, source: &str, depth: u32) {
        if depth > MAX_DEPTH {
            self.opaque = true;
            return;
        }
        match node.kind() {
            "command" => return self.add_command(node, source, depth),
            "file_redirect" => return self.add_redirect(node, source, depth),
            "program" | "list" | "pipeline" | "redirected_statement" | "subshell" | "comment" => {}
            "&" => (self.opaque, self.has_background) = (true, true),
            _ => self.opaque |= node.is_named(),
        }
        node.children(&mut node.walk()).for_each(|child| self.visit(child, source, depth + 1));
    }

    fn add_command(&mut self, node: Node, source: &str, depth: u32) {
        let mut command = Command::default();
        let mut redirects = Vec::new();
        let mut last_end = None;
        for child in node.named_children(&mut node.walk()) {
            if child.kind().ends_with("_redirect") {
                redirects.push(child);
                continue;
            }
            // Where the grammar splits what the shell takes for one word, it has misread it.
            self.opaque |= last_end.replace(child.end_byte()) == Some(child.start_byte());
            command.words.push(self.word(child, source, depth));
        }
        let inner = programs::inline_script(&command.texts());
        self.commands.push(command);
        redirects.into_iter().for_each(|redirect| self.visit(redirect, source, depth + 1));
        if let Some(inner) = inner {
            self.add_source(&inner, depth + 8);
        }
    }

    fn add_redirect(&mut self, node: Node, source: &str, depth: u32) {
        let operator = node
            .children(&mut node.walk())
            .find(|child| !child.is_named())
            .map_or("", |it| it.kind());
        let mut words: Vec<_> = node
            .children_by_field_name("destination", &mut node.walk())
            .map(|it| self.word(it, source, depth))
            .collect();
        if words.is_empty() {
            return;
        }
        let target = words.remove(0);
        // The grammar gives a redirect the arguments that follow it, which are the command's.
        if let Some(command) = self.commands.last_mut() {
            command.words.extend(words);
        }
        let is_descriptor =
            operator.ends_with('&') && target.text.chars().all(|c| c.is_ascii_digit() || c == '-');
        self.opaque |= target.text.starts_with("/dev/tcp") || target.text.starts_with("/dev/udp");
        match operator {
            _ if is_descriptor
                || matches!(&*target.text, "/dev/null" | "/dev/stdout" | "/dev/stderr") => {}
            "<" => self.reads.push(target),
            _ => self.writes.push(target),
        }
    }

    fn word(&mut self, node: Node, source: &str, depth: u32) -> Word {
        let written = source.get(node.byte_range()).unwrap_or_default();
        let (mut is_glob, mut quote, mut characters) = (false, None, written.chars().peekable());
        while let Some(character) = characters.next() {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => {}
                (_, '\\') => _ = characters.next(),
                (None, '\'' | '"') => quote = Some(character),
                // A `$` that ends a quoted pattern is only itself.
                (Some('"'), '$') if characters.peek() == Some(&'"') => {}
                (_, '$' | '`') | (None, '(') => self.opaque = true,
                (None, '{') => self.opaque |= written.contains(',') || written.contains(".."),
                (None, '*' | '?' | '[') => is_glob = true,
                _ => {}
            }
        }
        self.opaque |= written.starts_with('~') && written != "~" && !written.starts_with("~/");
        self.visit_substitutions(node, source, depth + 1);
        let unquoted = shlex::split(written)
            .filter(|words| words.len() == 1)
            .and_then(|mut words| words.pop());
        self.opaque |= unquoted.is_none();
        Word { text: unquoted.unwrap_or_else(|| written.into()), is_glob }
    }

    fn visit_substitutions(&mut self, node: Node, source: &str, depth: u32) {
        if depth > MAX_DEPTH || node.kind().ends_with("_substitution") {
            return self.visit(node, source, depth);
        }
        node.named_children(&mut node.walk())
            .for_each(|child| self.visit_substitutions(child, source, depth + 1));
    }
}
