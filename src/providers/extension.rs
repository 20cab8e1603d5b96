//! What plugins add to providers, and the protocol of one that a plugin streams by itself.

use alta_plugin_api::{self as api, wire::Chunk};
use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    BlockKind, Finish, Image, ModelInfo, ProviderError, ToolCall,
    assembler::Assembler,
    auth::Credential,
    history::{Piece, Turn},
    stream::{Patience, RESPONSE_LIMIT},
    wire::Draft,
};
use crate::protocol::Stream;

/// The running plugins, as providers meet them.
pub trait Extension {
    /// The provider's models as the plugins leave them.
    fn models<'a>(
        &'a self,
        provider: &'a str,
        listed: Vec<ModelInfo>,
    ) -> LocalBoxFuture<'a, Vec<ModelInfo>>;

    /// Has the provider's plugin answer a request. Each piece of the reply goes to `chunks`.
    fn answer<'a>(
        &'a self,
        provider: &'a str,
        request: Value,
        chunks: Box<dyn Fn(Value)>,
    ) -> LocalBoxFuture<'a, anyhow::Result<()>>;

    /// None if no plugin has a way to, or if the user prefers the provider's own `has_oauth`.
    fn sign_in<'a>(
        &'a self,
        provider: &'a str,
        has_oauth: bool,
    ) -> LocalBoxFuture<'a, anyhow::Result<Option<Credential>>>;

    fn refresh<'a>(
        &'a self,
        provider: &'a str,
        token: api::Token,
    ) -> LocalBoxFuture<'a, anyhow::Result<api::Token>>;
}

/// A request for a provider's plugin: an [`api::ModelRequest`].
pub(super) fn body(draft: &Draft, params: &api::ModelParams) -> Value {
    json!(api::ModelRequest {
        effort: draft.effort.level().map(Into::into),
        instructions: draft.query.instructions.into(),
        tools: draft.query.tools.iter().cloned().map(Into::into).collect(),
        messages: draft.turns.iter().flat_map(messages).collect(),
        params: params.clone(),
        ..Default::default()
    })
}

/// Has the provider's plugin stream its reply to such a request.
pub(super) async fn ask(
    plugins: &dyn Extension,
    provider: &str,
    request: &[u8],
    credential: Option<Credential>,
    mut patience: Patience,
    reply: &mut Assembler<'_>,
) -> Result<(), ProviderError> {
    let mut request: Value = serde_json::from_slice(request).unwrap_or_default();
    request["key"] = credential.as_ref().map(Credential::secret).into();
    let (sender, mut chunks) = mpsc::unbounded_channel();
    let answer = plugins.answer(provider, request, Box::new(move |it| _ = sender.send(it)));
    let answer = async { answer.await.map_err(|it| ProviderError::fatal(format!("{it:#}"))) };
    let take = async {
        let mut bytes = 0;
        while let Some(chunk) = patience.wait(chunks.recv()).await? {
            bytes += chunk.to_string().len();
            if bytes > RESPONSE_LIMIT {
                return Err(ProviderError::fatal("the answer is over 256 MB"));
            }
            decode(&chunk, reply)?;
            patience.renew(false);
        }
        Ok(())
    };
    tokio::try_join!(biased; take, answer)?;
    reply.finish.get_or_insert(Finish::Complete);
    Ok(())
}

fn decode(event: &Value, reply: &mut Assembler) -> Result<(), ProviderError> {
    let chunk = serde::Deserialize::deserialize(event);
    match chunk.map_err(|error| ProviderError::fatal(format!("a malformed reply: {error}")))? {
        Chunk::Text(text) => reply.write(Stream::Answer, &text),
        Chunk::Reasoning(text) => reply.write(Stream::Reasoning, &text),
        Chunk::Call(call) => _ = reply.open(None, BlockKind::Call(call.into())),
        Chunk::Usage(api::Usage { input, cached, output, cost }) => {
            reply.usage = super::Usage { input, cache_read: cached, cache_write: 0, output, cost };
        }
        Chunk::CutShort => reply.finish = Some(Finish::Length),
        Chunk::Failed(status, message) => {
            return Err(ProviderError::from_response(status.into(), &message, None));
        }
    }
    Ok(())
}

fn messages(turn: &Turn) -> Vec<api::Message> {
    let message = |role, text: &str, images: &[Image]| api::Message {
        role,
        text: text.into(),
        images: images.iter().cloned().map(Into::into).collect(),
        ..Default::default()
    };
    match turn {
        Turn::User(content) => vec![message(api::Role::User, &content.text, &content.images)],
        Turn::Results(outcomes) => {
            let result = |it: &super::history::Outcome| {
                let role = api::Role::Tool { call: it.id.to_string(), failed: it.is_error };
                message(role, it.text, it.images)
            };
            outcomes.iter().map(result).collect()
        }
        Turn::Assistant(pieces) => {
            let mut reply = message(api::Role::Assistant, "", &[]);
            for piece in pieces {
                match piece {
                    Piece::Text { text, .. } => reply.text.push_str(text),
                    Piece::Call { id, call, .. } => {
                        reply.calls.push(ToolCall { id: id.to_string(), ..(*call).clone() }.into());
                    }
                    Piece::Reasoning { .. } => {}
                }
            }
            vec![reply]
        }
    }
}

/// Conversions, both ways, between twins with the same fields.
macro_rules! twins {
    ($($ours:ty, $theirs:ty { $($our:ident: $their:ident),* })*) => {$(
        impl From<$ours> for $theirs {
            fn from(ours: $ours) -> Self {
                Self { $($their: ours.$our),* }
            }
        }

        impl From<$theirs> for $ours {
            fn from(theirs: $theirs) -> Self {
                Self { $($our: theirs.$their),* }
            }
        }
    )*};
}

twins! {
    Image, api::Image { media_type: media_type, base64: base64 }
    ToolCall, api::ModelCall { id: id, name: name, arguments: arguments }
    super::ToolSpec, api::ToolDefinition { name: name, description: description, parameters: schema }
}
