//! `mcp.json`, in the forms that other programs have taught people to write.

use std::{
    collections::BTreeMap,
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use alta_plugin_api::prelude::*;

use super::Cx;

/// One server of a file. An error is what is wrong with it.
pub(super) type Entry = Result<Address, String>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Address {
    Program {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: Option<PathBuf>,
    },
    Url {
        url: String,
        headers: BTreeMap<String, String>,
        oauth: OAuthClient,
    },
}

/// For a server that does not register clients by itself.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct OAuthClient {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: u16,
}

/// Keys that mean nothing here are ignored, since the same file may serve other programs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type", alias = "transport")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<Value>,
    env: BTreeMap<String, Value>,
    cwd: Option<PathBuf>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    oauth: OAuthClient,
}

/// The user's servers, under the project's if its file is trusted. And the files' faults.
pub(super) async fn load(cx: &Cx) -> (BTreeMap<String, Entry>, Vec<String>) {
    let (own, shared) = (cx.alta_home().join("mcp.json"), cx.project().join(".alta/mcp.json"));
    let own_text = match fs::read(&own) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => {
            read.map(|bytes| Some(encoding_rs::UTF_8.decode(&bytes).0.into())).map_err(Into::into)
        }
    };
    let (mut all, mut faults) = (BTreeMap::new(), Vec::new());
    for (text, file) in [(own_text, &own), (cx.trusted_file(&shared).await, &shared)] {
        match text.and_then(|text| parse(&text.unwrap_or_default(), cx.project())) {
            Ok(servers) => all.extend(servers),
            Err(error) => faults.push(format!("{} is left out: {error}", file.display())),
        }
    }
    (all.into_iter().filter_map(|(name, entry)| Some((name, entry?))).collect(), faults)
}

/// None stands for a server that is switched off.
fn parse(text: &str, project: &Path) -> Result<BTreeMap<String, Option<Entry>>> {
    let file: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
    if file.is_null() || file == json!({}) {
        return Ok(BTreeMap::new());
    }
    let servers = file.get("mcpServers").or(file.get("servers")).and_then(Value::as_object);
    let entry = |(name, written): (&String, &Value)| {
        let is_on = written["disabled"] != true && written["enabled"] != false;
        (
            name.clone(),
            is_on.then(|| address(written.clone(), project).map_err(|it| it.to_string())),
        )
    };
    Ok(servers.ok_or("it has no `mcpServers` object")?.iter().map(entry).collect())
}

fn address(mut written: Value, project: &Path) -> Result<Address> {
    if let Some(keys) = written.as_object_mut() {
        keys.retain(|_, value| !value.is_null());
    }
    expand_all(&mut written, project)?;
    let Written { kind, command, args, env, cwd, url, headers, oauth } =
        serde_path_to_error::deserialize(written)?;
    let texts =
        |map: BTreeMap<String, Value>| map.into_iter().map(|(key, it)| (key, text(it))).collect();
    match (command, url) {
        _ if kind.as_deref() == Some("sse") => {
            Err("the old SSE transport is not supported; use the server's streamable HTTP URL"
                .into())
        }
        (Some(command), None) => {
            let (command, args) = split(command, args.into_iter().map(text).collect());
            Ok(Address::Program {
                command,
                args,
                env: texts(env),
                cwd: cwd.map(|it| project.join(it)),
            })
        }
        (None, Some(url)) => Ok(Address::Url { url, headers: texts(headers), oauth }),
        _ => Err("it needs either a `command` or a `url`".into()),
    }
}

/// People write a port or a flag without quotes.
fn text(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// People put the whole command line in `command`.
fn split(command: String, args: Vec<String>) -> (String, Vec<String>) {
    match shlex::split(&command).as_deref() {
        Some([program, rest @ ..]) if args.is_empty() && !Path::new(&command).exists() => {
            (program.clone(), rest.into())
        }
        _ => (command, args),
    }
}

fn expand_all(value: &mut Value, project: &Path) -> Result {
    match value {
        Value::String(text) => *text = expand(text, project)?,
        Value::Array(items) => items.iter_mut().try_for_each(|it| expand_all(it, project))?,
        Value::Object(keys) => keys.values_mut().try_for_each(|it| expand_all(it, project))?,
        _ => {}
    }
    Ok(())
}

/// Fills in `${VAR}`, `${env:VAR}`, `${VAR:-default}`, `${workspaceFolder}` and a leading `~/`.
fn expand(text: &str, project: &Path) -> Result<String> {
    let text = text.strip_prefix("~/").map_or(text.into(), |rest| format!("${{HOME}}/{rest}"));
    let (mut expanded, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inner, after)) = after.split_once('}')
    {
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(a, b)| (a, Some(b)));
        let value = match name.trim_start_matches("env:") {
            "workspaceFolder" => Some(project.to_string_lossy().into()),
            name => env::var(name).ok().filter(|value| !value.is_empty() || default.is_none()),
        };
        let value = value.or(default.map(Into::into)).ok_or(format!("${{{name}}} is not set"))?;
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(text: &str) -> Entry {
        parse(text, Path::new("/project")).unwrap().remove("a").unwrap().unwrap()
    }

    #[test]
    fn a_server_is_the_same_however_it_is_written() {
        let clean =
            only(r#"{"mcpServers": {"a": {"command": "run", "args": ["/project", "80"]}}}"#);
        assert!(clean.is_ok());
        for written in [
            "{\r\n// mine\r\n\"mcpServers\": {\"a\": {\"command\": \"run\", \"args\": [\"/project\", 80,],},}}",
            r#"{"servers": {"a": {"type": "stdio", "command": "run '${workspaceFolder}' 80", "env": null}}}"#,
            r#"{"mcpServers": {"a": {"command": "${ALTA_UNSET:-run}", "args": ["/project", "80"], "autoApprove": []}}}"#,
        ] {
            assert_eq!(only(written), clean, "{written}");
        }
    }

    #[test]
    fn a_fault_is_named_and_costs_only_its_server() {
        for (written, fault) in [
            (r#"{"command": "${ALTA_UNSET}"}"#, "${ALTA_UNSET} is not set"),
            (r#"{"command": "a", "args": "b"}"#, "args: invalid type"),
            (r#"{"url": "http://a", "type": "sse"}"#, "the old SSE transport"),
            ("{}", "it needs either"),
        ] {
            let fault_found =
                only(&format!(r#"{{"mcpServers": {{"a": {written}}}}}"#)).unwrap_err();
            assert!(fault_found.starts_with(fault), "{fault_found}");
        }
    }
}
