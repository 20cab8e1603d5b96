//! `/jobs`.

use std::rc::Rc;

use crate::{engine::Engine, protocol::Tone};

pub(super) async fn review(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let (env, running) = (&engine.env, engine.agent().jobs.running());
    if running.is_empty() {
        env.outbox.notice(Tone::Info, "No job is running in this session.");
        return Ok(());
    }
    let choices = running.into_iter().map(|job| {
        let minutes = job.started.elapsed().as_secs() / 60;
        let (label, detail) =
            (job.command.clone(), format!("job {}, for {minutes} min", job.number));
        (job, label, detail)
    });
    if let Some(job) = env.questions.select("Stop which job?", choices.collect(), 0).await {
        job.cancel();
    }
    Ok(())
}
