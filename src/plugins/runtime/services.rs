//! What altatui does when a plugin asks: one arm for each [`Service`].

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::wire::{Service, ToPlugin};
use serde_json::Value;
use tokio::{sync::mpsc, task::AbortHandle, time::Instant};

use super::Owner;
use crate::{
    plugins::env::Env,
    protocol::{Answer, Form, Item, Tone},
};

/// More requests than this within the window are a flood.
const MAX_REQUESTS: u32 = 100;
const WINDOW: Duration = Duration::from_secs(5);
const MAX_DIALOGS: usize = 16;
const MAX_NOTICE: usize = 16 << 10;

/// Serves the requests of one process.
pub struct Services {
    env: Rc<Env>,
    owner: Rc<dyn Owner>,
    replies: mpsc::Sender<ToPlugin>,
    dialogs: RefCell<HashMap<u64, AbortHandle>>,
    last_dialog: Cell<Option<Instant>>,
    window: Cell<(Instant, u32)>,
}

impl Services {
    pub fn new(env: Rc<Env>, owner: Rc<dyn Owner>, replies: mpsc::Sender<ToPlugin>) -> Rc<Self> {
        let (dialogs, window) = (RefCell::default(), Cell::new((Instant::now(), 0)));
        Rc::new(Self { env, owner, replies, dialogs, last_dialog: Cell::new(None), window })
    }

    /// Fails if the plugin asks for too much.
    pub fn serve(
        self: &Rc<Self>,
        plugin: &str,
        id: Option<u64>,
        service: Service,
    ) -> Result<(), String> {
        self.admit()?;
        match service {
            Service::Notify(text) => {
                let text = &text[..text.floor_char_boundary(MAX_NOTICE)];
                self.env.host.notice(Tone::Info, format!("{plugin}: {text}"));
            }
            Service::Report(problem) => self.owner.report(&problem),
            Service::Reload => self.owner.clone().wants_reload(),
            Service::Confirm(title) => {
                let options = vec!["Yes".into(), "No".into()];
                let form = Form::Decision { detail: String::new(), options };
                self.ask(plugin, id, title, form, |index| (index == 0).into());
            }
            Service::Input { title, initial } => {
                let form = Form::Input { initial, hint: String::new(), secret: false };
                self.ask(plugin, id, title, form, |_| Value::Null);
            }
            Service::Select { items, .. } if items.is_empty() => self.reply(id, Value::Null),
            Service::Select { title, items } => {
                let items = items.into_iter().map(|label| Item { label, detail: String::new() });
                self.ask(
                    plugin,
                    id,
                    title,
                    Form::Select { items: items.collect(), selected: 0 },
                    Value::from,
                );
            }
        }
        Ok(())
    }

    /// When the plugin last waited for the user, which may be now.
    pub fn last_dialog(&self) -> Option<Instant> {
        if self.dialogs.borrow().is_empty() { self.last_dialog.get() } else { Some(Instant::now()) }
    }

    pub fn withdraw(&self, id: u64) {
        self.close(id, Value::Null);
    }

    /// Cancels every dialog.
    pub fn withdraw_all(&self) {
        let open: Vec<u64> = self.dialogs.borrow().keys().copied().collect();
        open.into_iter().for_each(|id| self.withdraw(id));
    }

    fn admit(&self) -> Result<(), String> {
        let (since, count) = match self.window.get() {
            (since, count) if since.elapsed() < WINDOW => (since, count + 1),
            _ => (Instant::now(), 1),
        };
        self.window.set((since, count));
        let calm = count <= MAX_REQUESTS && self.dialogs.borrow().len() < MAX_DIALOGS;
        calm.then_some(()).ok_or_else(|| "flooded altatui with notices or dialogs".into())
    }

    fn ask(
        self: &Rc<Self>,
        plugin: &str,
        id: Option<u64>,
        title: String,
        form: Form,
        chosen: fn(usize) -> Value,
    ) {
        let (Some(id), this, plugin) = (id, self.clone(), plugin.to_owned()) else { return };
        let dialog = self.env.spawn(async move {
            let value = match this.env.host.ask(title, Some(plugin), form).await {
                Answer::Chosen(index) => chosen(index),
                Answer::Text(text) => text.into(),
                _ => Value::Null,
            };
            this.close(id, value);
        });
        self.dialogs.borrow_mut().insert(id, dialog.abort_handle());
    }

    fn close(&self, id: u64, value: Value) {
        let Some(dialog) = self.dialogs.borrow_mut().remove(&id) else { return };
        dialog.abort();
        // Headless, a dialog takes no time, and must not buy a hook any.
        self.last_dialog.set(Some(Instant::now()).filter(|_| !self.env.headless));
        self.reply(Some(id), value);
    }

    fn reply(&self, id: Option<u64>, value: Value) {
        if let Some(id) = id {
            let _ = self.replies.try_send(ToPlugin::Reply(id, Ok(value)));
        }
    }
}
