//! An MCP server on loopback, over streamable HTTP, that is its own OAuth server too.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::prelude::*;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::model::{Request, read_request};

#[derive(Clone)]
pub struct McpServer {
    pub origin: String,
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    has_shrunk: bool,
    /// The number of the one token that it takes, if it wants any.
    token: Option<u32>,
    challenge: String,
}

fn fields(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("http://form/?{query}")).unwrap().query_pairs().into_owned().collect()
}

impl McpServer {
    /// Its tools are `echo`, `hang`, and `shrink`, after which it has only `rest`.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url: format!("{origin}/mcp"), origin, state: Arc::default() };
        let shared = server.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = shared.clone();
                thread::spawn(move || server.answer(connection));
            }
        });
        server
    }

    /// The messages with this method that it has accepted.
    pub fn received(&self, method: &str) -> Vec<Request> {
        let all = self.state.lock().unwrap().requests.clone();
        all.into_iter().filter(|request| request.json()["method"] == method).collect()
    }

    /// From now on it takes only a token that it has yet to hand out.
    pub fn require_token(&self) {
        *self.state.lock().unwrap().token.get_or_insert(0) += 1;
    }

    /// Plays the user who agrees on this page. Gives the address that their browser ends at.
    pub fn authorize(&self, page: &str) -> String {
        let asked = fields(page.split_once("/authorize?").unwrap().1);
        assert_eq!([&*asked["client_id"], &asked["resource"]], ["registered", &self.url]);
        self.state.lock().unwrap().challenge.clone_from(&asked["code_challenge"]);
        format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"])
    }

    /// Plays a browser on this machine.
    pub fn visit(address: &str) {
        let (host, path) = address.trim_start_matches("http://").split_once('/').unwrap();
        write!(TcpStream::connect(host).unwrap(), "GET /{path} HTTP/1.1\r\n\r\n").unwrap();
    }

    fn answer(&self, mut connection: TcpStream) -> io::Result<()> {
        let ((is_get, request), origin) = (read_request(&connection)?, &self.origin);
        let mut state = self.state.lock().unwrap();
        let bearer = state.token.map(|number| format!("Bearer token-{number}"));
        let (status, body) = match request.path.as_str() {
            "/mcp"
                if bearer.is_some() && request.headers.get("authorization") != bearer.as_ref() =>
            {
                (401, json!({}))
            }
            "/mcp" if is_get => (405, json!({})),
            "/mcp" if request.json()["id"].is_null() => {
                state.requests.push(request);
                (202, json!({}))
            }
            "/mcp" => {
                let (messages, ends) = state.reply(request);
                drop(state);
                let events: String = messages.iter().map(|it| format!("data: {it}\n\n")).collect();
                let head =
                    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
                connection.write_all(format!("{head}\r\n\r\n{events}").as_bytes())?;
                return if ends { Ok(()) } else { connection.read(&mut [0]).map(drop) };
            }
            "/resource" => {
                (200, json!({ "resource": self.url, "authorization_servers": [origin] }))
            }
            path if path.starts_with("/.well-known/oauth-protected-resource") => {
                (200, json!({ "resource": self.url, "authorization_servers": [origin] }))
            }
            "/.well-known/oauth-authorization-server" => (
                200,
                json!({
                    "issuer": origin,
                    "authorization_endpoint": format!("{origin}/authorize"),
                    "token_endpoint": format!("{origin}/token"),
                    "registration_endpoint": format!("{origin}/register"),
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            "/register" => (
                201,
                json!({ "client_id": "registered", "redirect_uris": request.json()["redirect_uris"] }),
            ),
            "/token" => state.grant(&fields(&request.body)),
            _ => (404, json!({})),
        };
        let challenge = format!("www-authenticate: Bearer resource_metadata=\"{origin}/resource\"");
        let head = format!("HTTP/1.1 {status} X\r\ncontent-type: application/json\r\n{challenge}");
        connection.write_all(format!("{head}\r\nconnection: close\r\n\r\n{body}").as_bytes())
    }
}

impl State {
    fn grant(&self, form: &HashMap<String, String>) -> (u16, Value) {
        let proof =
            form.get("code_verifier").map(|it| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(it)));
        if proof.as_ref() != Some(&self.challenge)
            && form.get("refresh_token").is_none_or(|it| it != "renew")
        {
            return (400, json!({ "error": "invalid_grant" }));
        }
        let token = format!("token-{}", self.token.unwrap_or(0));
        (200, json!({ "access_token": token, "token_type": "Bearer", "refresh_token": "renew" }))
    }

    /// The messages of a response's stream, and whether it then ends.
    fn reply(&mut self, request: Request) -> (Vec<Value>, bool) {
        let asked = request.json();
        self.requests.push(request);
        let (params, id) = (&asked["params"], &asked["id"]);
        let result = |result: Value| json!({ "jsonrpc": "2.0", "id": id, "result": result });
        let notice = |method: &str, params: Value| json!({ "jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params });
        let echo =
            result(json!({ "content": [{ "type": "text", "text": params["arguments"]["text"] }] }));
        let messages = match (asked["method"].as_str().unwrap(), params["name"].as_str()) {
            ("initialize", _) => vec![result(json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": { "tools": { "listChanged": true } },
                "serverInfo": { "name": "scripted", "version": "1" },
            }))],
            ("tools/list", _) => {
                let names =
                    if self.has_shrunk { &["rest"][..] } else { &["shrink", "echo", "hang"] };
                let tool = |name| json!({ "name": name, "inputSchema": { "type": "object" } });
                vec![result(json!({ "tools": names.iter().map(tool).collect::<Vec<_>>() }))]
            }
            (_, Some("hang")) => {
                let news = json!({ "progressToken": params["_meta"]["progressToken"], "progress": 1, "message": "warming up" });
                return (vec![notice("progress", news)], false);
            }
            (_, Some("shrink")) => {
                self.has_shrunk = true;
                vec![notice("tools/list_changed", json!({})), echo]
            }
            _ => vec![echo],
        };
        (messages, true)
    }
}
