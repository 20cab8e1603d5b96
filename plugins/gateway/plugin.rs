//! A company's own model gateway, with two ways to sign in: `/login gateway`.
//!
//! ```toml
//! [plugins.gateway]
//! url = "https://llm.example.com/v1"
//! token_command = "corp-sso print-token"
//! ```

use std::time::{SystemTime, UNIX_EPOCH};

use alta_plugin_api::prelude::*;

const NAME: &str = "gateway";
const TOKEN_SECONDS: i64 = 3600;

fn plugin() -> Plugin {
    Plugin::new("Adds the company's model gateway.")
        .setting(Setting::text("url", "Address", "http://127.0.0.1:8080/v1"))
        .setting(Setting::text(
            "token_command",
            "Command that prints a token",
            "corp-sso print-token",
        ))
        .on_start(async |cx| {
            let provider = Provider::new(NAME).server("openai-chat", &cx.setting::<String>("url")?);
            cx.contribute(|plugin| plugin.provider(provider));
            Ok(())
        })
        .on_models(async |_cx, list| {
            if list.provider == NAME {
                list.models =
                    vec![ModelInfo::new("large", 128_000), ModelInfo::new("small", 32_000)];
            }
            Ok(())
        })
        .sign_in(NAME, "API key", async |cx| {
            let check = |key: &str| match key.starts_with("gw-") {
                true => Ok(()),
                false => Err("a key starts with gw-".into()),
            };
            Ok(Credential::Key(cx.ui().secret("Your key", check).await.ok_or("cancelled")?))
        })
        .sign_in(NAME, "Single sign-on", async |cx| Ok(Credential::Token(token(&cx).await?)))
        .on_refresh(NAME, async |cx, _stale| token(&cx).await)
}

async fn token(cx: &Context) -> Result<Token> {
    let access = cx.shell(&cx.setting::<String>("token_command")?).await?.trim().into();
    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs().cast_signed();
    Ok(Token { access, expires_at: Some(now + TOKEN_SECONDS), ..Token::default() })
}

fn main() {
    plugin().run();
}

#[test]
fn takes_only_the_gateways_keys_and_renews_a_token() -> Result<(), String> {
    let mut kit = alta_plugin_api::testing::TestKit::new(plugin());
    let key = kit.answer("sk-1").answer("gw-2").sign_in("API key")?;
    assert!(key == Credential::Key("gw-2".into()));
    kit.set("token_command", "echo fresh")?;
    assert_eq!(kit.refresh(NAME, Token::default())?.access, "fresh");
    Ok(())
}
