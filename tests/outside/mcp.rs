//! The reference MCP server, over both transports.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::{Reply, World, assert_has, wait_until, world::AUTO};

const SERVER: &str = "mcp-server-everything";

fn exercise(world: &World, entry: Value) -> Vec<String> {
    let servers = json!({"mcpServers": {"all": entry}});
    world.write(world.alta_home.join("mcp.json"), servers.to_string());
    world.configure("[plugins.mcp]\nwait_seconds = 60");
    let call = |tool: &str, arguments| Reply::call(&format!("mcp__all__{tool}"), arguments);
    let results = world.results(
        AUTO,
        [
            call("get-sum", json!({"a": 2, "b": 3})),
            call("get-sum", json!({"a": "two"})),
            call("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2})),
            call("get-resource-reference", json!({})),
            call("get-tiny-image", json!({})),
            call("get-env", json!({})),
        ],
    );
    assert_has(&results[0], "is 5");
    assert_has(&results[1], "Invalid");
    assert_has(&results[2], "completed");
    assert_has(&results[3], "Resource 1");
    assert_has(world.model.last_request().body, "data:image/png;base64,");
    results
}

#[test]
fn over_standard_input_and_output() {
    let mut world = World::new();
    world.set("WORD", "passed on");
    let results = exercise(&world, json!({"command": SERVER, "env": {"GIVEN": "${WORD}"}}));
    assert_has(&results[5], "\"GIVEN\": \"passed on\"");
}

#[test]
fn over_streamable_http() {
    struct Running(std::process::Child);
    impl Drop for Running {
        fn drop(&mut self) {
            let _ = (self.0.kill(), self.0.wait());
        }
    }
    let (world, address) =
        (World::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut server = world.program(SERVER);
    let _running = Running(
        server.arg("streamableHttp").env("PORT", address.port().to_string()).spawn().unwrap(),
    );
    wait_until("it listens", || TcpStream::connect(address).is_ok());
    exercise(&world, json!({"type": "http", "url": format!("http://{address}/mcp")}));
}
