//! What is known about common programs: which only read, and which options change that.

/// Programs that only read, each with the options that make it write or run something.
const READ_ONLY: &[(&str, &[&str])] = &[
    ("basename", &[]),
    ("cat", &[]),
    ("cd", &[]),
    ("cmp", &[]),
    ("comm", &[]),
    ("cut", &[]),
    ("date", &["-s", "--set", "-f", "--file"]),
    ("df", &[]),
    ("diff", &[]),
    ("dirname", &[]),
    ("du", &["--files0-from"]),
    ("echo", &[]),
    ("false", &[]),
    ("fd", &["-x", "-X", "--exec", "--exec-batch", "-l", "--list-details"]),
    ("file", &["-C", "--compile", "-f", "--files-from"]),
    (
        "find",
        &[
            "-exec",
            "-execdir",
            "-ok",
            "-okdir",
            "-delete",
            "-fprint",
            "-fprint0",
            "-fprintf",
            "-fls",
            "-files0-from",
        ],
    ),
    ("grep", &[]),
    ("head", &[]),
    ("id", &[]),
    ("ls", &[]),
    ("md5sum", &[]),
    ("nl", &[]),
    ("nproc", &[]),
    ("od", &[]),
    ("printf", &["-v"]),
    ("pwd", &[]),
    ("readlink", &[]),
    ("realpath", &[]),
    ("rg", &["--pre", "--hostname-bin", "-z", "--search-zip"]),
    ("seq", &[]),
    ("sha256sum", &[]),
    ("sleep", &[]),
    ("sort", &["-o", "--output", "--compress-program", "--files0-from", "-T"]),
    ("stat", &[]),
    ("tac", &[]),
    ("tail", &[]),
    ("tr", &[]),
    ("tree", &["-o", "-R"]),
    ("true", &[]),
    ("uname", &[]),
    ("uniq", &[]),
    ("wc", &["--files0-from"]),
    ("which", &[]),
    ("whoami", &[]),
];
const GIT_READ_ONLY: &[&str] = &[
    "blame",
    "describe",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "status",
];
const GIT_RISKY: &[&str] = &[
    "--output",
    "--ext-diff",
    "--open-files-in-pager",
    "-O",
    "--upload-pack",
    "--receive-pack",
    "--exec",
];
const GIT_BRANCH_LISTING: &[&str] =
    &["-a", "-r", "-v", "-vv", "--all", "--list", "--remotes", "--show-current", "--verbose"];
const SHELLS: &[&str] = &["bash", "sh", "dash", "zsh", "ksh"];
/// Programs that run the command in their arguments.
const WRAPPERS: &[&str] = &[
    "!", "builtin", "command", "doas", "env", "exec", "find", "ionice", "nice", "nohup", "setsid",
    "stdbuf", "sudo", "time", "timeout", "watch", "xargs",
];
/// Programs whose first argument says what kind of thing they do.
const WITH_VERBS: &[&str] = &[
    "apt", "apt-get", "brew", "bun", "cargo", "docker", "dotnet", "gh", "git", "go", "gradle",
    "just", "kubectl", "make", "mix", "mvn", "npm", "npx", "pip", "pnpm", "poetry", "uv", "yarn",
];
/// Programs that do one kind of thing, whatever their arguments.
const SINGLE_PURPOSE: &[&str] = &[
    "black", "ctest", "eslint", "jest", "mkdir", "mypy", "prettier", "pytest", "rspec", "ruff",
    "tox", "tsc", "vitest",
];

/// Whether `argument` gives `option`: alone, with a value, in a cluster of letters, or abbreviated.
fn gives(argument: &str, option: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    match option.strip_prefix('-') {
        Some(long) if long.starts_with('-') => name.len() > 2 && option.starts_with(name),
        Some(letter) if letter.len() == 1 => {
            name.starts_with('-') && !name.starts_with("--") && name.contains(letter)
        }
        _ => name == option,
    }
}

pub(super) fn gives_any(arguments: &[&str], options: &[&str]) -> bool {
    arguments.iter().any(|argument| options.iter().any(|option| gives(argument, option)))
}

fn risky_options_of(program: &str) -> Option<&'static [&'static str]> {
    let listed = READ_ONLY.iter().find(|(name, _)| *name == program).map(|(_, options)| *options);
    listed.or((program == "git").then_some(GIT_RISKY))
}

/// The arguments that make a known program write or run something.
pub fn risky_arguments<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let [program, arguments @ ..] = words else { return Vec::new() };
    let options = risky_options_of(program).unwrap_or_default();
    arguments.iter().copied().filter(|argument| gives_any(&[argument], options)).collect()
}

pub fn is_read_only(words: &[&str]) -> bool {
    let operands = |arguments: &[&str]| {
        arguments.iter().filter(|it| !it.starts_with('-') || **it == "-").count()
    };
    let known = match words {
        ["git", "--no-pager", rest @ ..] => return is_read_only(&[&["git"], rest].concat()),
        ["git", "branch", rest @ ..] => {
            rest.iter().all(|argument| GIT_BRANCH_LISTING.contains(argument))
        }
        ["git", "remote"]
        | ["git", "remote", "-v"]
        | ["git", "tag"]
        | ["git", "stash" | "worktree", "list"] => true,
        ["git", verb, ..] => GIT_READ_ONLY.contains(verb),
        // Only as it prints a range of lines: its language can write files and run commands.
        ["sed", "-n", script, files @ ..] => {
            let range = script
                .strip_suffix('p')
                .is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || ",$".contains(c)));
            range && operands(files) == files.len()
        }
        // A second operand is its output.
        ["uniq", rest @ ..] => operands(rest) < 2 && !rest.contains(&"--"),
        ["date", rest @ ..] => rest.iter().all(|argument| argument.starts_with(['-', '+'])),
        ["cd", rest @ ..] => matches!(rest, [folder] if !folder.starts_with('-')),
        [program, ..] => *program != "git" && risky_options_of(program).is_some(),
        [] => false,
    };
    known && risky_arguments(words).is_empty()
}

fn base_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// An expansion, as in `$SUDO make`, may be a wrapper or nothing at all.
fn is_wrapped(words: &[&str]) -> bool {
    let wraps =
        |first: &&str| WRAPPERS.contains(&base_name(first)) || first.contains(['=', '$', '`']);
    words.first().is_some_and(wraps)
}

/// Which of these programs `words` runs, behind any path, variables or wrapper, and its arguments.
pub(super) fn one_of<'a, 'b>(
    programs: &[&str],
    words: &'b [&'a str],
) -> Option<(&'a str, &'b [&'a str])> {
    // Among the arguments of `find`, a program's name is most often a file's.
    let may_run = |at: usize| {
        at == 0
            || words[0] != "find"
            || ["-exec", "-ok"].iter().any(|it| words[at - 1].starts_with(it))
    };
    let mut starts = 0..words.len().min(if is_wrapped(words) { 32 } else { 1 });
    let at = starts.find(|at| programs.contains(&base_name(words[*at])) && may_run(*at))?;
    Some((base_name(words[at]), &words[at + 1..]))
}

/// The commands that `words` may amount to: without a path to the program, without what wraps it,
/// and without options before its verb. Too many are harmless, since only refusals use them.
pub fn readings<'a>(words: &[&'a str]) -> Vec<Vec<&'a str>> {
    let mut readings = vec![words.to_vec()];
    for start in 0..words.len().min(if is_wrapped(words) { 32 } else { 1 }) {
        let (program, arguments) = (base_name(words[start]), &words[start + 1..]);
        let mut skipped = 0;
        loop {
            readings.push([&[program], &arguments[skipped..]].concat());
            let is_option =
                |index: usize| arguments.get(index).is_some_and(|it| it.starts_with(['-', '+']));
            let may_be_value = skipped > 0 && skipped < arguments.len() && is_option(skipped - 1);
            if skipped >= 16 || !(is_option(skipped) || may_be_value) {
                break;
            }
            skipped += 1;
        }
    }
    readings
}

/// The script in `bash -c SCRIPT` or `eval SCRIPT`.
pub fn inline_script(words: &[&str]) -> Option<String> {
    readings(words).into_iter().find_map(|reading| match reading.as_slice() {
        ["eval", rest @ ..] => Some(rest.join(" ")),
        [shell, option, script, ..] if SHELLS.contains(shell) && gives(option, "-c") => {
            Some((*script).to_owned())
        }
        _ => None,
    })
}

pub fn deletes_recursively(words: &[&str]) -> bool {
    readings(words).iter().any(|reading| match reading.as_slice() {
        ["rm", rest @ ..] => gives_any(rest, &["-r", "-R", "--recursive"]),
        ["find", rest @ ..] => rest.contains(&"-delete") || rest.contains(&"rm"),
        ["git", "clean", ..] => true,
        _ => false,
    })
}

/// A pattern that allows this command and its like.
pub fn pattern_for(words: &[&str]) -> Option<String> {
    let is_verb = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_lowercase()) && !word.contains(['/', '.', ' ', '*'])
    };
    let prefix = match words {
        _ if deletes_recursively(words) || !risky_arguments(words).is_empty() => None,
        [_, "run" | "exec" | "-m", verb, ..]
            if is_verb(verb)
                && (WITH_VERBS.contains(&words[0]) || words[0].starts_with("python")) =>
        {
            Some(3)
        }
        [program, verb, ..]
            if WITH_VERBS.contains(program)
                && is_verb(verb)
                && (*program == "cargo" || !matches!(*verb, "run" | "exec")) =>
        {
            Some(2)
        }
        [program, ..] if SINGLE_PURPOSE.contains(program) => Some(1),
        _ => None,
    };
    match prefix {
        Some(length) => Some(words[..length].join(" ") + " *"),
        None => Some(words.join(" ")).filter(|exact| !exact.contains(['*', '\n'])),
    }
}
