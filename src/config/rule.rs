//! The syntax of a permission rule. `policy` gives it its meaning.

use std::{fmt, str::FromStr};

use serde::Deserialize;

/// What rules can name, each with what it is likely to be called by mistake.
const TOOLS: &[(&str, &[&str])] = &[
    ("shell_command", &["bash", "shell", "sh", "command"]),
    ("outside_sandbox", &[]),
    ("read_file", &["read"]),
    ("write_file", &["write", "edit", "edit_file", "multiedit"]),
    ("replace_in_file", &[]),
    ("apply_patch", &["patch"]),
    ("grep", &[]),
    ("list_dir", &["ls", "glob"]),
    ("webget", &["webfetch", "web_fetch"]),
];

/// `tool` or `tool(pattern)`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    pub tool: String,
    /// None matches every call of the tool.
    pub pattern: Option<String>,
}

impl Rule {
    pub fn new(tool: &str, pattern: impl Into<String>) -> Self {
        Self { tool: tool.into(), pattern: Some(pattern.into()) }
    }

    /// A warning if its tool looks like a mistake for a built-in one. Other names may be a plugin's.
    pub fn doubt(&self) -> Option<String> {
        let name = self.tool.to_lowercase();
        let is_meant = |tool: &str, others: &[&str]| {
            let typos = if tool.len() > 4 { 2 } else { 0 };
            others.contains(&&*name) || strsim::damerau_levenshtein(tool, &name) <= typos
        };
        let (meant, _) = TOOLS.iter().find(|(tool, others)| is_meant(tool, others))?;
        (*meant != self.tool && !name.contains('*'))
            .then(|| format!("The rule {self} names no built-in tool; did you mean `{meant}`?"))
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "`{text}` is not a rule; write tool or tool(pattern), as in shell_command(cargo test *)"
            )
        };
        let (tool, pattern) = match text.trim().split_once('(') {
            Some((tool, rest)) => {
                (tool.trim(), Some(rest.strip_suffix(')').ok_or_else(malformed)?.trim()))
            }
            None => (text.trim(), None),
        };
        let named = !tool.is_empty()
            && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-*".contains(c));
        if !named || pattern == Some("") {
            return Err(malformed());
        }
        Ok(Self { tool: tool.into(), pattern: pattern.map(Into::into) })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}
