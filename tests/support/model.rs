//! A model server on loopback that plays a script, in whichever protocol it is asked.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{protocols, wait_until};

/// Holds a reply up until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }
}

/// One response of the model.
#[derive(Clone, Default)]
pub struct Reply {
    pub(super) reasoning: String,
    pub(super) pieces: Vec<Piece>,
    /// Names, and arguments as the model would write them.
    pub(super) calls: Vec<(String, String)>,
    pub(super) hits_limit: bool,
    pub(super) input_tokens: u64,
    /// A status, further header lines and a body, in place of all the above.
    raw: Option<(u16, String, String)>,
    is_cut: bool,
    pace: Duration,
    only_for: Option<String>,
}

#[derive(Clone)]
pub(super) enum Piece {
    Text(String),
    Wait(Gate),
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::default().and_text(text)
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::default().and_call(tool, arguments)
    }

    pub fn shell(command: &str) -> Self {
        Self::call("shell_command", json!({ "command": command }))
    }

    pub fn read(path: &str) -> Self {
        Self::call("read_file", json!({ "path": path }))
    }

    pub fn write(path: &str, content: &str) -> Self {
        Self::call("write_file", json!({ "path": path, "content": content }))
    }

    pub fn alta(args: &[&str]) -> Self {
        Self::call("alta", json!({ "args": args }))
    }

    /// An HTTP error with the usual JSON around `message`.
    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(
            status,
            "content-type: application/json\r\n",
            json!({ "error": { "message": message } }).to_string(),
        )
    }

    /// Exactly these events.
    pub fn events(events: &[Value]) -> Self {
        Self::raw(
            200,
            SSE,
            events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>(),
        )
    }

    /// Each line of `headers` ends in `\r\n`.
    pub fn raw(status: u16, headers: &str, body: impl Into<String>) -> Self {
        Self { raw: Some((status, headers.into(), body.into())), ..Self::default() }
    }

    /// One more delta.
    pub fn and_text(mut self, text: impl Into<String>) -> Self {
        self.pieces.push(Piece::Text(text.into()));
        self
    }

    /// Sends only keep-alives from here until the gate opens.
    pub fn and_wait(mut self, gate: &Gate) -> Self {
        self.pieces.push(Piece::Wait(gate.clone()));
        self
    }

    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.and_raw_call(tool, &arguments.to_string())
    }

    pub fn and_raw_call(mut self, tool: &str, arguments: &str) -> Self {
        self.calls.push((tool.into(), arguments.into()));
        self
    }

    /// Reasoning, signed `signed:TEXT` where the protocol has signatures.
    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    pub fn at_output_limit(self) -> Self {
        Self { hits_limit: true, ..self }
    }

    pub fn counting(self, input_tokens: u64) -> Self {
        Self { input_tokens, ..self }
    }

    /// Sends its deltas this far apart.
    pub fn paced(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// The stream closes before its last events.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }

    /// Waits in the script for a request whose first user message has this text in it.
    pub fn only_for(self, text: &str) -> Self {
        Self { only_for: Some(text.into()), ..self }
    }
}

/// What the server was sent.
#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    /// The texts of the messages with this role, in Chat Completions.
    pub fn said_by(&self, role: &str) -> Vec<String> {
        let messages = self.json()["messages"].as_array().cloned().unwrap_or_default();
        let text =
            |content: &Value| content.as_str().map_or_else(|| content.to_string(), Into::into);
        messages
            .iter()
            .filter(|message| message["role"] == role)
            .map(|message| text(&message["content"]))
            .collect()
    }

    pub fn tool_names(&self) -> Vec<String> {
        let tools = self.json()["tools"].as_array().cloned().unwrap_or_default();
        tools
            .iter()
            .filter_map(|tool| Some(tool.get("function").unwrap_or(tool)["name"].as_str()?.into()))
            .collect()
    }
}

const SSE: &str = "content-type: text/event-stream\r\n";

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    requests: Vec<Request>,
    /// Answers to GETs other than the list of models, by path.
    pages: HashMap<String, Reply>,
    gets: Vec<Request>,
    counts_by_size: bool,
}

#[derive(Clone)]
pub struct Model {
    /// `http://127.0.0.1:PORT`.
    pub origin: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let server = model.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.answer(connection));
            }
        });
        model
    }

    /// What goes in `api_url`.
    pub fn url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    /// Adds to the script. A request beyond its end gets HTTP 400.
    pub fn play(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(replies);
    }

    /// Drops what is left of the replies that are only for this text.
    pub fn forget_script(&self, text: &str) {
        self.state.lock().unwrap().script.retain(|reply| reply.only_for.as_deref() != Some(text));
    }

    /// Drops all that is left of the script.
    pub fn end_script(&self) {
        self.state.lock().unwrap().script.clear();
    }

    /// From now on a prompt counts a token for every four bytes of its request.
    pub fn count_by_size(&self) {
        self.state.lock().unwrap().counts_by_size = true;
    }

    pub fn serve_page(&self, path: &str, page: Reply) {
        self.state.lock().unwrap().pages.insert(path.into(), page);
    }

    /// The POSTs so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn gets(&self) -> Vec<Request> {
        self.state.lock().unwrap().gets.clone()
    }

    /// Waits for the POST with this index.
    #[track_caller]
    pub fn request(&self, index: usize) -> Request {
        wait_until(&format!("the model has request {index}"), || {
            self.state.lock().unwrap().requests.len() > index
        });
        self.requests().swap_remove(index)
    }

    pub fn last_request(&self) -> Request {
        self.requests().pop().expect("the model was never asked")
    }

    /// The tool results in the last request.
    pub fn results(&self) -> Vec<String> {
        self.last_request().said_by("tool")
    }

    fn answer(&self, mut connection: TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let (is_get, request) = read_request(&connection)?;
        let (reply, number) = self.take_reply(is_get, &request);
        let (status, headers, body) = reply.raw.clone().unwrap_or((200, SSE.into(), String::new()));
        connection.write_all(
            format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\n\r\n{body}").as_bytes(),
        )?;
        if reply.raw.is_some() {
            return Ok(());
        }
        let stream = protocols::stream(&request.path, &reply, number);
        let mut send = |events: &[Value]| {
            connection.write_all(
                events
                    .iter()
                    .map(|event| format!("data: {event}\n\n"))
                    .collect::<String>()
                    .as_bytes(),
            )
        };
        send(&stream.opening)?;
        let began = Instant::now();
        for (number, piece) in (0..).zip(&reply.pieces) {
            thread::sleep((reply.pace * number).saturating_sub(began.elapsed()));
            match piece {
                Piece::Text(text) => send(&[(stream.delta)(text)])?,
                Piece::Wait(gate) => {
                    while !gate.0.is_cancelled() {
                        send(&[json!({ "type": "ping" })])?;
                        thread::sleep(Duration::from_millis(10));
                    }
                }
            }
        }
        if !reply.is_cut {
            send(&stream.closing)?;
        }
        Ok(())
    }

    fn take_reply(&self, is_get: bool, request: &Request) -> (Reply, usize) {
        let mut state = self.state.lock().unwrap();
        if is_get {
            state.gets.push(request.clone());
            let models = json!({ "data": [{ "id": "scripted", "context_length": 200_000 }, { "id": "other" }] });
            let listing =
                request.path.contains("/models").then(|| Reply::raw(200, "", models.to_string()));
            return (
                state
                    .pages
                    .get(&request.path)
                    .cloned()
                    .or(listing)
                    .unwrap_or(Reply::error(404, "no such page")),
                0,
            );
        }
        state.requests.push(request.clone());
        let fits = |reply: &Reply| {
            reply.only_for.as_ref().is_none_or(|text| request.said_by("user")[0].contains(text))
        };
        let reply = state.script.iter().position(fits).and_then(|index| state.script.remove(index));
        let mut reply = reply.unwrap_or(Reply::error(400, "the script has ended"));
        if state.counts_by_size {
            reply.input_tokens = request.body.len() as u64 / 4;
        }
        (reply, state.requests.len())
    }
}

pub(super) fn read_request(connection: &TcpStream) -> io::Result<(bool, Request)> {
    let mut reader = BufReader::new(connection);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let first: Vec<_> = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').collect();
    let fields = head.iter().skip(1).filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = String::new();
    reader
        .take(headers.get("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut body)?;
    Ok((first[0] == "GET", Request { path: first[1].into(), headers, body, at: Instant::now() }))
}
