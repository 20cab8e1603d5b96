//! One session with another agent: started, taken up again, and kept in our mode.

use std::time::Duration;

use agent_client_protocol::{
    schema::ProtocolVersion,
    v1::schema::{
        AgentCapabilities, Implementation, InitializeRequest, LoadSessionRequest,
        NewSessionRequest, ResumeSessionRequest, SessionConfigKind, SessionConfigOption,
        SessionConfigOptionCategory, SessionConfigSelectOptions::Ungrouped, SessionConfigValueId,
        SessionId, SessionModeState, SetSessionConfigOptionRequest, SetSessionModeRequest,
    },
};
use anyhow::{Context, ensure};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    Bookmark,
    bridge::{Bridge, BridgedCall},
    process::{Incoming, Process},
};
use crate::{
    engine::{agent::Agent, toolbox},
    protocol::{PermissionMode, Tone},
    providers::{AgentCommand, Model},
};

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// The usual name of an agent's read-only mode.
const PLAN: &str = "plan";

pub(super) struct Link {
    origin: String,
    pub process: Process,
    pub incoming: UnboundedReceiver<Incoming>,
    pub bridge: Bridge,
    pub bridged: UnboundedReceiver<BridgedCall>,
    pub session: SessionId,
    pub takes_images: bool,
    /// As the session began. An agent has its modes in one place or the other.
    modes: Option<SessionModeState>,
    options: Vec<SessionConfigOption>,
    /// None until it has been told.
    is_planning: Option<bool>,
}

impl Link {
    pub async fn open(
        agent: &Agent,
        model: &Model,
        command: &AgentCommand,
    ) -> anyhow::Result<Self> {
        let provider = model.provider();
        let patience =
            provider.settings().stall_timeout_ms.map_or(START_TIMEOUT, Duration::from_millis);
        let opened = tokio::time::timeout(patience, Self::start(agent, model, command)).await.ok();
        opened.with_context(|| {
            format!(
                "{} did not answer within {patience:?}; does its command speak ACP?",
                provider.name()
            )
        })?
    }

    async fn start(agent: &Agent, model: &Model, command: &AgentCommand) -> anyhow::Result<Self> {
        let name = model.provider().name();
        let (process, incoming) = Process::start(name, command, &agent.env.paths.cwd).await?;
        let us = Implementation::new("altatui", env!("CARGO_PKG_VERSION"));
        let hello =
            process.request(InitializeRequest::new(ProtocolVersion::V1).client_info(us)).await?;
        ensure!(
            hello.protocol_version == ProtocolVersion::V1,
            "{name} does not speak version 1 of ACP"
        );
        let (bridge, bridged) = Bridge::open(toolbox::added_specs(agent))?;
        let mut link = Self {
            origin: model.origin(),
            takes_images: hello.agent_capabilities.prompt_capabilities.image,
            session: SessionId::new(""),
            modes: None,
            options: Vec::new(),
            is_planning: None,
            process,
            incoming,
            bridge,
            bridged,
        };
        let bookmark = agent.session().state.remote.clone().filter(|it| it.provider == name);
        let resumed = match &bookmark {
            Some(bookmark) => link.resume(agent, bookmark, &hello.agent_capabilities).await.is_ok(),
            None => false,
        };
        if !resumed {
            link.begin(agent, name).await?;
        }
        if model.id() != Model::AGENTS_OWN {
            let was_set =
                link.set_option(SessionConfigOptionCategory::Model, Some(model.id())).await?;
            ensure!(was_set, "{name} offers no choice of model; leave `model` out");
        }
        // What it replays of its history is in our timeline already.
        while link.incoming.try_recv().is_ok() {}
        Ok(link)
    }

    async fn begin(&mut self, agent: &Agent, name: &str) -> anyhow::Result<()> {
        let request =
            NewSessionRequest::new(&agent.env.paths.cwd).mcp_servers(vec![self.bridge.server()?]);
        let began = self.process.request(request).await?;
        let bookmark =
            Bookmark { provider: name.into(), session: began.session_id.to_string(), seen: 0 };
        agent.session_mut().state.remote = Some(bookmark);
        (self.session, self.modes) = (began.session_id, began.modes);
        self.options = began.config_options.unwrap_or_default();
        let caveat = format!(
            "{name} runs its own tools. altatui's rules and hooks apply to what it asks about."
        );
        agent.record_notice(Tone::Info, caveat);
        Ok(())
    }

    async fn resume(
        &mut self,
        agent: &Agent,
        bookmark: &Bookmark,
        can: &AgentCapabilities,
    ) -> anyhow::Result<()> {
        self.session = SessionId::new(bookmark.session.clone());
        let (id, folder, servers) =
            (self.session.clone(), &agent.env.paths.cwd, vec![self.bridge.server()?]);
        let (modes, options) = if can.session_capabilities.resume.is_some() {
            let it = self
                .process
                .request(ResumeSessionRequest::new(id, folder).mcp_servers(servers))
                .await?;
            (it.modes, it.config_options)
        } else {
            ensure!(can.load_session, "it cannot take a session up again");
            let it = self
                .process
                .request(LoadSessionRequest::new(id, folder).mcp_servers(servers))
                .await?;
            (it.modes, it.config_options)
        };
        (self.modes, self.options) = (modes, options.unwrap_or_default());
        Ok(())
    }

    pub fn serves(&self, model: &Model) -> bool {
        self.origin == model.origin() && !self.process.is_gone()
    }

    /// In `plan`, it must be in a plan mode of its own, since it need not ask before it changes anything.
    pub async fn in_mode(mut self, agent: &Agent) -> anyhow::Result<Self> {
        let plans = agent.mode() == PermissionMode::Plan;
        if self.is_planning.replace(plans).unwrap_or(self.began_planning()) != plans {
            let was_set = self.set_mode(plans).await;
            ensure!(
                matches!(was_set, Ok(true)) || !plans,
                "this agent has no plan mode; choose another with Shift+Tab"
            );
        }
        Ok(self)
    }

    fn began_planning(&self) -> bool {
        self.modes.as_ref().is_some_and(|modes| &*modes.current_mode_id.0 == PLAN)
            || self
                .choices(&SessionConfigOptionCategory::Mode)
                .is_some_and(|(_, current, _)| current == PLAN)
    }

    async fn set_mode(&self, plans: bool) -> anyhow::Result<bool> {
        let Some(modes) = &self.modes else {
            return self.set_option(SessionConfigOptionCategory::Mode, plans.then_some(PLAN)).await;
        };
        let listed = modes.available_modes.iter().map(|mode| &mode.id);
        let wanted =
            [&modes.current_mode_id].into_iter().chain(listed).find(|id| (&*id.0 == PLAN) == plans);
        let Some(mode) = wanted.cloned() else { return Ok(false) };
        self.process.request(SetSessionModeRequest::new(self.session.clone(), mode)).await?;
        Ok(true)
    }

    /// Sets a value, or with none, the first that is not for planning. False if there is no such option.
    async fn set_option(
        &self,
        category: SessionConfigOptionCategory,
        value: Option<&str>,
    ) -> anyhow::Result<bool> {
        let Some((option, current, listed)) = self.choices(&category) else { return Ok(false) };
        let usual = || [current].into_iter().chain(listed).find(|it| *it != PLAN);
        let value = SessionConfigValueId::new(value.or_else(usual).unwrap_or_default());
        self.process
            .request(SetSessionConfigOptionRequest::new(
                self.session.clone(),
                option.id.clone(),
                value,
            ))
            .await?;
        Ok(true)
    }

    /// An option, its value when the session began, and the values that it lists outside any group.
    fn choices(
        &self,
        category: &SessionConfigOptionCategory,
    ) -> Option<(&SessionConfigOption, &str, Vec<&str>)> {
        let option =
            self.options.iter().find(|option| option.category.as_ref() == Some(category))?;
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let listed = if let Ungrouped(all) = &select.options { &all[..] } else { &[] };
        Some((option, &select.current_value.0, listed.iter().map(|it| &*it.value.0).collect()))
    }
}
