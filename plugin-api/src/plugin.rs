//! Describing a plugin: what it adds to altatui, and the handler of each.
//!
//! Each subject, such as tools or settings, adds its own methods to [`Plugin`] in its own file.

use std::{cell::RefCell, rc::Rc};

use serde_json::Value;

use crate::{
    Context, Result,
    member::{Handler, Member, Origin},
    process,
    wire::{Contribution, Payload},
};

/// A plugin with state `S`. Chain what it adds, then call [`run`](Self::run).
#[must_use = "a plugin does nothing until `.run()`"]
pub struct Plugin<S = ()> {
    pub(crate) cx: Context<S>,
}

impl Plugin {
    /// A plugin without state. `description` is a sentence for `/plugins`.
    pub fn new(description: &str) -> Self {
        Self::with_state(description, ())
    }
}

impl<S: 'static> Plugin<S> {
    /// A plugin whose handlers share `state`, through [`Context::read`] and [`Context::update`].
    /// A reload starts it afresh.
    pub fn with_state(description: &str, state: S) -> Self {
        let (member, state) = (Member::new(description), RefCell::new(state).into());
        Self { cx: Context { member, state, origin: Origin::default() } }
    }

    /// Gives it a name for people, which `/plugins` and `/settings` show.
    pub fn display_name(self, name: &str) -> Self {
        self.cx.member.about.borrow_mut().display_name = Some(name.into());
        self
    }

    /// Serves altatui until it stops the plugin. This is the last thing that `main` does.
    pub fn run(self) {
        process::run(vec![self.into()]);
    }

    /// Names this plugin as one of several in a file, for [`run_all`]. Its id is `folder.name`.
    pub fn named(self, name: &str) -> NamedPlugin {
        self.cx.member.about.borrow_mut().name = Some(name.into());
        self.into()
    }

    /// Adds a contribution that has no handler.
    pub(crate) fn declare(self, contribution: Contribution) -> Self {
        self.cx.member.add(contribution, Handler::None);
        self
    }

    /// Adds a contribution that altatui calls. `read` and `write` convert from and to the wire.
    pub(crate) fn handle<I: 'static, R: 'static>(
        self,
        contribution: Contribution,
        read: fn(Payload) -> Result<I>,
        handler: impl AsyncFn(Context<S>, I) -> Result<R> + 'static,
        write: fn(R) -> Result<Value>,
    ) -> Self {
        let shared = Rc::new((self.cx.clone(), handler));
        let call = Handler::Call(Rc::new(move |origin, input| {
            let shared = shared.clone();
            Box::pin(async move {
                let (cx, handler) = &*shared;
                let input = read(input)?;
                write(handler(cx.serving(origin), input).await?)
            })
        }));
        self.cx.member.add(contribution, call);
        self
    }
}

/// A finished plugin of any state, from [`Plugin::named`].
#[must_use = "a plugin does nothing until it is given to `run_all`"]
pub struct NamedPlugin(pub(crate) Rc<Member>);

/// Leaves it with the name of its folder.
impl<S> From<Plugin<S>> for NamedPlugin {
    fn from(plugin: Plugin<S>) -> Self {
        Self(plugin.cx.member)
    }
}

/// Runs several plugins from one file: `run_all([notes().named("notes"), guard().named("guard")])`.
///
/// They share a process. Each has its own state, and its own `[plugins."folder.name"]`.
pub fn run_all(plugins: impl IntoIterator<Item = NamedPlugin>) {
    process::run(plugins.into_iter().collect());
}
