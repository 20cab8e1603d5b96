//! What altatui sends to model servers, and what it makes of their answers.

mod compaction;
mod faults;
mod history;
mod recovery;
mod sign_in;

/// Every protocol. `azure-openai` differs from `openai-responses` only in its address and key.
const PROTOCOLS: [&str; 4] = ["openai-chat", "anthropic", "openai-responses", "google-genai"];
