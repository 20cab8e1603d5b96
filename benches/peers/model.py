"""A scripted model server on loopback: OpenAI chat-completions and Responses, streamed as SSE.

For example:

    with Model([Reply(calls=[Call("bash", {"command": "ls"})]), Reply("Done.")]) as model:
        ...  # point the agent at model.url
        model.wait()
        print(model.requests[0].json()["tools"])
"""

from __future__ import annotations

import itertools
import json
import re
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]

NAME = "mock-model"
CONTEXT_WINDOW = 10_000_000
_OFFERS_TOOLS = re.compile(rb'"tools"\s*:\s*\[\s*\{')
_ids = itertools.count(1)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    """One model response: text, then tool calls. A status other than 200 sends text as an error."""

    text: str = ""
    calls: Sequence[Call] = ()
    chunk: int | None = None  # characters per delta; None sends the text as one delta
    rate: float | None = None  # deltas per second; None is as fast as the client reads
    delay: float = 0.0  # seconds before the first byte
    input_tokens: int = 1000  # reported usage; low, so that nothing compacts
    status: int = 200

    def deltas(self) -> Iterator[str]:
        size, began = self.chunk or len(self.text) or 1, time.monotonic()
        for n, offset in enumerate(range(0, len(self.text), size)):
            if self.rate:
                time.sleep(max(0.0, began + n / self.rate - time.monotonic()))
            yield self.text[offset : offset + size]


@dataclass
class Request:
    path: str
    headers: dict[str, str]
    body: bytes
    received: float  # time.monotonic()
    finished: float | None = None

    def json(self) -> Any:
        return json.loads(self.body)


class Model:
    """Answers each request that offers tools with the next reply of the script.

    Requests without tools (titles, summaries) get `aside` and are kept in `asides`;
    pass aside=None to script those too. A request beyond the script gets HTTP 400.
    """

    def __init__(self, script: Iterable[Reply] = (), aside: Reply | None = Reply("Title")) -> None:
        self.requests: list[Request] = []
        self.asides: list[Request] = []
        self._script, self._aside = deque(script), aside
        self._changed = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def play(self, script: Iterable[Reply]) -> None:
        """Replace the script and forget the recorded requests."""
        with self._changed:
            self._script, self.requests, self.asides = deque(script), [], []

    def wait(self, timeout: float = 60) -> None:
        """Block until every scripted reply has been sent in full."""
        with self._changed:
            if not self._changed.wait_for(
                lambda: not self._script and all(r.finished for r in self.requests[-1:]), timeout
            ):
                raise TimeoutError(f"{len(self._script)} replies unsent after {timeout} s")

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, request: Request) -> Reply:
        with self._changed:
            if self._aside and not _OFFERS_TOOLS.search(request.body):
                self.asides.append(request)
                return self._aside
            self.requests.append(request)
            return self._script.popleft() if self._script else Reply("script ended", status=400)

    def _finish(self, request: Request) -> None:
        with self._changed:
            request.finished = time.monotonic()
            self._changed.notify_all()


def _chat_events(reply: Reply) -> Iterator[str]:
    head = {"id": f"chat_{next(_ids)}", "object": "chat.completion.chunk", "created": 1, "model": NAME}

    def event(delta: Json, finish: str | None = None, **extra: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return f"data: {json.dumps({**head, 'choices': [choice], **extra})}\n\n"

    yield event({"role": "assistant"})
    for delta in reply.deltas():
        yield event({"content": delta})
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        tool = {"index": index, "id": f"call_{next(_ids)}", "type": "function", "function": function}
        yield event({"tool_calls": [tool]})
    used = reply.input_tokens
    usage = {"prompt_tokens": used, "completion_tokens": 10, "total_tokens": used + 10}
    yield event({}, "tool_calls" if reply.calls else "stop", usage=usage)
    yield "data: [DONE]\n\n"


def _responses_events(reply: Reply) -> Iterator[str]:
    head = {"id": f"resp_{next(_ids)}", "object": "response", "created_at": 1, "model": NAME}
    sequence = itertools.count()
    output: list[Json] = []

    def event(kind: str, **fields: Any) -> str:
        data = {"type": f"response.{kind}", "sequence_number": next(sequence), **fields}
        return f"event: response.{kind}\ndata: {json.dumps(data)}\n\n"

    def done(item: Json) -> str:
        output.append({**item, "status": "completed"})
        return event("output_item.done", output_index=len(output) - 1, item=output[-1])

    yield event("created", response={**head, "status": "in_progress", "output": []})
    if reply.text:
        item: Json = {"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant"}
        where = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        part = {"type": "output_text", "text": "", "annotations": []}
        yield event("output_item.added", output_index=0, item={**item, "content": []})
        yield event("content_part.added", part=part, **where)
        for delta in reply.deltas():
            yield event("output_text.delta", delta=delta, **where)
        yield done({**item, "content": [{**part, "text": reply.text}]})
    for call in reply.calls:
        n, index, arguments = next(_ids), len(output), json.dumps(call.arguments)
        item = {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": call.name}
        yield event("output_item.added", output_index=index, item={**item, "arguments": ""})
        yield event("function_call_arguments.delta", item_id=item["id"], output_index=index, delta=arguments)
        yield done({**item, "arguments": arguments})
    used = reply.input_tokens
    usage = {"input_tokens": used, "output_tokens": 10, "total_tokens": used + 10}
    yield event("completed", response={**head, "status": "completed", "output": output, "usage": usage})


class _Server(ThreadingHTTPServer):
    model: Model


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            pass  # clients hang up on interrupt, on exit, and once they have seen the last event

    def do_GET(self) -> None:
        if not self.path.partition("?")[0].endswith("/models"):
            return self._send_json(404, {"error": {"message": "not found"}})
        entry = {"id": NAME, "object": "model", "owned_by": "mock", "context_length": CONTEXT_WINDOW}
        self._send_json(200, {"object": "list", "data": [entry]})

    def do_POST(self) -> None:
        request = Request(self.path, dict(self.headers), self._read_body(), time.monotonic())
        events = {"completions": _chat_events, "responses": _responses_events}.get(self.path.split("/")[-1])
        if not events:
            return self._send_json(404, {"error": {"message": "not found"}})
        reply = self.server.model._begin(request)
        try:
            time.sleep(reply.delay)
            if reply.status != 200:
                return self._send_json(reply.status, {"error": {"message": reply.text}})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for data in map(str.encode, itertools.chain(events(reply), [""])):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        finally:
            self.server.model._finish(request)

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def _send_json(self, status: int, value: Json) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
