//! Why a request failed, in a sentence, and whether trying again can help.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::wire::{as_written, count};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub fault: Fault,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It may pass, at the earliest after the time that the server named.
    Transient {
        retry_after: Option<Duration>,
    },
    /// The prompt does not fit the model's context.
    Overflow,
    /// The request has more bytes than the server, or a proxy before it, takes.
    TooLarge,
    /// The server will not take something that is in the request.
    Rejected,
    /// The key is missing or wrong.
    Unauthorized,
    Fatal,
}

/// How servers word an overflow, in lower case.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "exceed_context_size",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum prompt length",
    "maximum model length",
    "maximum number of tokens allowed",
    "reduce the length of the messages",
    "exceeded model token limit",
];
/// How they say that a model takes no images, with whatever status.
const NO_IMAGES: &[&str] = &["image input", "not a multimodal model"];
/// How they say that waiting will not help, though the status is often 429.
const SPENT: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "credit balance",
    "insufficient balance",
    "insufficient credits",
    "spend limit",
    "perday",
];
/// Kinds of error that stand for a status when they come inside a stream.
const KINDS: &[(&str, u64)] = &[
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("permission", 403),
    ("not_found", 404),
    ("invalid_", 400),
    ("rate_limit", 429),
];

impl ProviderError {
    pub(super) fn fatal(message: impl Into<String>) -> Self {
        Self { fault: Fault::Fatal, message: message.into() }
    }

    pub(super) fn transient(message: impl Into<String>) -> Self {
        Self { fault: Fault::Transient { retry_after: None }, message: message.into() }
    }

    /// An error that came in a stream whose status was 200.
    pub(super) fn in_stream(event: &Value) -> Self {
        let error = event.get("error").unwrap_or(event);
        let kind = as_written(&error["type"]) + &as_written(&error["code"]);
        let by_kind = KINDS.iter().find(|(name, _)| kind.contains(name)).map(|(_, status)| *status);
        let status = count(&error["code"]).filter(|code| (400..600).contains(code)).or(by_kind);
        Self::from_response(status.unwrap_or(500), &event.to_string(), None)
    }

    pub(super) fn from_response(status: u64, body: &str, retry_after: Option<Duration>) -> Self {
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let fault = match status {
            _ if says(SPENT) => Fault::Fatal,
            429 => Fault::Transient { retry_after },
            401 => Fault::Unauthorized,
            _ if says(OVERFLOW) => Fault::Overflow,
            _ if status == 413 || says(&["request_too_large"]) => Fault::TooLarge,
            _ if matches!(status, 400 | 415 | 422) || says(NO_IMAGES) => Fault::Rejected,
            408 | 409 | 500 | 502..=599 => Fault::Transient { retry_after },
            _ => Fault::Fatal,
        };
        let said = match serde_json::from_str(body) {
            Ok(json) => message_in(&json),
            Err(_) => Some(body.to_owned()).filter(|text| !text.trim_start().starts_with('<')),
        };
        let words = said.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let message = match words.as_str() {
            "" => format!("HTTP {status}"),
            words => format!("{} (HTTP {status})", &words[..words.floor_char_boundary(400)]),
        };
        Self { fault, message }
    }
}

/// The server's own sentence, which gateways wrap in further JSON.
fn message_in(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => serde_json::from_str(text)
            .ok()
            .and_then(|inner| message_in(&inner))
            .or(Some(text.clone())),
        Value::Array(items) => items.iter().find_map(message_in),
        Value::Object(fields) => ["error", "metadata", "raw", "message", "detail", "msg"]
            .iter()
            .find_map(|key| message_in(fields.get(*key)?)),
        _ => None,
    }
}

/// The wait that a response asks for: milliseconds, seconds or a date.
pub(super) fn retry_after(headers: &reqwest::header::HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name, unit: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        httpdate::parse_http_date(header("retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}
