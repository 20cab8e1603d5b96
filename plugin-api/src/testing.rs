//! Test a plugin with plain `#[test]`s, which `altatui plugin test` runs.
//!
//! ```
//! use alta_plugin_api::{prelude::*, testing::TestKit};
//!
//! fn plugin() -> Plugin<String> {
//!     Plugin::with_state("Remembers a name.", String::new())
//!         .command("name", "Asks for a name.", async |cx| {
//!             let name = cx.ui().input("Your name?", "").await.ok_or("cancelled")?;
//!             cx.update(|state| *state = name);
//!             Ok(())
//!         })
//!         .widget(Region::AbovePrompt, |name| format!("Hello, {name}"))
//! }
//!
//! let mut kit = TestKit::new(plugin());
//! assert_eq!(kit.command("name", ""), Err("cancelled".into()));
//! kit.answer("Ada").command("name", "").unwrap();
//! assert_eq!(kit.widget(Region::AbovePrompt, 40), ["Hello, Ada"]);
//! ```
#![allow(clippy::panic, clippy::expect_used, reason = "a panic is how a test fails")]

mod providers;
mod screen;

use std::{
    collections::{BTreeMap, VecDeque},
    env,
};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::{
    runtime::{Builder, LocalOptions, LocalRuntime},
    sync::mpsc,
};

use self::screen::Screen;
use crate::{
    Amend, NamedPlugin, Outcome, Scope, SettingChange, StatusItem, ToolCall, ToolOutput,
    ToolResult, Verdict, serve,
    wire::{
        Activated, Contribution, DataAction, Edit, FromPlugin, Hook, Key, Reply, Service,
        SessionAction, Setup, Sql, ToPlugin,
    },
};

/// Stands in for altatui. It exchanges the real messages with a plugin, in the test's own thread.
///
/// A handler's error or panic comes back as `Err`. Calling what the plugin does not have panics.
/// Saved data is kept in memory. No SQL is run: see [`rows`](Self::rows) and
/// [`statements`](Self::statements).
pub struct TestKit {
    runtime: LocalRuntime,
    outgoing: mpsc::Sender<ToPlugin>,
    incoming: mpsc::UnboundedReceiver<FromPlugin>,
    contributions: BTreeMap<Key, (Contribution, Option<StatusItem>)>,
    screen: Screen,
    answers: VecDeque<Value>,
    notices: Vec<String>,
    prompts: Vec<String>,
    data: BTreeMap<(bool, String), Value>,
    options: Map<String, Value>,
    rows: VecDeque<Value>,
    statements: Vec<(String, Value)>,
    /// The news of the last call.
    progress: Vec<Value>,
    /// How many services it has asked for.
    requests: usize,
}

impl TestKit {
    /// Starts the plugin with no options.
    pub fn new(plugin: impl Into<NamedPlugin>) -> Self {
        Self::with_options(plugin, Value::Null)
    }

    /// Starts the plugin as if `options` stood under `[plugins.ID]`. Panics if it does not start.
    pub fn with_options(plugin: impl Into<NamedPlugin>, options: Value) -> Self {
        let (outgoing, plugin_in) = mpsc::channel(4096);
        let (plugin_out, incoming) = mpsc::unbounded_channel();
        let runtime =
            Builder::new_current_thread().enable_all().build_local(LocalOptions::default());
        let runtime = runtime.expect("a runtime");
        runtime.spawn_local(serve(vec![plugin.into()], plugin_in, plugin_out));
        let mut kit = Self {
            runtime,
            outgoing,
            incoming,
            contributions: BTreeMap::new(),
            screen: Screen::default(),
            answers: VecDeque::new(),
            notices: Vec::new(),
            prompts: Vec::new(),
            data: BTreeMap::new(),
            options: options.as_object().cloned().unwrap_or_default(),
            rows: VecDeque::new(),
            statements: Vec::new(),
            progress: Vec::new(),
            requests: 0,
        };
        let folder = env::current_dir().unwrap_or_default();
        let setup = Setup {
            id: "test".into(),
            project: folder.clone(),
            repository: folder.clone(),
            working_folder: folder.clone(),
            folder,
            options: kit.options.clone(),
            ..Setup::default()
        };
        kit.exchange(ToPlugin::Start { setups: vec![Some(setup)] }).expect("the plugin starts");
        kit.tell(&Activated).expect("the plugin is activated");
        kit
    }

    /// Gives a setting another value, as `/settings` does.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<(), String> {
        self.options.insert(key.into(), value.into());
        self.send(ToPlugin::Options(0, self.options.clone()));
        self.tell(&SettingChange { key: key.into() })
    }

    /// Queues the rows of the next query, each an object. A query that finds none gives no rows.
    pub fn rows(&mut self, rows: Value) -> &mut Self {
        self.rows.push_back(rows);
        self
    }

    /// Takes the SQL statements and queries sent so far, each with its parameters.
    pub fn statements(&mut self) -> Vec<(String, Value)> {
        std::mem::take(&mut self.statements)
    }

    /// Stops the plugin, so that `on_deactivate` and `on_stop` run. What it has done can still be read.
    pub fn stop(&mut self) {
        self.send(ToPlugin::Stop);
        while let Some(message) = self.next_message() {
            self.act_on(message);
        }
    }

    /// The saved value of this name, or null.
    pub fn saved(&self, scope: Scope, name: &str) -> Value {
        self.data.get(&(scope == Scope::Project, name.into())).cloned().unwrap_or_default()
    }

    /// Queues the answer to a dialog: a boolean for `confirm`, text for `input` or `edit_text`, an
    /// index for `select`. A dialog that finds no answer is cancelled. Any other question to altatui takes
    /// its reply from here too.
    pub fn answer(&mut self, answer: impl Into<Value>) -> &mut Self {
        self.answers.push_back(answer.into());
        self
    }

    /// Runs `/name args`.
    pub fn command(&mut self, name: &str, args: &str) -> Result<(), String> {
        self.outcome(name, args).map(drop)
    }

    /// Runs `/name args`, and gives how it ended.
    pub fn outcome(&mut self, name: &str, args: &str) -> Result<Outcome, String> {
        let wanted = |c: &_| matches!(c, Contribution::Command(it) if it.name == name);
        self.call(name, wanted, args.into())
    }

    /// Calls a tool as the model would, and gives the text that the model would read.
    pub fn tool(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let wanted = |c: &_| matches!(c, Contribution::Tool(it) if it.name == name);
        self.call(name, wanted, arguments).map(|output: ToolOutput| output.text)
    }

    /// Runs `alta NAME ARGS…`.
    pub fn alta(&mut self, name: &str, args: &[&str]) -> Result<Value, String> {
        let wanted =
            |c: &_| matches!(c, Contribution::AltaCommand { name: has, .. } if has == name);
        self.call(name, wanted, args.into())
    }

    /// Shows `input` to the plugin's first hook that takes it by value, such as an `Event`.
    pub fn hook<H: Hook>(&mut self, input: &H) -> Result<H::Answer, String> {
        let input = serde_json::to_value(input).map_err(|error| error.to_string())?;
        self.call(H::NAME, |c| matches!(c, Contribution::Hook(name) if name == H::NAME), input)
    }

    /// Lends `matter` to the plugin's first hook that changes such a thing, and gives what it left:
    /// `kit.edit(Prompt { text: "hi".into(), ..Prompt::default() })`.
    pub fn edit<H: Edit>(&mut self, matter: H) -> Result<H, String> {
        Ok(self.hook(&matter)?.unwrap_or(matter))
    }

    /// Shows a call to the plugin's first `on_tool_call` hook.
    pub fn tool_call(&mut self, call: ToolCall) -> Result<Verdict, String> {
        self.hook(&call)
    }

    /// Shows a result to the plugin's first `on_tool_result` hook.
    pub fn tool_result(&mut self, result: ToolResult) -> Result<Amend, String> {
        self.hook(&result)
    }

    /// Takes the notices given so far.
    pub fn notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Takes the prompts that the plugin has sent, queued or steered with so far.
    pub fn prompts(&mut self) -> Vec<String> {
        std::mem::take(&mut self.prompts)
    }

    /// Shows `news` to the plugin's first hook of its kind, if it has one.
    fn tell<H: Hook<Answer = ()>>(&mut self, news: &H) -> Result<(), String> {
        let hook = Contribution::Hook(H::NAME.into());
        if self.contributions.values().any(|it| it.0 == hook) { self.hook(news) } else { Ok(()) }
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        name: &str,
        wanted: impl Fn(&Contribution) -> bool,
        input: Value,
    ) -> Result<T, String> {
        let found = self.contributions.iter().find(|(_, (contribution, _))| wanted(contribution));
        let Some((&key, _)) = found else { panic!("the plugin has no `{name}`") };
        self.progress.clear();
        let reply = self.exchange(ToPlugin::Call {
            id: 0,
            key,
            session: Some("test".into()),
            input: input.into(),
        })?;
        T::deserialize(reply).map_err(|error| error.to_string())
    }

    fn send(&self, message: ToPlugin) {
        self.outgoing.try_send(message).expect("the plugin listens");
    }

    /// Sends a message, and plays the host until its reply.
    fn exchange(&mut self, message: ToPlugin) -> Reply {
        self.send(message);
        loop {
            if let Some(reply) = self.receive() {
                return reply;
            }
        }
    }

    /// Acts on the plugin's next message. Gives it if it is a reply.
    fn receive(&mut self) -> Option<Reply> {
        let message = self.next_message().expect("the plugin runs");
        self.act_on(message)
    }

    fn next_message(&mut self) -> Option<FromPlugin> {
        self.runtime.block_on(self.incoming.recv())
    }

    fn act_on(&mut self, message: FromPlugin) -> Option<Reply> {
        self.requests += usize::from(matches!(message, FromPlugin::Request { .. }));
        match message {
            FromPlugin::Progress(_, news) => self.progress.push(news),
            FromPlugin::Reply(_, reply) => return Some(reply),
            FromPlugin::Ready(started) => return Some(started.map(|()| Value::Null)),
            FromPlugin::Add(key, added) => drop(self.contributions.insert(key, (added, None))),
            FromPlugin::Withdraw(key) => drop(self.contributions.remove(&key)),
            FromPlugin::Show(key, item) => {
                self.contributions.entry(key).and_modify(|entry| entry.1 = Some(item));
            }
            FromPlugin::Patch(id, patch) => self.screen.patch(id, patch),
            FromPlugin::Cancel(id) => self.screen.close(id),
            FromPlugin::Request { id: Some(id), service: Service::Surface(place), .. } => {
                self.screen.open(id, place).into_iter().for_each(|message| self.send(message));
            }
            FromPlugin::Request { id: Some(id), service, .. } => {
                let answer = self.reply_to(service);
                self.send(ToPlugin::Reply(id, Ok(answer)));
            }
            FromPlugin::Request { service: Service::Print(line), .. } => self.screen.print(line),
            FromPlugin::Request {
                service:
                    Service::Notify(text)
                    | Service::Warn(text)
                    | Service::ShowVerbatim(text)
                    | Service::Report(text),
                ..
            } => self.notices.push(text),
            _ => {}
        }
        None
    }

    fn reply_to(&mut self, service: Service) -> Value {
        match service {
            Service::Data { scope, name, action } => {
                let key = (scope == Scope::Project, name);
                match action {
                    DataAction::Read => return self.data.get(&key).cloned().unwrap_or_default(),
                    DataAction::Write(value) => drop(self.data.insert(key, value)),
                    DataAction::Swap { new, .. } => {
                        self.data.insert(key, new);
                        return true.into();
                    }
                    DataAction::Remove => drop(self.data.remove(&key)),
                }
            }
            Service::Session { action: SessionAction::Prompt(text, _), .. } => {
                self.prompts.push(text);
            }
            Service::Sql { sql: Sql::Query(sql, parameters), .. } => {
                self.statements.push((sql, parameters));
                return self.rows.pop_front().unwrap_or(Value::Array(Vec::new()));
            }
            Service::Sql { sql: Sql::Execute(sql, parameters), .. } => {
                self.statements.push((sql, parameters));
            }
            Service::KeepEngine | Service::Sql { .. } => {}
            _ => return self.answers.pop_front().unwrap_or_default(),
        }
        Value::Null
    }
}
