//! Every protocol against aimock, a model server that others wrote.

use std::{
    io::{BufRead, BufReader},
    net::{TcpListener, TcpStream},
    process::Child,
};

use serde_json::{Value, json};

use crate::support::{World, assert_has, wait_until, world::AUTO};

const PROTOCOLS: [&str; 5] =
    ["openai-chat", "anthropic", "openai-responses", "google-genai", "azure-openai"];

/// Ends its process when dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// A world with a provider of each protocol, named after it, and the address that they all have.
fn start(fixtures: Vec<Value>) -> (World, Server, String) {
    let world = World::unconfigured();
    let file = world.write(
        world.elsewhere().join("fixtures.json"),
        json!({ "fixtures": fixtures }).to_string(),
    );
    let mut command = world.program("llmock");
    let mut child =
        command.args(["--port", "0", "--chunk-size", "7", "--fixtures"]).arg(file).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    let address =
        lines.find_map(|line| Some(line.split_once("http://")?.1.trim().to_owned())).unwrap();
    std::thread::spawn(move || lines.count());
    for protocol in PROTOCOLS {
        world.configure(&format!("[providers.{protocol}]\ntype = \"{protocol}\"\napi_url = \"http://{address}\"\napi_key = \"k\"\nmodel = \"m\""));
    }
    (world, Server(child), address)
}

#[test]
fn a_tool_call_and_its_result_make_the_round() {
    let call = json!({"name": "write_file", "arguments": json!({"path": "made", "content": "é \"quoted\"\n"}).to_string()});
    let (world, _server, _) = start(vec![
        json!({"match": {"hasToolResult": true}, "response": {"content": "It is **written**."}}),
        json!({"match": {"userMessage": "go"}, "response": {"toolCalls": [call]}}),
    ]);
    for protocol in PROTOCOLS {
        let ran = world.run(&[AUTO, &["--model", protocol]].concat()).succeeds();
        assert_eq!(ran.stdout, "It is **written**.\n", "{protocol}");
        assert_eq!(world.read("made"), "é \"quoted\"\n", "{protocol}");
        std::fs::remove_file(world.project.join("made")).unwrap();
    }
}

#[test]
fn a_429_and_a_cut_stream_are_each_tried_again() {
    let script = |protocol| {
        let turn = |index| json!({"userMessage": protocol, "sequenceIndex": index});
        [
            json!({"match": turn(0), "response": {"error": {"message": "Slow down", "type": "rate_limit_error"}, "status": 429, "retryAfter": 0}}),
            json!({"match": turn(1), "response": {"content": "cut ".repeat(50)}, "truncateAfterChunks": 8, "latency": 5}),
            json!({"match": turn(2), "response": {"content": "Whole."}}),
        ]
    };
    let (world, _server, _) = start(PROTOCOLS.into_iter().flat_map(script).collect());
    for protocol in PROTOCOLS {
        let ran =
            world.altatui(&["run", "--model", protocol, protocol]).exits(0, "Slow down (HTTP 429)");
        assert_has(&ran.stderr, "(2 of 6)");
        assert_eq!(ran.stdout, "Whole.\n", "{protocol}");
    }
}

#[test]
fn a_private_certificate_authority_is_trusted_only_when_named() {
    let (mut world, _server, address) =
        start(vec![json!({"match": {"userMessage": "go"}, "response": {"content": "Secure."}})]);
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let script = format!(
        "openssl req -x509 {key} -subj /CN=ca -keyout ca.key -out ca.pem &&
         openssl req -x509 {key} -subj /CN=server -CA ca.pem -CAkey ca.key -keyout server.key -out server.pem \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    assert!(world.program("sh").args(["-c", &script]).status().unwrap().success());
    let secure = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let listen = format!(
        "OPENSSL-LISTEN:{},bind=127.0.0.1,fork,cert=server.pem,key=server.key,verify=0",
        secure.port()
    );
    let _tls =
        Server(world.program("socat").args([listen, format!("TCP:{address}")]).spawn().unwrap());
    wait_until("socat listens", || TcpStream::connect(secure).is_ok());

    world.configure(&format!("[providers.corp]\napi_url = \"https://{secure}\"\nmodel = \"m\""));
    world.run(&["--model", "corp"]).exits(1, "certificate");
    world.set("SSL_CERT_FILE", world.project.join("ca.pem"));
    assert_eq!(world.run(&["--model", "corp"]).succeeds().stdout, "Secure.\n");
}
