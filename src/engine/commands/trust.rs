//! Asking whether to trust a project's own config and plugins.

use std::rc::Rc;

use crate::{engine::Engine, policy::trust::Trust, protocol::Tone};

pub(in crate::engine) async fn review(engine: &Rc<Engine>, _args: &str) -> anyhow::Result<()> {
    let env = &engine.env;
    let (fingerprint, trust) = env.settings.check_trust()?;
    if trust.holds() && env.settings.project_is_trusted() {
        env.outbox.notice(Tone::Info, trust.to_string());
        return Ok(());
    }
    let detail = format!(
        "{trust}\nThese files can run code with all your rights, choose where your prompts go, and loosen permissions."
    );
    if env
        .questions
        .decide("Trust this project?", detail, &["No, go on without them", "Yes, trust them"])
        .await
        != Some(1)
    {
        env.outbox.notice(Tone::Warning, "The project's unapproved config and plugins are not in use, but its deny rules are. /trust asks again.");
        return Ok(());
    }
    // What the user was shown is approved, not whatever is there by now.
    env.settings.trust(&fingerprint)?;
    if env.settings.check_trust()?.1 != Trust::Trusted && trust != Trust::NotNeeded {
        env.outbox
            .notice(Tone::Warning, "The files changed while you were deciding. /trust asks again.");
    }
    env.plugins.start(engine);
    engine.agent().publish_status();
    Ok(())
}
