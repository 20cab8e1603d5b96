//! The user's own editor: `$VISUAL`, else `$EDITOR`, else `vi`.

use std::{env, ffi::OsString, fs, path::Path, process::Command};

use anyhow::{Context, ensure};

use crate::protocol::SourceLocation;

/// Opens a file at a place, and waits for the editor to end.
pub fn open(SourceLocation { file, line, column }: &SourceLocation) -> anyhow::Result<()> {
    let mut suffixed = OsString::from(file);
    suffixed.push(format!(":{line}:{column}"));
    run(|name| match name {
        "code" | "codium" | "cursor" => vec!["--goto".into(), suffixed],
        "hx" | "helix" | "subl" | "zed" => vec![suffixed],
        _ => vec![format!("+{line}").into(), file.into()],
    })
}

/// The text as the user leaves it.
pub fn edit(text: &str) -> anyhow::Result<String> {
    let file = tempfile::Builder::new().prefix("altatui-prompt-").suffix(".md").tempfile()?;
    fs::write(&file, text)?;
    run(|_| vec![file.path().into()])?;
    let edited = fs::read_to_string(&file).context("cannot read the edited draft")?;
    Ok(edited.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n"))
}

/// `arguments` is given the name of the editor's program.
fn run(arguments: impl FnOnce(&str) -> Vec<OsString>) -> anyhow::Result<()> {
    let set = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_else(|| "vi".into());
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, options) =
        words.split_first().with_context(|| format!("`{editor}` is not a command"))?;
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    let status = Command::new(program).args(options).args(arguments(&name)).status();
    let status =
        status.with_context(|| format!("cannot start `{editor}`; set EDITOR to your editor"))?;
    ensure!(status.success(), "`{editor}` ended with {status}");
    Ok(())
}
