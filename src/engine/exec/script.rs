//! A script in QuickJS, on a thread of its own. It has the language, `tools` and `console`, and nothing else.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::mpsc,
    time::{Duration, Instant},
};

use rquickjs::{
    CatchResultExt, CaughtError, Coerced, Context, Ctx, Exception, Function, Object, Promise,
    Runtime, Value,
    context::EvalOptions,
    function::{Opt, Rest},
};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::tools::Excerpt;

/// Time spent waiting for tools does not count.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MEMORY_LIMIT: usize = 64 << 20;
const MAX_CALLS: u32 = 1000;

pub(super) struct Script {
    /// The body of an async function.
    pub code: String,
    pub tools: Vec<String>,
    pub output_limit: usize,
    pub cancel: CancellationToken,
    pub calls: UnboundedSender<InnerCall>,
    /// By the number of the call. An error is thrown in the script.
    pub results: mpsc::Receiver<(u32, Result<String, String>)>,
}

pub(super) struct InnerCall {
    pub number: u32,
    pub tool: String,
    /// JSON.
    pub arguments: String,
}

/// How to resolve and how to reject the promise of each call that is under way.
type Promised<'js> = Rc<RefCell<HashMap<u32, (Function<'js>, Function<'js>)>>>;

impl Script {
    /// What it printed and returned, and whether it failed. The reason for that is the end of the text.
    pub fn run(self) -> anyhow::Result<(String, bool)> {
        let (runtime, deadline) =
            (Runtime::new()?, Rc::new(Cell::new(Instant::now() + TIME_LIMIT)));
        runtime.set_memory_limit(MEMORY_LIMIT);
        let (cancel, until) = (self.cancel.clone(), deadline.clone());
        let is_over = move || cancel.is_cancelled() || Instant::now() > until.get();
        runtime.set_interrupt_handler(Some(Box::new(is_over.clone())));
        let printed = Rc::new(RefCell::new(Excerpt::new(self.output_limit)));
        let result = Context::full(&runtime)?.with(|ctx| {
            let promised = Promised::default();
            let result = self
                .install(&ctx, &promised, printed.clone())
                .and_then(|()| self.evaluate(&ctx, &promised, &deadline, &is_over))
                .catch(&ctx)
                .map_err(|error| describe(&ctx, error));
            // The collector cannot see into this, and must find nothing alive at its end.
            promised.take();
            result
        });
        let ending = match &result {
            Ok(returned) => returned,
            Err(_) if self.cancel.is_cancelled() => "The user stopped it.",
            Err(_) if is_over() => "It computed for over 10 s, and was stopped.",
            Err(error) => error,
        };
        printed.borrow_mut().push(ending.as_bytes());
        Ok((printed.borrow().text(), result.is_err()))
    }

    fn install<'js>(
        &self,
        ctx: &Ctx<'js>,
        promised: &Promised<'js>,
        printed: Rc<RefCell<Excerpt>>,
    ) -> rquickjs::Result<()> {
        let (tools, console, count) =
            (Object::new(ctx.clone())?, Object::new(ctx.clone())?, Rc::new(Cell::new(0)));
        for name in &self.tools {
            let (tool, calls, promised, count) =
                (name.clone(), self.calls.clone(), promised.clone(), count.clone());
            let call = move |ctx: Ctx<'js>, Opt(given): Opt<Value<'js>>| {
                let number = count.replace(count.get() + 1);
                if number >= MAX_CALLS {
                    return Err(Exception::throw_range(&ctx, "a script makes at most 1000 calls"));
                }
                let arguments = given.map_or(Ok("{}".into()), |given| as_json(&ctx, given))?;
                let (promise, resolve, reject) = ctx.promise()?;
                promised.borrow_mut().insert(number, (resolve, reject));
                let _ = calls.send(InnerCall { number, tool: tool.clone(), arguments });
                Ok(promise)
            };
            tools.set(name, Function::new(ctx.clone(), call)?)?;
        }
        let log =
            Function::new(ctx.clone(), move |ctx: Ctx<'js>, Rest(values): Rest<Value<'js>>| {
                let texts: rquickjs::Result<Vec<_>> =
                    values.into_iter().map(|it| as_text(&ctx, it)).collect();
                texts.map(|texts| printed.borrow_mut().push((texts.join(" ") + "\n").as_bytes()))
            })?;
        ["log", "info", "warn", "error"]
            .into_iter()
            .try_for_each(|name| console.set(name, log.clone()))?;
        ctx.globals().set("tools", tools)?;
        ctx.globals().set("console", console)
    }

    fn evaluate<'js>(
        &self,
        ctx: &Ctx<'js>,
        promised: &Promised<'js>,
        deadline: &Cell<Instant>,
        is_over: &impl Fn() -> bool,
    ) -> rquickjs::Result<String> {
        let mut options = EvalOptions::default();
        (options.strict, options.filename) = (false, Some("script".into()));
        let ending: Promise =
            ctx.eval_with_options(format!("(async () => {{{}\n}})()", self.code), options)?;
        loop {
            let drained = ctx.drain_jobs();
            // A call that was not awaited is carried through, so that an edit is never cut short.
            let is_waiting = !promised.borrow().is_empty();
            match ending.result() {
                Some(Err(error)) => return Err(error),
                Some(Ok(value)) if !is_waiting => return as_returned(ctx, value),
                _ if is_over() || drained.is_err() || !is_waiting => {
                    return Err(Exception::throw_message(
                        ctx,
                        "it waits for something that cannot come",
                    ));
                }
                _ => {}
            }
            let waiting_since = Instant::now();
            let (number, result) = self.results.recv().map_err(|_| rquickjs::Error::WouldBlock)?;
            deadline.set(deadline.get() + waiting_since.elapsed());
            let Some((resolve, reject)) = promised.borrow_mut().remove(&number) else { continue };
            match result {
                Ok(text) => resolve.call::<_, ()>((text,))?,
                Err(text) => {
                    reject.call::<_, ()>((Exception::from_message(ctx.clone(), &text)?,))?
                }
            }
        }
    }
}

fn as_returned<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<String> {
    if value.is_undefined() { Ok(String::new()) } else { as_text(ctx, value) }
}

fn as_text<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<String> {
    if value.is_object() && !value.is_error() && !value.is_function() {
        return as_json(ctx, value);
    }
    Ok(value.get::<Coerced<String>>()?.0)
}

fn as_json<'js>(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<String> {
    ctx.json_stringify(value)?.map_or(Ok("{}".into()), |json| json.to_string())
}

fn describe<'js>(ctx: &Ctx<'js>, error: CaughtError<'js>) -> String {
    const NO_MEMORY: &str = "It ran out of memory: a script has 64 MB.";
    let (thrown, stack) = match error {
        // QuickJS throws `null` when there is no room left for an error.
        CaughtError::Value(value) if value.is_null() => return NO_MEMORY.into(),
        CaughtError::Value(value) => (as_text(ctx, value), None),
        CaughtError::Exception(error) => (as_text(ctx, error.clone().into_value()), error.stack()),
        CaughtError::Error(error) => (Ok(error.to_string()), None),
    };
    match thrown.catch(ctx) {
        Ok(text) if !text.ends_with("out of memory") => {
            format!("Uncaught {text}\n{}", stack.unwrap_or_default()).trim_end().into()
        }
        _ => NO_MEMORY.into(),
    }
}
