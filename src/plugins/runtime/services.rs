//! What altatui does when a plugin asks: one arm for each [`Service`].

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, hash_map::Entry},
    future::{pending, ready},
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::wire::{Reply, Service, Sql, ToPlugin};
use anyhow::ensure;
use futures_util::FutureExt;
use serde_json::Value;
use tokio::{
    sync::Mutex,
    task::{AbortHandle, spawn_blocking, spawn_local},
    time::Instant,
};

use super::{Owner, data, database::Connection, line::Line, surfaces::Surfaces};
use crate::{
    plugins::{SessionRequest, env::Env},
    protocol::{Answer, Form, Item, Place, Tone},
};

/// More demands on the user than this within the window are a flood.
const MAX_DEMANDS: u32 = 100;
const WINDOW: Duration = Duration::from_secs(5);
const MAX_DIALOGS: usize = 16;
const MAX_OPEN: usize = 256;
const MAX_CONNECTIONS: usize = 16;
const MAX_NOTICE: usize = 16 << 10;

/// Where a request comes from.
#[derive(Clone)]
pub(super) struct Asker {
    pub plugin: String,
    /// None if no reply is wanted.
    pub id: Option<u64>,
    /// The call whose handler asks, if one does.
    pub call: Option<u64>,
}

/// Serves the requests of one process.
pub struct Services {
    env: Rc<Env>,
    owner: Rc<dyn Owner>,
    pub surfaces: Rc<Surfaces>,
    line: Rc<Line>,
    open: RefCell<HashMap<u64, Open>>,
    /// A version that has been replaced is no longer drawn.
    is_retired: Cell<bool>,
    demands: Rate,
    cards: Rate,
    /// Saved values are read and written in the order of the requests.
    data_turn: Rc<Mutex<()>>,
    connections: RefCell<HashMap<(String, u64), Connection>>,
}

/// When the current window began, and how many demands it has had.
#[derive(Default)]
struct Rate(Cell<Option<(Instant, u32)>>);

impl Rate {
    fn admit(&self) -> bool {
        let current = self.0.get().filter(|(since, _)| since.elapsed() < WINDOW);
        let (since, count) = current.unwrap_or((Instant::now(), 0));
        self.0.set(Some((since, count + 1)));
        count < MAX_DEMANDS
    }
}

/// A request that has not been answered yet.
struct Open {
    work: AbortHandle,
    is_dialog: bool,
}

impl Services {
    pub fn new(env: Rc<Env>, owner: Rc<dyn Owner>, line: Rc<Line>) -> Rc<Self> {
        Rc::new(Self {
            surfaces: Surfaces::new(env.clone(), line.clone()),
            env,
            owner,
            line,
            open: RefCell::default(),
            is_retired: Cell::new(false),
            demands: Rate::default(),
            cards: Rate::default(),
            data_turn: Rc::default(),
            connections: RefCell::default(),
        })
    }

    /// Fails if the plugin asks for too much.
    pub(super) fn serve(self: &Rc<Self>, asker: Asker, service: Service) -> Result<(), String> {
        let (env, Asker { plugin, id, call }) = (self.env.clone(), asker.clone());
        if let Some(refusal) = self.refusal(&plugin, id, &service)? {
            self.owner.note(refusal);
            id.map(|id| self.line.send(ToPlugin::Reply(id, Err(refusal.into()))));
            return Ok(());
        }
        let trial = self.surfaces.trial_of(call);
        match service {
            Service::Notify(text) if let Some(trial) = &trial => trial.note("notice", text),
            Service::Notify(text) => env.host.notice(Tone::Info, signed(&plugin, &text)),
            Service::Warn(text) if let Some(trial) = &trial => trial.note("warning", text),
            Service::Warn(text) => env.host.notice(Tone::Warning, signed(&plugin, &text)),
            Service::ShowVerbatim(text) => env.host.show_verbatim(signed(&plugin, &text)),
            Service::Report(problem) => self.owner.report(&problem),
            Service::Log(line) => self.owner.log(&line),
            Service::Reload => self.owner.clone().wants_reload(),
            Service::Confirm(title) => {
                let options = vec!["Yes".into(), "No".into()];
                let form = Form::Decision { detail: String::new(), options };
                self.ask(asker, title, form, |index| (index == 0).into());
            }
            Service::Input { title, initial, secret } => {
                let form = Form::Input { initial, hint: String::new(), secret };
                self.ask(asker, title, form, |_| Value::Null);
            }
            Service::Select { items, .. } if items.is_empty() => {
                self.answer(id, ready(Ok(Value::Null)));
            }
            Service::Select { title, items } => {
                let items = items.into_iter().map(|label| Item { label, detail: String::new() });
                let form = Form::Select { items: items.collect(), selected: 0 };
                self.ask(asker, title, form, Value::from);
            }
            Service::EditText { title, initial } => {
                self.ask(asker, title, Form::Text { initial }, |_| Value::Null);
            }
            Service::Surface(Place::Dialog(_) | Place::View { .. }) if self.is_retired.get() => {
                self.answer(id, ready(Ok(Value::Null)));
            }
            Service::Surface(place) => {
                let is_dialog = matches!(place, Place::Dialog(_) | Place::View { .. });
                let request = id.ok_or("opened a surface with no id")?;
                let shown = self.surfaces.open(request, asker.clone(), place).map(|()| Value::Null);
                if is_dialog {
                    self.await_user(&asker, shown)
                } else {
                    self.answer(id, shown.map(Ok))
                }
            }
            Service::Print(line) => env.host.print(line),
            Service::Stdin => self.answer(id, async move { Ok(env.host.stdin().await?.into()) }),
            Service::KeepEngine => {
                let hold = env.holds.subscribe();
                self.answer(id, async move {
                    let _hold = hold;
                    pending().await
                });
            }
            Service::TrustedFile(path) => {
                let text = env.host.trusted_file(&env.paths.project.join(path));
                self.answer(id, ready(text.map(Value::from)));
            }
            Service::Session { id: session, as_user, action } => {
                let request = SessionRequest { plugin, session, as_user, action };
                self.answer(id, async move { env.host.in_session(request).await });
            }
            Service::Data { scope, name, action } => {
                let (turn, paths) = (self.data_turn.clone(), env.paths.clone());
                self.answer(id, async move {
                    let _turn = turn.lock().await;
                    spawn_blocking(move || data::perform(&paths, &plugin, scope, &name, action))
                        .await?
                });
            }
            Service::Sql { connection, sql: Sql::Close } => {
                self.connections.borrow_mut().remove(&(plugin, connection));
            }
            Service::Sql { connection, sql } => {
                let running = self.run_sql(plugin, connection, sql);
                self.answer(id, async { running?.await });
            }
        }
        Ok(())
    }

    pub fn withdraw(&self, id: u64) {
        self.close(id, Ok(Value::Null));
    }

    pub fn retire(&self) {
        self.is_retired.set(true);
        self.dialogs().into_iter().for_each(|id| self.withdraw(id));
    }

    /// Lets go of all that it holds for a plugin that has ended.
    pub fn end(&self) {
        self.open.take().values().for_each(|open| open.work.abort());
        self.connections.take();
    }

    fn dialogs(&self) -> Vec<u64> {
        self.open.borrow().iter().filter(|(_, open)| open.is_dialog).map(|(id, _)| *id).collect()
    }

    /// Why this one request is not served, if it is not. Fails if the plugin floods the user.
    fn refusal(
        &self,
        plugin: &str,
        id: Option<u64>,
        service: &Service,
    ) -> Result<Option<&'static str>, String> {
        use alta_plugin_api::wire::SessionAction::{Draft, Entries, Info, List};
        if id.is_some() && self.open.borrow().len() >= MAX_OPEN {
            return Ok(Some("A request was refused, since 256 were open at once."));
        }
        let is_unseen = matches!(
            service,
            Service::Log(_)
                | Service::Print(_)
                | Service::Surface(Place::Region(_) | Place::Tool(_) | Place::Output)
                | Service::KeepEngine
                | Service::TrustedFile(_)
                | Service::Data { .. }
                | Service::Sql { .. }
                | Service::Session { action: List(_) | Info | Entries(_) | Draft, .. }
        );
        if is_unseen
            || matches!(service, Service::Surface(it) if self.surfaces.replaces(plugin, it))
        {
            return Ok(None);
        }
        // A card for each call of a busy script is no fault of the plugin's.
        if matches!(service, Service::Surface(Place::Card(..))) {
            let refusal = "A card was left out, since over 100 came within 5 s.";
            return Ok((!self.cards.admit()).then_some(refusal));
        }
        let calm = self.demands.admit() && self.dialogs().len() < MAX_DIALOGS;
        calm.then_some(None)
            .ok_or_else(|| "flooded altatui with notices, prompts or dialogs".into())
    }

    fn run_sql(
        &self,
        plugin: String,
        number: u64,
        sql: Sql,
    ) -> anyhow::Result<impl Future<Output = anyhow::Result<Value>> + use<>> {
        let mut connections = self.connections.borrow_mut();
        let has_room = connections.len() < MAX_CONNECTIONS;
        let connection = match connections.entry((plugin, number)) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                ensure!(has_room, "too many transactions are open at once");
                let folder = data::user_folder(&self.env.paths, &new.key().0);
                new.insert(Connection::open(folder.join(self.owner.database_name()))?)
            }
        };
        Ok(connection.run(sql))
    }

    fn ask(self: &Rc<Self>, asker: Asker, title: String, form: Form, chosen: fn(usize) -> Value) {
        let (env, trial) = (self.env.clone(), self.surfaces.trial_of(asker.call));
        let session = asker.call.and_then(|call| self.line.session_of(call));
        let plugin = Some(asker.plugin.clone());
        self.await_user(&asker, async move {
            let answer = match trial {
                Some(trial) => trial.answer(&title, form),
                None => env.host.ask(session, title, plugin, form).await,
            };
            match answer {
                Answer::Chosen(index) => chosen(index),
                Answer::Text(text) => text.into(),
                _ => Value::Null,
            }
        });
    }

    /// The clock of the call that asks stands still meanwhile.
    fn await_user(self: &Rc<Self>, asker: &Asker, dialog: impl Future<Output = Value> + 'static) {
        // Headless, a dialog takes no time, and must not buy a hook any.
        let pause =
            asker.call.filter(|_| !self.env.is_headless()).map(|call| self.line.pause(call));
        self.begin(asker.id, true, async move {
            let _pause = pause;
            Ok(dialog.await)
        });
    }

    fn answer(
        self: &Rc<Self>,
        id: Option<u64>,
        work: impl Future<Output = anyhow::Result<Value>> + 'static,
    ) {
        self.begin(id, false, work);
    }

    /// The work goes on while the supervisor shuts down, since a plugin may save as it stops.
    fn begin(
        self: &Rc<Self>,
        id: Option<u64>,
        is_dialog: bool,
        work: impl Future<Output = anyhow::Result<Value>> + 'static,
    ) {
        let (Some(id), this) = (id, self.clone()) else { return };
        let task = spawn_local(async move {
            this.close(id, work.await.map_err(|error| format!("{error:#}")));
        });
        let same = self.open.borrow_mut().insert(id, Open { work: task.abort_handle(), is_dialog });
        same.inspect(|earlier| earlier.work.abort());
    }

    fn close(&self, id: u64, reply: Reply) {
        let Some(open) = self.open.borrow_mut().remove(&id) else { return };
        open.work.abort();
        self.line.send(ToPlugin::Reply(id, reply));
    }
}

/// A plugin's words for the timeline.
pub fn signed(plugin: &str, text: &str) -> String {
    format!("{plugin}: {}", &text[..text.floor_char_boundary(MAX_NOTICE)])
}
