//! The surfaces that one process has open: their sizes and keys go down, and their frames come up.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::pending,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::{
    frame::{Input, Patch},
    wire::ToPlugin,
};
use tokio::{sync::watch, task::spawn_local, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{Trial, line::Line, services::Asker};
use crate::{
    plugins::env::Env,
    protocol::{self, Card, Form, Frame, KeyPress, Place, PluginCard, SurfaceId, Viewport},
};

/// How long the timeline waits for a frame. The plain form stands in for one that takes longer.
pub const FRAME_WAIT: Duration = Duration::from_millis(500);
/// After this long without an answer, the user is told.
const STALL: Duration = Duration::from_secs(2);

pub struct Surfaces {
    env: Rc<Env>,
    line: Rc<Line>,
    /// By the request that opened each.
    open: RefCell<BTreeMap<u64, Rc<Surface>>>,
    /// While there is one, it gets what its command would show the user.
    pub trial: RefCell<Option<Rc<Trial>>>,
}

struct Surface {
    request: u64,
    seen: RefCell<protocol::Surface>,
    viewport: Cell<Option<Viewport>>,
    /// How many inputs wait for their patch.
    unanswered: watch::Sender<usize>,
    closed: CancellationToken,
    trial: Option<Rc<Trial>>,
    /// That of the call which opened it.
    session: Option<String>,
}

/// Takes a surface off the screen, however its request ends.
struct Listed(Rc<Surfaces>, Rc<Surface>);

impl Drop for Listed {
    fn drop(&mut self) {
        let Self(surfaces, surface) = self;
        surfaces.open.borrow_mut().remove(&surface.request);
        surface.trial.iter().for_each(|trial| trial.saw(&surface.seen.borrow()));
        surfaces.env.hurry.notify_waiters();
        surfaces.env.redrawn.notify_one();
    }
}

impl Surfaces {
    pub fn new(env: Rc<Env>, line: Rc<Line>) -> Rc<Self> {
        Rc::new(Self { env, line, open: RefCell::default(), trial: RefCell::default() })
    }

    /// The future ends when the host closes the surface, and dropping it does that too.
    pub(super) fn open(
        self: &Rc<Self>,
        request: u64,
        Asker { plugin, call, .. }: Asker,
        place: Place,
    ) -> impl Future<Output = ()> + use<> {
        let replaced = self.live_card(&plugin, &place).inspect(|card| card.closed.cancel());
        let frame = replaced.and_then(|card| card.seen.borrow().frame.clone());
        let frame = frame.map(|old| Rc::new(Frame { rows: old.rows.clone(), ..Frame::default() }));
        let id = SurfaceId(self.env.surfaces.replace(self.env.surfaces.get() + 1));
        let surface = Rc::new(Surface {
            request,
            trial: self.trial_of(call),
            session: call.and_then(|call| self.line.session_of(call)),
            seen: RefCell::new(protocol::Surface { id, plugin, place, frame, is_stalled: false }),
            viewport: Cell::new(None),
            unanswered: watch::Sender::new(0),
            closed: CancellationToken::new(),
        });
        self.open.borrow_mut().insert(request, surface.clone());
        self.fit(&surface);
        self.env.redrawn.notify_one();
        if let (Place::Card(session, card), None) = (surface.place(), &surface.trial) {
            // On its own, so that the card is kept even if its plugin ends first.
            spawn_local(keep_card(self.env.clone(), surface.clone(), session, card));
        }
        let listed = Listed(self.clone(), surface);
        async move {
            let Listed(surfaces, surface) = &listed;
            tokio::select! {
                () = surface.closed.cancelled() => {}
                () = surfaces.attend(surface) => {}
                () = surface.watch_for_stalls(surfaces) => {}
            }
        }
    }

    /// The trial that this call belongs to, if any.
    pub(super) fn trial_of(&self, call: Option<u64>) -> Option<Rc<Trial>> {
        self.trial.borrow().clone().filter(|trial| call.is_some() && trial.call.get() == call)
    }

    /// Whether a surface in this place would only replace a live card.
    pub fn replaces(&self, plugin: &str, place: &Place) -> bool {
        self.live_card(plugin, place).is_some()
    }

    pub fn patch(&self, request: u64, patch: Patch) {
        let Some(surface) = self.open.borrow().get(&request).cloned() else { return };
        let Some(viewport) = surface.viewport.get() else { return };
        let (answers, mut seen) = (patch.answers, surface.seen.borrow_mut());
        Rc::make_mut(seen.frame.get_or_insert_default()).apply(patch, viewport.rows);
        self.env.redrawn.notify_one();
        if answers {
            self.env.hurry.notify_waiters();
            surface.unanswered.send_modify(|count| *count = count.saturating_sub(1));
        }
    }

    /// Those that the user is to see.
    pub fn shown(&self) -> Vec<protocol::Surface> {
        let open = self.open.borrow();
        let shown = open.values().filter(|it| it.trial.is_none() && !it.closed.is_cancelled());
        shown.map(|it| it.seen.borrow().clone()).collect()
    }

    /// Tells each its room, if that has changed.
    pub fn refit(&self) {
        self.open.borrow().values().for_each(|surface| self.fit(surface));
    }

    /// Gives a surface a key, or with none closes it.
    pub fn steer(&self, id: SurfaceId, key: Option<&KeyPress>) {
        for surface in self.open.borrow().values().filter(|it| it.seen.borrow().id == id) {
            match key {
                Some(key) => self.send(surface, Input::Key(key.clone())),
                None => surface.closed.cancel(),
            }
        }
    }

    /// Has each drawn as its plugin's state is now, and waits for that.
    pub async fn redraw(&self) {
        let open: Vec<_> = self.open.borrow().values().cloned().collect();
        for surface in open {
            surface.viewport.take();
            self.fit(&surface);
            let _ = timeout(STALL, surface.answered()).await;
        }
    }

    /// Ends when there is no more reason to show it.
    async fn attend(&self, surface: &Surface) {
        if let Some(trial) = &surface.trial {
            let takes_keys = matches!(surface.place(), Place::Dialog(_) | Place::View { .. });
            for key in if takes_keys { trial.take_keys() } else { Vec::new() } {
                self.send(surface, Input::Key(key));
            }
            return timeout(2 * STALL, surface.answered()).await.unwrap_or_default();
        }
        let is_unseen = self.env.is_headless() && surface.viewport.get().is_none();
        let protocol::Surface { id, plugin, place, .. } = surface.seen.borrow().clone();
        match place {
            Place::Dialog(_) | Place::View { .. } | Place::Output if is_unseen => {}
            // A command line has no queue of questions, and shows it as it does a view.
            Place::Dialog(title) if !self.env.is_headless() => {
                self.env
                    .host
                    .ask(surface.session.clone(), title, Some(plugin), Form::Widget(id))
                    .await;
            }
            _ => pending().await,
        }
    }

    fn fit(&self, surface: &Surface) {
        let trial = surface.trial.clone().or_else(|| self.trial.borrow().clone());
        let size = trial.map(|trial| trial.size).or(self.env.size.get());
        let Some(size) = size else { return };
        let viewport = protocol::viewport(&surface.place(), size, self.env.host.theme());
        if surface.viewport.replace(Some(viewport)) != Some(viewport) {
            self.send(surface, Input::Resize(viewport));
        }
    }

    fn send(&self, surface: &Surface, input: Input) {
        if self.line.send(ToPlugin::Surface(surface.request, input)) {
            surface.unanswered.send_modify(|count| *count += 1);
        }
    }

    fn live_card(&self, plugin: &str, place: &Place) -> Option<Rc<Surface>> {
        let Place::Card(session, card) = place else { return None };
        let is_same = |surface: &&Rc<Surface>| {
            let seen = surface.seen.borrow();
            matches!(&seen.place, Place::Card(its, old) if its == session && old.id == card.id)
                && seen.plugin == plugin
                && !surface.closed.is_cancelled()
        };
        self.open.borrow().values().find(is_same).cloned()
    }
}

impl Surface {
    fn place(&self) -> Place {
        self.seen.borrow().place.clone()
    }

    async fn answered(&self) {
        let _ = self.unanswered.subscribe().wait_for(|count| *count == 0).await;
    }

    async fn watch_for_stalls(&self, surfaces: &Surfaces) {
        let mark = |is_stalled| {
            self.seen.borrow_mut().is_stalled = is_stalled;
            surfaces.env.redrawn.notify_one();
        };
        while self.unanswered.subscribe().wait_for(|count| *count > 0).await.is_ok() {
            if timeout(STALL, self.answered()).await.is_err() {
                mark(true);
                surfaces.line.check_pulse();
                self.answered().await;
                mark(false);
            }
        }
    }
}

/// Stores a card once it is final, unless another has replaced it by then.
async fn keep_card(env: Rc<Env>, surface: Rc<Surface>, session: Option<String>, card: Card) {
    let is_final = async {
        env.host.step_ended(session.clone()).await;
        timeout(FRAME_WAIT, surface.answered()).await.is_ok()
    };
    if let Some(is_drawn) = surface.closed.run_until_cancelled(is_final).await {
        let protocol::Surface { plugin, frame, .. } = surface.seen.borrow().clone();
        let frame = frame.filter(|frame| is_drawn && !frame.is_empty()).map(Rc::unwrap_or_clone);
        env.host.keep_card(session, PluginCard { plugin, card, frame });
        surface.closed.cancel();
    }
}
