use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::providers::{Protocol, Response};

fn decoded(protocol: Protocol, chunks: Vec<Vec<u8>>) -> Result<Option<Response>, ProviderError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let mut ignore = |_, _: &str| {};
    let mut reply = Assembler::new(&mut ignore);
    let bytes = stream::iter(chunks.into_iter().map(|chunk| io::Result::Ok(chunk.into())));
    runtime.block_on(async {
        decode(protocol.wire(), bytes, Patience::new(FIRST_CONTENT), &mut reply).await
    })?;
    Ok(reply.into_response(String::new()))
}

fn plainly(events: &[Value]) -> Vec<Vec<u8>> {
    events.iter().map(|event| format!("data: {event}\n\n").into_bytes()).collect()
}

/// The names and arguments of the calls that these pieces make, each sent as its own event.
fn calls(pieces: Value) -> Vec<String> {
    let mut events: Vec<_> = pieces
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!({"choices": [{"delta": {"tool_calls": [it]}}]}))
        .collect();
    events.push(json!({"choices": [{"finish_reason": "stop"}]}));
    let reply = decoded(Protocol::OpenAiChat, plainly(&events)).unwrap().unwrap().reply;
    let ids: std::collections::HashSet<_> =
        reply.calls().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    assert_eq!(ids.len(), reply.calls().count(), "every call has an id of its own");
    reply.calls().map(|call| format!("{} {}", call.name, call.arguments)).collect()
}

#[test]
fn bent_tool_calls_are_read_as_they_were_meant() {
    let piece = |index: Value, id: Value, name: Value, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    macro_rules! pieces {
        ($(($index:tt, $id:tt, $name:tt, $arguments:tt)),*) => {
            calls(json!([$(piece(json!($index), json!($id), json!($name), json!($arguments))),*]))
        };
    }
    let two = ["a [1]", "a [2]"];
    assert_eq!(
        pieces![
            (0, "x", "a", "[1"),
            (1, "y", "a", "[2"),
            (0, null, null, "]"),
            (1, null, null, "]")
        ],
        two
    );
    assert_eq!(
        pieces![(0, "x", "a", "[1]"), (0, "y", "a", "[2"), (0, "", "", "]")],
        two,
        "a shared index"
    );
    assert_eq!(
        pieces![(0, "x", "a", "[1"), (0, "y", "a", "[2"), (0, "x", null, "]"), (0, "y", null, "]")],
        two
    );
    assert_eq!(pieces![(null, null, "a", "[1]"), (null, null, "a", "[2]")], two, "no index, no id");
    assert_eq!(pieces![(0, "x", "a", "[1]"), (1, "x", "a", "[2]")], two, "a shared id");
    assert_eq!(pieces![("0", 7, "a", [1]), ("1", 8, "a", [2])], two, "other JSON types");
    assert_eq!(pieces![(0, "x", "a", "[1"), (0, "x", "a", "]")], ["a [1]"], "a repeated name");
    assert_eq!(
        pieces![(0, "x", "a", "[1"), (0, "y", null, "]")],
        ["a [1]"],
        "an id for each piece"
    );
    assert_eq!(pieces![(0, "x", "a", "{}"), (0, null, null, "{\"b\":1}")], ["a {\"b\":1}"]);
    assert_eq!(pieces![(0, "x", "a", null)], ["a "], "arguments are never invented");
}

fn sample(protocol: Protocol, said: &str) -> Vec<Value> {
    match protocol {
        Protocol::OpenAiChat => vec![
            json!({"choices": [{"delta": {"content": said}}]}),
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
        ],
        Protocol::Anthropic => vec![
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": said}}),
            json!({"type": "message_stop"}),
        ],
        Protocol::OpenAiResponses | Protocol::AzureOpenAi => vec![
            json!({"type": "response.output_text.delta", "delta": said}),
            json!({"type": "response.completed", "response": {}}),
        ],
        Protocol::GoogleGenAi => vec![
            json!({"candidates": [{"content": {"parts": [{"text": said}]}}]}),
            json!({"candidates": [{"finishReason": "STOP"}]}),
        ],
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let words = "type|choices|delta|tool_calls|function|index|id|name|arguments|reasoning|reasoning_details|content|content_block|content_block_start|content_block_delta|content_block_stop|thinking|tool_use|item|response.output_item.done|message|function_call|candidates|parts|functionCall|text|usage";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        words.prop_map(Value::from)
    ];
    leaf.prop_recursive(6, 64, 8, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((words, inner), 0..10).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_legal_framing_cut_at_any_byte_gives_the_same_answer(
        protocol in prop::sample::select(&Protocol::ALL[..]),
        said in "\\PC{1,40}",
        line_end in "\n|\r\n|\r",
        space in " ?",
        start in "\u{feff}?",
        between in "(: ping\n|id: 4\n|retry: 10\n|event: message\n)?",
        spread in any::<bool>(),
        piece in 1_usize..9,
    ) {
        let frame = |event: &Value| {
            let json = if spread { format!("{event:#}") } else { event.to_string() };
            let data: String = json.lines().map(|line| format!("data:{space}{line}\n")).collect();
            format!("{between}{data}\n").replace('\n', &line_end)
        };
        let body = start + &sample(protocol, &said).iter().map(frame).collect::<String>();
        let response = decoded(protocol, body.as_bytes().chunks(piece).map(Vec::from).collect()).unwrap().unwrap();
        prop_assert_eq!((response.reply.text(), response.finish), (said, Finish::Complete));
    }

    #[test]
    fn a_stream_cut_short_is_never_a_finished_answer(protocol in prop::sample::select(&Protocol::ALL[..]), cut in any::<prop::sample::Index>()) {
        let body = plainly(&sample(protocol, "whole")).concat();
        let kept = body[..cut.index(body.len() - 2)].to_vec();
        prop_assert!(!matches!(decoded(protocol, vec![kept]), Ok(Some(_))));
    }

    #[test]
    fn a_stream_with_any_bytes_changed_ends_without_a_panic(protocol in prop::sample::select(&Protocol::ALL[..]), changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6), piece in 1_usize..40) {
        let mut body = plainly(&sample(protocol, "界面 and é")).concat();
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut body) = byte);
        let _ = decoded(protocol, body.chunks(piece).map(Vec::from).collect());
    }

    #[test]
    fn events_of_any_shape_leave_the_answer_readable(protocol in prop::sample::select(&Protocol::ALL[..]), noise in prop::collection::vec(any_json(), 0..4)) {
        let events = [noise, sample(protocol, "end")].concat();
        prop_assert!(decoded(protocol, plainly(&events)).unwrap().unwrap().reply.text().ends_with("end"));
    }
}
