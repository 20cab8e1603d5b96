//! `list_dir`.

use anyhow::ensure;
use serde::Deserialize;

use super::{
    Action, Builtin, Context, Kind, Output, Parameter, Running, Signature, blocking, counted,
    walk::{PathGlob, walker},
};
use crate::policy::{Access, Place};

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "list_dir",
        description: "List a folder, or with glob find files at any depth below it. Skips what git ignores.",
        parameters: &[
            Parameter::optional("path", Kind::Text, ""),
            Parameter::optional("glob", Kind::Text, "Such as *.rs or src/**/test_*"),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { path, glob } = serde_json::from_value(arguments)?;
        let root = Place::new(paths.absolute(path.unwrap_or_default()));
        let name = paths.display(root.named());
        let subject = glob.as_ref().map_or(name.clone(), |glob| format!("{glob} in {name}"));
        Ok(Box::new(ListDir {
            root,
            subject,
            glob: glob.as_deref().map(PathGlob::new).transpose()?,
        }))
    },
};

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
    glob: Option<String>,
}

struct ListDir {
    root: Place,
    subject: String,
    glob: Option<PathGlob>,
}

impl Action for ListDir {
    fn heading(&self) -> (String, String) {
        ("List".into(), self.subject.clone())
    }

    fn access(&self) -> Access {
        Access::Read(self.root.clone())
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let walk = walker(&self.root, &context);
        let Context { workspace, output_limit, cancel, .. } = context;
        blocking(move || {
            let (mut walk, root, paths) = (walk?, self.root.real(), &workspace.paths);
            ensure!(root.is_dir(), "{} is not a folder; use read_file", workspace.name(&self.root));
            root.read_dir()?;
            walk.max_depth(self.glob.is_none().then_some(1)).sort_by_file_name(Ord::cmp);
            let (mut text, mut count) = (String::new(), 0);
            for entry in walk.build().flatten().skip(1).take_while(|_| !cancel.is_cancelled()) {
                let name = match &self.glob {
                    Some(glob) if !glob.admits(entry.path(), [root, &paths.cwd]) => continue,
                    Some(_) => paths.display(entry.path()),
                    None => entry.file_name().display().to_string(),
                };
                if text.len() >= output_limit / 2 {
                    text += "[There is more; narrow the path or the glob.]\n";
                    return Ok(Output::new(text, format!("over {}", counted(count, "entry"))));
                }
                text += &format!("{name}{}\n", if entry.path().is_dir() { "/" } else { "" });
                count += 1;
            }
            Ok(Output::new(
                if count == 0 { "(nothing)".into() } else { text },
                counted(count, "entry"),
            ))
        })
    }
}
