//! The services that need no more than their name and a key.

use super::Protocol::{self, Anthropic, GoogleGenAi, OpenAiChat, OpenAiResponses};

#[derive(Debug)]
pub struct Preset {
    /// Its name in `[providers.NAME]` and `--model NAME:…`.
    pub name: &'static str,
    pub label: &'static str,
    pub protocol: Protocol,
    pub url: &'static str,
    /// Where its key is looked for. None for a local server.
    pub key_env: Option<&'static str>,
    /// The model to begin with. Without one, it is the first that the server lists.
    pub model: Option<&'static str>,
}

const fn hosted(
    name: &'static str,
    label: &'static str,
    protocol: Protocol,
    url: &'static str,
    key_env: &'static str,
    model: &'static str,
) -> Preset {
    Preset { name, label, protocol, url, key_env: Some(key_env), model: Some(model) }
}

const fn local(name: &'static str, label: &'static str, url: &'static str) -> Preset {
    Preset { name, label, protocol: OpenAiChat, url, key_env: None, model: None }
}

/// In the order in which a key in the environment is chosen.
#[rustfmt::skip]
pub const PRESETS: &[Preset] = &[
    hosted("anthropic", "Anthropic", Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-sonnet-5-6"),
    hosted("openai", "OpenAI", OpenAiResponses, "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5.6-terra"),
    hosted("openrouter", "OpenRouter", OpenAiChat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter/auto"),
    hosted("google", "Google Gemini", GoogleGenAi, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "gemini-flash-latest"),
    hosted("deepseek", "DeepSeek", OpenAiChat, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-v4-pro"),
    hosted("mistral", "Mistral", OpenAiChat, "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest"),
    hosted("xai", "xAI", OpenAiChat, "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.7"),
    hosted("groq", "Groq", OpenAiChat, "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    local("ollama", "Ollama", "http://127.0.0.1:11434/v1"),
    local("llama-cpp", "llama.cpp", "http://127.0.0.1:8080/v1"),
    local("lm-studio", "LM Studio", "http://127.0.0.1:1234/v1"),
    local("vllm", "vLLM", "http://127.0.0.1:8000/v1"),
];

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The variable that the maker's own SDK reads another URL from, such as `OPENAI_BASE_URL`.
    pub(super) fn url_env(&self) -> Option<String> {
        Some(self.key_env?.replace("API_KEY", "BASE_URL"))
    }
}
