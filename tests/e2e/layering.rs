//! Dependencies between the modules point one way. `docs/architecture.md` draws them.

use std::{fs, path::Path};

/// Each module, and those that it may name.
const ALLOWED: &[(&str, &[&str])] = &[
    (
        "cli",
        &[
            "tui",
            "engine",
            "builtin",
            "plugins",
            "policy",
            "providers",
            "store",
            "config",
            "protocol",
        ],
    ),
    ("tui", &["protocol", "system"]),
    (
        "engine",
        &[
            "builtin",
            "checkpoints",
            "plugins",
            "policy",
            "providers",
            "store",
            "tools",
            "config",
            "protocol",
            "system",
        ],
    ),
    ("builtin", &[]),
    ("plugins", &["builtin", "config", "protocol", "system"]),
    ("tools", &["policy", "providers", "config", "protocol", "system"]),
    ("checkpoints", &["policy", "config"]),
    ("providers", &["config", "protocol"]),
    ("policy", &["config", "protocol", "system"]),
    ("store", &["config", "protocol"]),
    ("config", &["protocol", "system"]),
    ("protocol", &[]),
    ("system", &[]),
];

/// The first segment of every path that follows `crate::`, also within `use crate::{…}`.
fn modules_named(source: &str) -> Vec<String> {
    let first_word = |text: &str| {
        text.trim_start()
            .chars()
            .take_while(|it| it.is_alphanumeric() || *it == '_')
            .collect::<String>()
    };
    let mut named = Vec::new();
    for rest in source.split("crate::").skip(1) {
        named.push(first_word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match depth {
                0 => break,
                1 if matches!(character, '{' | ',') => named.push(first_word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    named.retain(|name| !name.is_empty());
    named
}

#[test]
fn no_module_names_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut breaches = Vec::new();
    for file in ignore::Walk::new(&source).flatten().map(ignore::DirEntry::into_path) {
        let path = file.strip_prefix(&source).unwrap();
        if path.iter().count() > 1 && path.extension().is_some_and(|it| it == "rs") {
            let (module, allowed) = ALLOWED
                .iter()
                .find(|(name, _)| path.starts_with(name))
                .expect("a module in the table");
            let named = modules_named(&fs::read_to_string(&file).unwrap());
            let wrong =
                named.into_iter().filter(|name| name != module && !allowed.contains(&&**name));
            breaches.extend(wrong.map(|name| format!("{} names {name}", path.display())));
        }
    }
    assert_eq!(breaches, [""; 0]);
    assert_eq!(modules_named("use crate::{a::{B, C}, d}; crate::e::f()"), ["a", "d", "e"]);
}
