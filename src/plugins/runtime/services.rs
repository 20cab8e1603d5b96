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
    sync::{Mutex, mpsc},
    task::{AbortHandle, spawn_blocking, spawn_local},
    time::Instant,
};

use super::{Owner, data, database::Connection, surfaces::Surfaces};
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

/// Serves the requests of one process.
pub struct Services {
    env: Rc<Env>,
    owner: Rc<dyn Owner>,
    pub surfaces: Rc<Surfaces>,
    replies: mpsc::Sender<ToPlugin>,
    open: RefCell<HashMap<u64, Open>>,
    last_dialog: Cell<Option<Instant>>,
    window: Cell<(Instant, u32)>,
    /// Saved values are read and written in the order of the requests.
    data_turn: Rc<Mutex<()>>,
    connections: RefCell<HashMap<(String, u64), Connection>>,
}

/// A request that has not been answered yet.
struct Open {
    work: AbortHandle,
    is_dialog: bool,
}

impl Services {
    pub fn new(env: Rc<Env>, owner: Rc<dyn Owner>, replies: mpsc::Sender<ToPlugin>) -> Rc<Self> {
        Rc::new(Self {
            surfaces: Surfaces::new(env.clone(), replies.clone()),
            env,
            owner,
            replies,
            open: RefCell::default(),
            last_dialog: Cell::new(None),
            window: Cell::new((Instant::now(), 0)),
            data_turn: Rc::default(),
            connections: RefCell::default(),
        })
    }

    /// Fails if the plugin asks for too much.
    pub fn serve(
        self: &Rc<Self>,
        plugin: &str,
        id: Option<u64>,
        service: Service,
    ) -> Result<(), String> {
        self.admit(plugin, &service)?;
        let (env, plugin) = (self.env.clone(), plugin.to_owned());
        let trial = self.surfaces.trial.borrow().clone();
        match service {
            Service::Notify(text) if let Some(trial) = &trial => trial.note("notice", text),
            Service::Notify(text) => env.host.notice(Tone::Info, signed(&plugin, &text)),
            Service::ShowVerbatim(text) => env.host.show_verbatim(signed(&plugin, &text)),
            Service::Report(problem) => self.owner.report(&problem),
            Service::Log(line) => self.owner.log(&line),
            Service::Reload => self.owner.clone().wants_reload(),
            Service::Confirm(title) => {
                let options = vec!["Yes".into(), "No".into()];
                let form = Form::Decision { detail: String::new(), options };
                self.ask(plugin, id, title, form, |index| (index == 0).into());
            }
            Service::Input { title, initial, secret } => {
                let form = Form::Input { initial, hint: String::new(), secret };
                self.ask(plugin, id, title, form, |_| Value::Null);
            }
            Service::Select { items, .. } if items.is_empty() => {
                self.answer(id, ready(Ok(Value::Null)));
            }
            Service::Select { title, items } => {
                let items = items.into_iter().map(|label| Item { label, detail: String::new() });
                let form = Form::Select { items: items.collect(), selected: 0 };
                self.ask(plugin, id, title, form, Value::from);
            }
            Service::EditText { title, initial } => {
                self.ask(plugin, id, title, Form::Text { initial }, |_| Value::Null);
            }
            Service::Surface(place) => {
                let is_dialog = matches!(place, Place::Dialog(_) | Place::View { .. });
                let shown =
                    self.surfaces.open(id.ok_or("opened a surface with no id")?, plugin, place);
                self.begin(id, is_dialog, shown.map(|()| Ok(Value::Null)));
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

    /// When the plugin last waited for the user, which may be now.
    pub fn last_dialog(&self) -> Option<Instant> {
        if self.dialogs().is_empty() { self.last_dialog.get() } else { Some(Instant::now()) }
    }

    pub fn withdraw(&self, id: u64) {
        self.close(id, Ok(Value::Null));
    }

    pub fn cancel_dialogs(&self) {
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

    fn admit(&self, plugin: &str, service: &Service) -> Result<(), String> {
        use alta_plugin_api::wire::SessionAction::{Draft, Entries, Info, List};
        if self.open.borrow().len() >= MAX_OPEN {
            return Err(format!("had over {MAX_OPEN} requests open at once"));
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
            return Ok(());
        }
        let (since, count) = match self.window.get() {
            (since, count) if since.elapsed() < WINDOW => (since, count + 1),
            _ => (Instant::now(), 1),
        };
        self.window.set((since, count));
        let calm = count <= MAX_DEMANDS && self.dialogs().len() < MAX_DIALOGS;
        calm.then_some(()).ok_or_else(|| "flooded altatui with notices, prompts or dialogs".into())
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
                new.insert(Connection::open(folder)?)
            }
        };
        Ok(connection.run(sql))
    }

    fn ask(
        self: &Rc<Self>,
        plugin: String,
        id: Option<u64>,
        title: String,
        form: Form,
        chosen: fn(usize) -> Value,
    ) {
        let (env, trial) = (self.env.clone(), self.surfaces.trial.borrow().clone());
        self.begin(id, true, async move {
            let answer = match trial {
                Some(trial) => trial.answer(&title, form),
                None => env.host.ask(title, Some(plugin), form).await,
            };
            Ok(match answer {
                Answer::Chosen(index) => chosen(index),
                Answer::Text(text) => text.into(),
                _ => Value::Null,
            })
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
        // Headless, a dialog takes no time, and must not buy a hook any.
        if open.is_dialog && !self.env.headless {
            self.last_dialog.set(Some(Instant::now()));
        }
        let _ = self.replies.try_send(ToPlugin::Reply(id, reply));
    }
}

/// A plugin's words for the timeline.
pub fn signed(plugin: &str, text: &str) -> String {
    format!("{plugin}: {}", &text[..text.floor_char_boundary(MAX_NOTICE)])
}
