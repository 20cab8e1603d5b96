//! Another agent as a process, and the Agent Client Protocol over its standard streams.

use std::{cell::RefCell, io, path::Path, process::Stdio, rc::Rc, time::Duration};

use agent_client_protocol::{
    Agent, Client, JsonRpcRequest, Lines, on_receive_notification, on_receive_request,
    v1::{
        ConnectionTo, Responder,
        schema::{
            ErrorCode, RequestPermissionRequest, RequestPermissionResponse, SessionNotification,
            SessionUpdate,
        },
    },
};
use anyhow::{Context, anyhow};
use futures_util::{SinkExt, StreamExt, future};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, Command},
    sync::{OnceCell, mpsc, oneshot},
    task::spawn_local,
};
use tokio_util::{
    codec::{FramedRead, FramedWrite, LinesCodec},
    sync::CancellationToken,
    task::AbortOnDropHandle,
};

use crate::{providers::AgentCommand, system::Group, tools::Excerpt};

const MESSAGE_LIMIT: usize = 64 << 20;
/// Some agents log a line or two to the wrong stream. This many in a row are another protocol.
const STRAY_LINES: u32 = 50;

pub(super) enum Incoming {
    Update(Box<SessionUpdate>),
    Permission(Box<RequestPermissionRequest>, Box<Responder<RequestPermissionResponse>>),
}

/// Dropping it ends the agent's whole process group.
pub(super) struct Process {
    name: String,
    pub peer: ConnectionTo<Agent>,
    /// Why it is gone, once it is.
    fate: Rc<OnceCell<String>>,
    gone: CancellationToken,
    /// It holds the group.
    _task: AbortOnDropHandle<()>,
}

impl Process {
    pub async fn start(
        name: &str,
        agent: &AgentCommand,
        folder: &Path,
    ) -> anyhow::Result<(Self, mpsc::UnboundedReceiver<Incoming>)> {
        let mut command = Command::new(&agent.program);
        command.args(&agent.arguments).envs(&agent.env).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::spawn(command).map_err(|error| {
            let remedy = agent.package.map(|it| format!("; install it with `npm install -g {it}`"));
            anyhow!(
                "{name}: cannot start `{}` ({}){}",
                agent.program,
                error.kind(),
                remedy.unwrap_or_default()
            )
        })?;
        let child = &mut group.child;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = streams.context("the agent has no pipes")?;
        let transport = Lines::new(
            SinkExt::<String>::sink_map_err(
                FramedWrite::new(input, LinesCodec::new()),
                io::Error::other,
            ),
            messages(FramedRead::new(output, LinesCodec::new_with_max_length(MESSAGE_LIMIT))),
        );

        let ((updates, incoming), (connected, peer)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        let permissions = updates.clone();
        let connection = Client
            .v1()
            .on_receive_notification(
                async move |note: SessionNotification, _| {
                    let _ = updates.send(Incoming::Update(note.update.into()));
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    let _ =
                        permissions.send(Incoming::Permission(request.into(), Box::new(responder)));
                    Ok(())
                },
                on_receive_request!(),
            )
            .connect_with(transport, async |peer: ConnectionTo<Agent>| {
                let _ = connected.send(peer.clone());
                peer.incoming_closed().await;
                Ok(())
            });

        let (fate, gone) = (Rc::new(OnceCell::new()), CancellationToken::new());
        let (told, going) = (fate.clone(), gone.clone().drop_guard());
        let task = AbortOnDropHandle::new(spawn_local(async move {
            let (_going, complaints) = (going, RefCell::new(Excerpt::new(600)));
            let ending = async {
                let closed = connection.await;
                match (
                    tokio::time::timeout(Duration::from_millis(500), group.child.wait()).await,
                    closed,
                ) {
                    // An exit also breaks the pipe. A signal may be what our closing it has caused.
                    (Ok(Ok(status)), closed) if closed.is_ok() || status.code().is_some() => {
                        format!("it ended ({status})")
                    }
                    (_, Ok(())) => "it closed its output".into(),
                    (_, Err(error)) => words(&error),
                }
            };
            let why = tokio::select! {
                biased;
                never = collect(errors, &complaints) => never,
                why = ending => why,
            };
            let _ = told.set(format!("{why}\n{}", complaints.borrow().text()).trim().to_owned());
        }));
        let peer = peer.await.context("the connection to the agent did not start")?;
        Ok((Self { name: name.into(), peer, fate, gone, _task: task }, incoming))
    }

    pub fn is_gone(&self) -> bool {
        self.gone.is_cancelled()
    }

    pub async fn request<R: JsonRpcRequest>(&self, request: R) -> anyhow::Result<R::Response> {
        let name = &self.name;
        let answer =
            self.gone.run_until_cancelled(self.peer.send_request(request).block_task()).await;
        let error = match answer {
            Some(Ok(response)) => return Ok(response),
            Some(Err(error)) if error.code == ErrorCode::AuthRequired => {
                return Err(anyhow!(
                    "{name} is not signed in: run that agent by itself, and sign in there"
                ));
            }
            Some(Err(error)) => words(&error),
            None => String::new(),
        };
        // A request also fails when the agent dies, and then its fate says more.
        let _ = tokio::time::timeout(Duration::from_millis(700), self.gone.cancelled()).await;
        Err(anyhow!("{name}: {}", self.fate.get().unwrap_or(&error)))
    }
}

/// The lines that can be messages.
fn messages<E: std::error::Error + Send + Sync + 'static>(
    lines: impl futures_util::Stream<Item = Result<String, E>>,
) -> impl futures_util::Stream<Item = io::Result<String>> {
    let mut stray = 0;
    lines.filter_map(move |line| {
        future::ready(match line {
            Ok(line) if line.starts_with(['{', '[']) && line.contains("jsonrpc") => {
                stray = 0;
                Some(Ok(line))
            }
            Ok(line) => {
                stray += 1;
                let sample = &line[..line.floor_char_boundary(80)];
                (stray == STRAY_LINES).then(|| {
                    Err(io::Error::other(format!("it does not speak ACP, but wrote `{sample}`")))
                })
            }
            Err(error) => Some(Err(io::Error::other(format!("it does not speak ACP: {error}")))),
        })
    })
}

/// Keeps the start and the end of what it says on stderr. It never returns.
async fn collect(mut errors: ChildStderr, kept: &RefCell<Excerpt>) -> String {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = errors.read(&mut buffer).await {
        kept.borrow_mut().push(&buffer[..length]);
    }
    future::pending().await
}

/// Agents put the cause in the message, or under it.
fn words(error: &agent_client_protocol::Error) -> String {
    let data = error.data.as_ref().map(|data| {
        ["details", "message", "data"].iter().find_map(|key| data.get(key)).unwrap_or(data)
    });
    match data.and_then(|detail| detail.as_str()) {
        Some(detail) if error.code == ErrorCode::InternalError => detail.into(),
        Some(detail) => format!("{}: {detail}", error.message),
        None => error.message.clone(),
    }
}
