//! An MCP server that gives another agent the plugins' tools and `alta`.
//!
//! The agent starts `altatui --relay SOCKET` as a stdio server, which joins it to this one. Calls are
//! served only while its turn lasts, by the one path of a tool call.

use std::{env, path::PathBuf, sync::Arc};

use agent_client_protocol::v1::schema::{McpServer, McpServerStdio};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::Value;
use tempfile::TempPath;
use tokio::{
    net::UnixListener,
    sync::{mpsc, oneshot, watch},
    task::{JoinSet, spawn_local},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    config::Paths,
    providers::{Content, ToolSpec},
};

pub(super) const NAME: &str = "altatui";

pub(super) struct Bridge {
    socket: TempPath,
    tools: watch::Sender<Vec<ToolSpec>>,
    _task: AbortOnDropHandle<()>,
}

pub(super) struct BridgedCall {
    pub tool: String,
    pub arguments: Value,
    pub result: oneshot::Sender<Result<Content, String>>,
}

#[derive(Clone)]
struct Server {
    tools: watch::Receiver<Vec<ToolSpec>>,
    calls: mpsc::UnboundedSender<BridgedCall>,
}

impl Bridge {
    pub fn open(
        tools: Vec<ToolSpec>,
    ) -> anyhow::Result<(Self, mpsc::UnboundedReceiver<BridgedCall>)> {
        let bind = |path: &std::path::Path| UnixListener::bind(path);
        let bound = tempfile::Builder::new().prefix("mcp-").make_in(Paths::sockets()?, bind)?;
        let ((listener, socket), (calls, asked), (tools, offered)) =
            (bound.into_parts(), mpsc::unbounded_channel(), watch::channel(tools));
        let task = spawn_local(async move {
            let mut clients = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let server = Server { tools: offered.clone(), calls: calls.clone() };
                clients.spawn_local(async move {
                    let mut tools = server.tools.clone();
                    let Ok(client) = rmcp::serve_server(server, stream).await else { return };
                    while tools.changed().await.is_ok()
                        && client.notify_tool_list_changed().await.is_ok()
                    {}
                });
            }
        });
        Ok((Self { socket, tools, _task: AbortOnDropHandle::new(task) }, asked))
    }

    /// How the agent reaches it.
    pub fn server(&self) -> anyhow::Result<McpServer> {
        let arguments = vec!["--relay".into(), self.socket.to_string_lossy().into()];
        let program: PathBuf = env::current_exe()?;
        Ok(McpServer::Stdio(McpServerStdio::new(NAME, program).args(arguments)))
    }

    /// The agent is told if they differ from the last.
    pub fn offer(&self, tools: Vec<ToolSpec>) {
        self.tools.send_if_modified(|offered| std::mem::replace(offered, tools.clone()) != tools);
    }

    /// Whether this is how an agent names one of our tools, as in `mcp__altatui__shout` or `altatui_shout`.
    pub fn is_ours(&self, name: &str) -> bool {
        let rest = name.trim_start_matches("mcp").trim_start_matches(['_', '.']).strip_prefix(NAME);
        let tool = rest.map(|rest| rest.trim_start_matches(['_', '.', '/']));
        self.tools.borrow().iter().any(|offered| Some(&*offered.name) == tool)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        )
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |ToolSpec { name, description, parameters }| {
            Tool::new(
                name,
                description,
                Arc::new(parameters.as_object().cloned().unwrap_or_default()),
            )
        };
        Ok(ListToolsResult::with_all_items(
            self.tools.borrow().iter().cloned().map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tool, (result, answer)) = (request.name.into_owned(), oneshot::channel());
        if self.tools.borrow().iter().all(|offered| offered.name != tool) {
            return Err(ErrorData::invalid_params(format!("there is no tool `{tool}`"), None));
        }
        let arguments = request.arguments.unwrap_or_default().into();
        let _ = self.calls.send(BridgedCall { tool, arguments, result });
        Ok(CallToolResponse::Complete(
            match answer.await.unwrap_or(Err("The turn is over.".into())) {
                Ok(Content { text, images }) => {
                    let images =
                        images.into_iter().map(|it| ContentBlock::image(it.base64, it.media_type));
                    CallToolResult::success(
                        [ContentBlock::text(text)].into_iter().chain(images).collect(),
                    )
                }
                Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
            },
        ))
    }
}
