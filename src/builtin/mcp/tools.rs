//! A server's tools as the model's: their names, their calls, and their results.

use std::{collections::BTreeMap, rc::Rc};

use alta_plugin_api::prelude::*;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{
        self as mcp, CallToolRequest, CallToolRequestParams, CallToolResult,
        CancelledNotificationParam, ClientRequest, ContentBlock, ProgressNotificationParam,
        RequestId, ResourceContents, ServerResult,
    },
    service::PeerRequestOptions,
};
use sha2::{Digest, Sha256};
use tokio::sync::broadcast;

use super::{Cx, connection::innermost, server::reason_of_end};

const MAX_TOOLS: usize = 200;
const MAX_NAME: usize = 64;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The tools of one server that the model has. Dropping this takes them back.
pub(super) struct Offered {
    caller: Rc<Caller>,
    tools: BTreeMap<String, (mcp::Tool, Contributed)>,
}

struct Caller {
    server: String,
    peer: Peer<RoleClient>,
    progress: broadcast::Sender<ProgressNotificationParam>,
}

impl Offered {
    pub fn new(
        server: &str,
        peer: Peer<RoleClient>,
        progress: broadcast::Sender<ProgressNotificationParam>,
    ) -> Self {
        Self {
            caller: Rc::new(Caller { server: server.into(), peer, progress }),
            tools: BTreeMap::new(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.tools.keys().cloned().collect()
    }

    /// Those that are unchanged stay on offer throughout.
    pub fn update(&mut self, cx: &Cx, mut listed: Vec<mcp::Tool>) {
        let server = &self.caller.server;
        if listed.len() > MAX_TOOLS {
            cx.ui().warn(format!("Only the first {MAX_TOOLS} tools of server {server} are used."));
            listed.truncate(MAX_TOOLS);
        }
        let gone = self.tools.extract_if(.., |_, (tool, _)| !listed.contains(tool));
        gone.for_each(|(_, (_, contributed))| contributed.withdraw());
        for tool in listed {
            let name = full_name(server, &tool.name);
            if !self.tools.contains_key(&name) {
                let contributed = contribute(cx, &name, &tool, self.caller.clone());
                self.tools.insert(name, (tool, contributed));
            }
        }
    }
}

impl Drop for Offered {
    fn drop(&mut self) {
        std::mem::take(&mut self.tools).into_values().for_each(|(_, it)| it.withdraw());
    }
}

fn contribute(cx: &Cx, name: &str, tool: &mcp::Tool, caller: Rc<Caller>) -> Contributed {
    let mut schema = (*tool.input_schema).clone();
    // Some model servers refuse this key.
    schema.remove("$schema");
    let description = tool.description.as_deref().unwrap_or_default();
    let runner = format!("The MCP server {}", caller.server);
    let (offer, own_name) =
        (Tool::new(name, description).schema(schema.into()).external(&runner), tool.name.clone());
    cx.contribute(|plugin| {
        plugin.tool_with(offer, async move |cx, arguments: Value| {
            match caller.call(&cx, &own_name, arguments).await {
                Ok(output) => Ok(output),
                Err(error) => Err(explain(&cx, &caller.server, error).await.into()),
            }
        })
    })
}

/// `mcp__server__tool`, in the characters and the length that model servers allow. A name that had
/// to be changed ends in a hash, so that it stays apart from its like.
fn full_name(server: &str, tool: &str) -> String {
    let allowed = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let name = format!("mcp__{}__{}", allowed(server), allowed(tool));
    if name.len() <= MAX_NAME && name.ends_with(tool) {
        return name;
    }
    let hash = Sha256::digest(format!("{server}\n{tool}"));
    format!("{name:.length$}_{:02x}{:02x}", hash[0], hash[1], length = MAX_NAME - 5)
}

impl Caller {
    async fn call(
        &self,
        cx: &Cx,
        tool: &str,
        arguments: Value,
    ) -> Result<ToolOutput, ServiceError> {
        let mut params = CallToolRequestParams::new(tool.to_owned());
        params.arguments = arguments.as_object().cloned();
        let (request, mut progress) = (
            ClientRequest::CallToolRequest(CallToolRequest::new(params)),
            self.progress.subscribe(),
        );
        let handle =
            self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let (token, mut open) =
            (handle.progress_token.clone(), Open(self.peer.clone(), Some(handle.id.clone())));
        let mut response = std::pin::pin!(handle.await_response());
        let response = loop {
            tokio::select! {
                response = &mut response => break response,
                news = progress.recv() => {
                    news.iter().filter(|it| it.progress_token == token).for_each(|it| cx.progress(&describe(it)));
                }
            }
        };
        open.1 = None;
        match response? {
            ServerResult::CallToolResult(result) => Ok(output(result)),
            _ => Err(ServiceError::UnexpectedResponse),
        }
    }
}

/// Tells the server of a call whose caller has stopped waiting.
struct Open(Peer<RoleClient>, Option<RequestId>);

impl Drop for Open {
    fn drop(&mut self) {
        if let Some(id) = self.1.take() {
            let (peer, notice) = (self.0.clone(), CancelledNotificationParam::new(Some(id), None));
            tokio::spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}

fn describe(news: &ProgressNotificationParam) -> String {
    let total = news.total.map(|total| format!(" of {total}")).unwrap_or_default();
    news.message.clone().unwrap_or_else(|| format!("{}{total}", news.progress))
}

async fn explain(cx: &Cx, server: &str, error: ServiceError) -> String {
    let cause = match error {
        ServiceError::McpError(error) => error.message.into(),
        ServiceError::TransportSend(error) => innermost(&*error.error),
        ServiceError::TransportClosed => {
            let reason = reason_of_end(cx, server).await;
            return format!(
                "server {server} is down: {reason}\nIt went down during this call, which may have had \
                 its effect. `alta mcp restart {server}` connects again."
            );
        }
        other => other.to_string(),
    };
    format!("server {server}: {cause}")
}

fn output(result: CallToolResult) -> ToolOutput {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in result.content {
        match block {
            ContentBlock::Text(block) => texts.push(block.text),
            ContentBlock::Image(image) if IMAGE_TYPES.contains(&image.mime_type.as_str()) => {
                images.push(Image { media_type: image.mime_type, base64: image.data });
            }
            ContentBlock::Resource(embedded) => texts.push(match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    format!("{uri}:\n{text}")
                }
                _ => "[A binary resource is left out.]".into(),
            }),
            ContentBlock::ResourceLink(link) => texts.push(format!("{}: {}", link.name, link.uri)),
            _ => texts.push("[Content that the model cannot take is left out.]".into()),
        }
    }
    if texts.is_empty() {
        texts.extend(result.structured_content.map(|content| content.to_string()));
    }
    ToolOutput { text: texts.join("\n"), images, failed: result.is_error == Some(true) }
}

#[cfg(test)]
mod tests {
    use super::full_name;

    #[test]
    fn names_fit_every_model_server_and_stay_apart() {
        assert_eq!(full_name("my server", "get_sum-2"), "mcp__my_server__get_sum-2");
        let long = "x".repeat(80);
        let names = ["a.b", "a/b", "a_b", &long, &format!("{long}y")].map(|it| full_name("s", it));
        assert!(names.iter().all(|name| name.len() <= 64 && !name.contains(['.', '/'])));
        assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), names.len());
    }
}
