//! Describing a plugin: what it adds to altatui, and the handler of each.

use std::{cell::RefCell, rc::Rc, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Amend, Context, OnFailure, PluginWidget, Region, Result, ToolCall, ToolOutput, ToolResult,
    Verdict,
    member::{Handler, Member},
    process, tool, widget,
    wire::{Contribution, Hook, View},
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
        Self { cx: Context { member: Member::new(description), state: RefCell::new(state).into() } }
    }

    /// Adds the command `/name`. An error is shown to the user.
    pub fn command(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>) -> Result + 'static,
    ) -> Self {
        self.command_with_args(name, description, async move |cx, _| handler(cx).await)
    }

    /// Adds the command `/name`, whose handler gets the text typed after it.
    pub fn command_with_args(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, String) -> Result + 'static,
    ) -> Self {
        let command = Contribution::Command { name: name.into(), description: description.into() };
        self.handle(command, handler, |()| ())
    }

    /// Adds a tool for the model.
    ///
    /// `A` is a struct that derives `Deserialize` and `JsonSchema`; the model reads the doc comments
    /// of its fields. A tool without arguments takes `struct Nothing {}`. An error goes to the
    /// model. When the user interrupts, the handler's future is dropped.
    pub fn tool<A, R>(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Into<ToolOutput> + 'static,
    {
        let tool = tool::describe(name, description, A::json_schema, false);
        self.handle(tool, handler, R::into)
    }

    /// Like [`tool`](Self::tool), for one that changes nothing. Only these run in `plan` mode, and
    /// several of them can run at once.
    pub fn read_only_tool<A, R>(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Into<ToolOutput> + 'static,
    {
        let tool = tool::describe(name, description, A::json_schema, true);
        self.handle(tool, handler, R::into)
    }

    /// Judges every tool call before altatui checks its permissions.
    ///
    /// Plugins are asked in the order of their ids, and the first block ends the call.
    pub fn on_tool_call(
        self,
        handler: impl AsyncFn(Context<S>, ToolCall) -> Result<Verdict> + 'static,
    ) -> Self {
        self.hook(handler)
    }

    /// Sees the result of every tool call before the model does. If it fails, it is skipped.
    pub fn on_tool_result(
        self,
        handler: impl AsyncFn(Context<S>, ToolResult) -> Result<Amend> + 'static,
    ) -> Self {
        self.hook(handler)
    }

    /// Says what becomes of a call that [`on_tool_call`](Self::on_tool_call) could not judge.
    pub fn on_hook_failure(self, policy: OnFailure) -> Self {
        self.cx.member.about.borrow_mut().on_failure = policy;
        self
    }

    /// Gives each hook this long to answer, instead of 10 seconds.
    pub fn hook_timeout(self, timeout: Duration) -> Self {
        self.cx.member.about.borrow_mut().hook_timeout_ms = timeout.as_millis().try_into().ok();
        self
    }

    /// Adds an item to the status line, made from the state. Empty text hides it.
    pub fn status(self, text: impl Fn(&S) -> String + 'static) -> Self {
        self.show(Contribution::Status, move |state, _| View::Text(text(state)))
    }

    /// Draws a widget in `region`. It is made anew whenever the state or the width changes.
    pub fn widget<W: PluginWidget>(self, region: Region, make: impl Fn(&S) -> W + 'static) -> Self {
        self.show(Contribution::Widget(region), move |state, width| {
            View::Frame(widget::draw(&mut make(state), width))
        })
    }

    /// Runs before any other handler. If it fails or takes 10 seconds, the plugin does not start;
    /// hand long work and dialogs to [`Context::spawn`].
    pub fn on_start(self, handler: impl AsyncFnOnce(Context<S>) -> Result + 'static) -> Self {
        self.cx.member.on_start.borrow_mut().push(self.cx.task(handler));
        self
    }

    /// Runs when the plugin is replaced or switched off, or altatui exits. It has a second.
    pub fn on_stop(self, handler: impl AsyncFnOnce(Context<S>) -> Result + 'static) -> Self {
        self.cx.member.on_stop.borrow_mut().push(self.cx.task(handler));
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

    fn hook<H: Hook + 'static>(
        self,
        handler: impl AsyncFn(Context<S>, H) -> Result<H::Answer> + 'static,
    ) -> Self {
        self.handle(Contribution::Hook(H::NAME.into()), handler, |answer| answer)
    }

    fn handle<I: DeserializeOwned + 'static, R: 'static, O: Serialize + 'static>(
        self,
        contribution: Contribution,
        handler: impl AsyncFn(Context<S>, I) -> Result<R> + 'static,
        convert: fn(R) -> O,
    ) -> Self {
        let shared = Rc::new((self.cx.clone(), handler));
        let call = Handler::Call(Rc::new(move |input| {
            let shared = shared.clone();
            Box::pin(async move {
                let (cx, handler) = &*shared;
                let output = handler(cx.clone(), I::deserialize(input).map_err(misfit)?).await?;
                Ok(serde_json::to_value(convert(output))?)
            })
        }));
        self.cx.member.add(contribution, call);
        self
    }

    fn show(self, contribution: Contribution, view: impl Fn(&S, u16) -> View + 'static) -> Self {
        let state = self.cx.state.clone();
        let draw = Handler::Draw(Rc::new(move |width| view(&state.borrow(), width)));
        self.cx.member.add(contribution, draw);
        self
    }
}

fn misfit(error: serde_json::Error) -> crate::Error {
    format!("invalid arguments: {error}").into()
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
