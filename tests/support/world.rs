//! A throwaway home and project, and the real binary started in them with a clean environment.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use tempfile::TempDir;

use super::{Model, Reply, assert_has, plugins::records};

pub const BINARY: &str = env!("CARGO_BIN_EXE_altatui");
pub const KEY: &str = "sk-scripted-0123456789";

pub struct World {
    pub model: Model,
    pub home: PathBuf,
    pub alta_home: PathBuf,
    /// The working folder. It has a `.git`, and so is the project's root.
    pub project: PathBuf,
    /// The whole environment of what is started here.
    pub variables: BTreeMap<String, OsString>,
    root: TempDir,
}

/// A finished run of the binary.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    /// Waits for the end of a run that was spawned.
    pub fn from_child(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, "")
    }

    /// Asserts the exit code, and a part of stderr.
    #[track_caller]
    pub fn exits(self, code: i32, complaint: &str) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert_has(&self.stderr, complaint);
        self
    }
}

impl World {
    /// With the scripted model as its `openai-chat` provider.
    pub fn new() -> Self {
        Self::speaking("openai-chat", "")
    }

    /// With the scripted model over this protocol. `settings` are further lines for its table.
    /// The sandbox is off, so that tests go the same way with and without bubblewrap.
    pub fn speaking(protocol: &str, settings: &str) -> Self {
        let world = Self::unconfigured();
        let url = world.model.url();
        world.configure(&format!(
            "[chat]\ndefault_provider = \"test\"\n[sandbox]\nenabled = false\n\
             [providers.test]\ntype = \"{protocol}\"\napi_url = \"{url}\"\napi_key = \"{KEY}\"\nmodel = \"scripted\"\n{settings}\n"
        ));
        world
    }

    /// As on a first start: no `~/.alta` at all.
    pub fn unconfigured() -> Self {
        let root = tempfile::Builder::new().prefix("alta").tempdir().unwrap();
        let real = root.path().canonicalize().unwrap();
        let (home, project) = (real.join("home"), real.join("home/project"));
        fs::create_dir_all(project.join(".git")).unwrap();
        let mut variables = BTreeMap::from([
            ("HOME".to_owned(), home.clone().into()),
            ("ALTA_TMPDIR".into(), real.into()),
            ("PATH".into(), env::var_os("PATH").unwrap()),
            ("LANG".into(), "C.UTF-8".into()),
        ]);
        // Plugins are built with the real toolchain.
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            variables.insert(
                name.into(),
                env::var_os(name).unwrap_or_else(|| env::home_dir().unwrap().join(folder).into()),
            );
        }
        Self {
            model: Model::start(),
            alta_home: home.join(".alta"),
            home,
            project,
            variables,
            root,
        }
    }

    /// A folder outside both the home and the project.
    pub fn elsewhere(&self) -> &Path {
        self.root.path()
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// Appends to the user's `config.toml`.
    pub fn configure(&self, toml: &str) {
        let file = self.alta_home.join("config.toml");
        self.write(&file, fs::read_to_string(&file).unwrap_or_default() + toml + "\n");
    }

    /// Writes a file, from the project's root unless the path is absolute.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.project.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, content).unwrap();
        file
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    /// Any program, in the project and with this world's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.project);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    pub fn altatui(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// `altatui run FLAGS go`.
    pub fn run(&self, flags: &[&str]) -> Ran {
        self.ask(flags, "go")
    }

    /// `altatui run FLAGS PROMPT`.
    pub fn ask(&self, flags: &[&str], prompt: &str) -> Ran {
        self.altatui(&[&["run"], flags, &[prompt]].concat())
    }

    /// The project's sessions, the latest first.
    pub fn sessions(&self) -> Vec<serde_json::Value> {
        records(&self.altatui(&["session", "list", "--json"]).succeeds().stdout)
    }

    #[track_caller]
    pub fn export(&self, session: &str) -> String {
        self.altatui(&["session", "export", session]).succeeds().stdout
    }

    #[track_caller]
    pub fn assert_database_is_sound(&self) {
        let verdict = self.database().query_row("PRAGMA integrity_check", [], |row| row.get(0));
        assert_eq!(verdict, Ok("ok".to_owned()));
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.alta_home.join("alta.db")).unwrap()
    }

    /// Makes a named pipe in the project. Whoever reads it waits until it is written.
    pub fn make_pipe(&self, name: &str) {
        assert!(self.program("mkfifo").arg(name).status().unwrap().success());
    }

    /// Has the model send these replies and then "Done.", and gives the tool results that it got.
    #[track_caller]
    pub fn results(&self, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
        self.model.play(replies.into_iter().chain([Reply::text("Done.")]));
        assert_eq!(self.run(flags).succeeds().stdout, "Done.\n");
        self.model.results()
    }

    /// The result of one call in `auto` mode.
    #[track_caller]
    pub fn result(&self, reply: Reply) -> String {
        self.results(AUTO, [reply]).pop().unwrap()
    }
}

pub const AUTO: &[&str] = &["--permission-mode", "auto"];
