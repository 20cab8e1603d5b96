//! One turn of another agent: its updates go to the timeline, and its requests through our checks.

use std::{pin::pin, rc::Rc, time::Duration};

use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, PermissionOptionKind, Plan, PlanEntry, PlanEntryStatus,
    PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionUpdate, StopReason, ToolCall, ToolCallId, ToolCallStatus,
    ToolCallUpdate, ToolKind,
};
use anyhow::anyhow;
use futures_util::{StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    bridge::{Bridge, BridgedCall},
    foreign::{ForeignCall, text_of},
    link::Link,
    process::Incoming,
};
use crate::{
    engine::{agent::Agent, calls::Calls, request::Writer, toolbox, turn::Halt},
    protocol::{Entry, Event, Stream},
    providers::Model,
};

/// How long it has to wind down after an interrupt, before it is ended.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// Gives all that it said, and why it stopped. The link is kept for the next turn if it is still good.
pub(super) async fn run(
    calls: &Rc<Calls>,
    model: &Model,
    mut link: Link,
    prompt: Vec<ContentBlock>,
    cancel: &CancellationToken,
) -> Result<(String, StopReason), Halt> {
    let agent = calls.agent();
    agent.emit(Event::Asking);
    link.bridge.offer(toolbox::added_specs(agent));
    let mut shown =
        Shown { agent, model, bridge: &link.bridge, writer: Writer::new(agent), cards: Vec::new() };
    // Its requests end with the turn, whatever ends that.
    let over = cancel.child_token();
    let serving = Calls::new(agent, over.clone());
    let mut requests = FuturesUnordered::<LocalBoxFuture<Option<ToolCall>>>::new();
    let ending = {
        let mut answer =
            pin!(link.process.request(PromptRequest::new(link.session.clone(), prompt)));
        let mut given_up = pin!(async {
            cancel.cancelled().await;
            let _ =
                link.process.peer.send_notification(CancelNotification::new(link.session.clone()));
            sleep(STOP_TIMEOUT).await;
        });
        loop {
            let is_silent =
                requests.is_empty() && shown.cards.iter().all(|card| card.state != State::Open);
            tokio::select! {
                biased;
                () = &mut given_up => break None,
                Some(refused) = requests.next() => {
                    refused.into_iter().for_each(|call| shown.card(&call.tool_call_id).state = State::Closed);
                    link.bridge.offer(toolbox::added_specs(agent));
                }
                Some(incoming) = link.incoming.recv() => match incoming {
                    Incoming::Update(update) => shown.update(*update),
                    Incoming::Permission(request, responder) => {
                        let (call, serving, over) = (shown.asked_about(&request), &serving, &over);
                        requests.push(Box::pin(async move {
                            let (outcome, refused) = decide(serving, call, &request, over).await;
                            let _ = responder.respond(RequestPermissionResponse::new(outcome));
                            refused
                        }));
                    }
                },
                Some(BridgedCall { tool, arguments, result }) = link.bridged.recv() => {
                    shown.writer.close();
                    let serving = &serving;
                    requests.push(Box::pin(async move {
                        let _ = result.send(serving.run_one(&tool, arguments).await);
                        None
                    }));
                }
                answer = &mut answer => break Some(answer),
                () = sleep(model.stall_timeout()), if is_silent => {
                    let name = model.provider().name();
                    break Some(Err(anyhow!("{name} said nothing for {:?}, and was ended", model.stall_timeout())));
                }
            }
            // Esc on an approval stops the run.
            if over.is_cancelled() {
                cancel.cancel();
            }
        }
    };
    over.cancel();
    requests.count().await;
    let text = shown.finish();
    let reason = match ending {
        Some(Ok(response)) => response.stop_reason,
        Some(Err(error)) if !cancel.is_cancelled() => return Err(error.into()),
        _ => return Ok((text, StopReason::Cancelled)),
    };
    agent.remote.0.replace(Some(link));
    Ok((text, if cancel.is_cancelled() { StopReason::Cancelled } else { reason }))
}

/// Only ever once: a standing answer would keep later calls from our hooks and rules.
/// `call` is None for one of our own tools, which is judged when it is made.
async fn decide(
    calls: &Calls,
    call: Option<ForeignCall>,
    request: &RequestPermissionRequest,
    over: &CancellationToken,
) -> (RequestPermissionOutcome, Option<ToolCall>) {
    let refused = match call {
        Some(call) if !calls.consents_to(&call).await => Some(call.call),
        _ => None,
    };
    let kind = if refused.is_some() {
        PermissionOptionKind::RejectOnce
    } else {
        PermissionOptionKind::AllowOnce
    };
    let chosen = request.options.iter().find(|option| option.kind == kind && !over.is_cancelled());
    let selected = chosen.map(|option| SelectedPermissionOutcome::new(option.option_id.clone()));
    (
        selected.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected),
        refused,
    )
}

/// The turn as the timeline has it.
struct Shown<'a> {
    agent: &'a Agent,
    model: &'a Model,
    bridge: &'a Bridge,
    writer: Writer<'a>,
    cards: Vec<Card>,
}

struct Card {
    foreign: ForeignCall,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// What it acts on is not known yet.
    Announced,
    Open,
    /// It has its entry, or is one of ours and gets one that way.
    Closed,
}

impl Shown<'_> {
    fn update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(it) => self.write(Stream::Answer, &it.content),
            SessionUpdate::AgentThoughtChunk(it) => self.write(Stream::Reasoning, &it.content),
            SessionUpdate::ToolCall(call) => self.advance(call.into()),
            SessionUpdate::ToolCallUpdate(update) => self.advance(update),
            SessionUpdate::Plan(plan) => {
                self.writer.close();
                self.agent.record(Entry::Report { text: checklist(&plan) });
            }
            SessionUpdate::UsageUpdate(usage) => {
                self.model.set_window(usage.size);
                let mut session = self.agent.session_mut();
                session.state.measured = Some((usage.used, usize::MAX));
                let dollars = usage.cost.filter(|cost| cost.currency == "USD").map(|it| it.amount);
                session.state.usage.cost = dollars.or(session.state.usage.cost);
            }
            _ => {}
        }
    }

    fn write(&mut self, stream: Stream, content: &ContentBlock) {
        self.writer.write(stream, text_of(content).unwrap_or_default());
    }

    fn card(&mut self, id: &ToolCallId) -> &mut Card {
        let known = self.cards.iter().rposition(|card| card.foreign.call.tool_call_id == *id);
        let index = known.unwrap_or_else(|| {
            let foreign = ForeignCall {
                call: ToolCall::new(id.clone(), ""),
                paths: self.agent.env.paths.clone(),
            };
            self.cards.push(Card { foreign, state: State::Announced });
            self.cards.len() - 1
        });
        &mut self.cards[index]
    }

    /// Takes in news of a call, and says whether it is of one of our own tools.
    fn learn(&mut self, update: ToolCallUpdate) -> (&mut Card, bool) {
        self.writer.close();
        let bridge = self.bridge;
        let card = self.card(&update.tool_call_id);
        let call = &mut card.foreign.call;
        call.update(update.fields);
        let is_ours = call.kind == ToolKind::Other
            && bridge.is_ours(call.name.as_ref().unwrap_or(&call.title));
        if is_ours {
            card.state = State::Closed;
        }
        (card, is_ours)
    }

    fn advance(&mut self, update: ToolCallUpdate) {
        let agent = self.agent;
        let (card, _) = self.learn(update);
        let is_known = card.foreign.call.status != ToolCallStatus::Pending
            || card.foreign.understood().is_some();
        if card.state == State::Announced && is_known {
            card.state = State::Open;
            agent.emit(Event::ToolStarted(card.foreign.card_heading()));
        }
        if card.state == State::Open && card.foreign.is_over() {
            card.close(agent);
        }
    }

    fn asked_about(&mut self, request: &RequestPermissionRequest) -> Option<ForeignCall> {
        let (card, is_ours) = self.learn(request.tool_call.clone());
        (!is_ours).then(|| card.foreign.clone())
    }

    fn finish(mut self) -> String {
        self.writer.close();
        self.cards
            .iter_mut()
            .filter(|card| card.state == State::Open)
            .for_each(|card| card.close(self.agent));
        self.writer.answer
    }
}

impl Card {
    fn close(&mut self, agent: &Agent) {
        self.state = State::Closed;
        agent.record(Entry::Tool(self.foreign.card()));
        agent.save();
        self.foreign.call.content.clear();
        self.foreign.call.raw_output = None;
    }
}

fn checklist(plan: &Plan) -> String {
    let line = |entry: &PlanEntry| match entry.status {
        PlanEntryStatus::Completed => format!("- [x] {}\n", entry.content),
        PlanEntryStatus::InProgress => format!("- [ ] **{}**\n", entry.content),
        _ => format!("- [ ] {}\n", entry.content),
    };
    plan.entries.iter().map(line).collect()
}
