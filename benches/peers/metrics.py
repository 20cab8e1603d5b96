"""The measurements. Each takes one sample of its rows; lower is better in every row."""

from __future__ import annotations

import functools
import itertools
import random
import statistics
import string
import threading
import time
from collections.abc import Callable
from pathlib import Path

import workload
from model import Reply
from sandbox import Sandbox, cpu_seconds, memory_mb
from terminal import Terminal

Sample = dict[str, float]

# No agent draws these by itself and no diffing renderer can split them, so the raw output
# tells when to look at the screen.
TYPED, LAST_WORD = "Ж", "Ω"
PATIENCE = 120.0  # seconds for any one step
BACKSPACE = "\x7f"


def _type_until_echo(term: Terminal) -> float:
    """Type as soon as keys can be read, again every 20 ms in case they are dropped; when one showed."""
    typed, began = 0, time.monotonic()
    while time.monotonic() < began + PATIENCE and term.process.poll() is None:
        if not term.is_raw():
            time.sleep(0.0005)
            continue
        term.send(TYPED)
        typed += 1
        if term.wait_for_output(TYPED, 0.02, since=began):
            break
    echoed = term.wait_for(TYPED, 2)
    term.settle(0.3, 2)
    term.send(BACKSPACE * typed)
    return echoed


def _ready(term: Terminal, rest: float = 2.0) -> None:
    _type_until_echo(term)
    time.sleep(rest)  # let start-up work finish


def _submit(term: Terminal, prompt: str) -> float:
    term.send(prompt)
    time.sleep(0.3)  # an Enter any sooner is taken as part of a paste
    return term.send("\r")


def _turn(box: Sandbox, term: Terminal, script: list[Reply]) -> None:
    box.model.play(script)
    _submit(term, "go on")
    box.model.wait(PATIENCE)
    term.settle(0.5, 30)


def _headless(box: Sandbox, script: list[Reply], watch: Callable[[], None] | None = None) -> float:
    """Seconds from spawn to exit; `watch` is called repeatedly meanwhile."""
    box.model.play(script)
    began = time.monotonic()
    with box.headless("go on") as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            while watch and process.poll() is None:
                watch()
            status = process.wait()
        finally:
            watchdog.cancel()
        elapsed = time.monotonic() - began
    if status or len(box.model.requests) != len(script):
        raise RuntimeError(f"exit status {status} after {len(box.model.requests)} requests:\n{box.log()[-2000:]}")
    return elapsed


def _keystrokes(term: Terminal) -> tuple[float, float, float]:
    """p50 ms, p99 ms and bytes per key, over two lines of 50 letters typed 60-100 ms apart."""
    rng, latencies, written = random.Random(0), [], 0
    for anchor in ("Б", "Д"):
        term.send(anchor)
        term.wait_for(anchor)
        term.settle(0.3, 2)
        letters, before, sent = "".join(rng.choices(string.ascii_lowercase, k=50)), term.bytes_written, []
        for letter in letters:
            sent.append(term.send(letter))
            time.sleep(rng.uniform(0.06, 0.1))
        term.settle(0.2, 2)
        written += term.bytes_written - before
        latencies += [term.wait_for(anchor + letters[: n + 1]) - at for n, at in enumerate(sent)]
        term.send(BACKSPACE * 51)
        term.settle(0.3, 2)
    cuts = statistics.quantiles(latencies, n=100, method="inclusive")
    return cuts[49] * 1000, cuts[98] * 1000, written / len(latencies)


def warm_up(box: Sandbox) -> None:
    """Get first-run work (databases, compile caches, the page cache) out of the way."""
    _headless(box, [Reply("Done.")])
    with box.terminal(box.agent.tui) as term:
        _ready(term)
        _turn(box, term, [Reply("Done.")])


def start(box: Sandbox) -> Sample:
    sample = {}
    for row, round_trip in (("start (ms)", 0.0), ("start, 150 ms round trip (ms)", 0.15)):
        with box.terminal(box.agent.tui, round_trip) as term:
            sample[row] = (_type_until_echo(term) - term.started) * 1000
    return sample


def idle(box: Sandbox) -> Sample:
    with box.terminal(box.agent.tui) as term:
        _ready(term, rest=5)
        memory, cpu, written = memory_mb(), cpu_seconds(), term.bytes_written
        time.sleep(10)
        return {
            "idle memory (MB)": memory,
            "idle CPU in 10 s (ms)": (cpu_seconds() - cpu) * 1000,
            "idle output in 10 s (B)": term.bytes_written - written,
        }


def keystroke(box: Sandbox) -> Sample:
    with box.terminal(box.agent.tui) as term:
        _ready(term, rest=5)
        if box.agent.view_command:
            _submit(term, box.agent.view_command)
            term.settle(0.5, 2)
        return dict(zip(("key echo p50 (ms)", "key echo p99 (ms)", "key output (B)"), _keystrokes(term)))


def stream(box: Sandbox) -> Sample:
    answer = workload.markdown(11_500, LAST_WORD)
    with box.terminal(box.agent.tui) as term:
        _ready(term)
        _turn(box, term, [Reply("Done.")])
        box.model.play([Reply(answer, chunk=4, rate=200)])
        cpu, written = cpu_seconds(), term.bytes_written
        _submit(term, "explain")
        term.wait_for_output(LAST_WORD, 45)  # the answer takes 15 s to send
        term.settle(0.5, 3)
        cpu, written = cpu_seconds() - cpu, term.bytes_written - written
        term.wait_for(LAST_WORD, 0)
    return {
        "stream output (KB)": written / 1000,
        "stream output / answer size": written / len(answer.encode()),
        "stream CPU (s)": cpu,
    }


def burst(box: Sandbox) -> Sample:
    with box.terminal(box.agent.tui) as term:
        _ready(term)
        _turn(box, term, [Reply("Done.")])
        box.model.play([Reply(workload.markdown(200_000, LAST_WORD))])
        _submit(term, "explain")
        term.wait_for_output(LAST_WORD, PATIENCE)
        return {"200 KB answer on screen (ms)": (term.wait_for(LAST_WORD, 5) - box.model.requests[0].received) * 1000}


def headless(box: Sandbox) -> Sample:
    wall = _headless(box, [Reply("Done.")])
    memory: list[float] = []
    _headless(box, [Reply("Done.", delay=0.3)], watch=lambda: memory.append(memory_mb()))
    calls = [Reply(calls=[box.agent.shell(f"printf 'ran%s' {n}")]) for n in range(50)]
    wall_50 = _headless(box, [*calls, Reply("Done.")])
    first, *_, last = box.model.requests
    if not all(b"ran%d" % n in last.body for n in range(50)):
        raise RuntimeError("some commands' output never reached the model")
    return {
        "headless turn (ms)": wall * 1000,
        # Held for two samples: between vfork and exec, a child shows its parent's memory a second time.
        "headless peak memory (MB)": max(map(min, itertools.pairwise(memory))),
        "headless, 50 tool calls (ms)": wall_50 * 1000,
        "per tool call (ms)": (last.received - first.received) * 1000 / 50,
    }


def request(box: Sandbox) -> Sample:
    with box.terminal(box.agent.tui) as term:
        _ready(term)
        _turn(box, term, [Reply("Done.")])
    return {"first request (B)": len(box.model.requests[0].body)}


@functools.cache
def _build_history(box: Sandbox, turns: int = 20, calls: int = 25) -> float:
    """Hold one long conversation in the TUI; returns the seconds per tool call in its last turn."""
    with box.terminal(box.agent.tui) as term:
        _ready(term)
        for turn in range(turns):
            script = [
                Reply(workload.prose(2, seed=n), [box.agent.shell(f"printf 'ran%s.' {n}; cat note{n % 20}.txt")])
                for n in range(turn * calls, (turn + 1) * calls)
            ]
            ending = LAST_WORD if turn == turns - 1 else "Done."
            _turn(box, term, [*script, Reply(workload.markdown(1500, ending, seed=turn))])
        term.wait_for_output(LAST_WORD, PATIENCE)
        time.sleep(2)
    first, *_, last = box.model.requests
    if not all(b"ran%d." % n in last.body for n in range(turns * calls)):
        raise RuntimeError("the history was compacted, or some commands did not run")
    return (last.received - first.received) / calls


def long(box: Sandbox) -> Sample:
    per_call = _build_history(box)
    with box.terminal(box.agent.resume) as term:
        since = 0.0
        for cue, keys in box.agent.resume_keys:
            term.wait_for_output(cue, PATIENCE, since)
            since = term.send(keys)
        term.wait_for_output(LAST_WORD, PATIENCE)
        echoed = _type_until_echo(term)
        term.wait_for(LAST_WORD, 0)
        time.sleep(5)
        memory = memory_mb()
        p50, p99, _ = _keystrokes(term)
        box.model.play([Reply(LAST_WORD)])
        entered = _submit(term, "go on")
        box.model.wait(PATIENCE)
        time.sleep(2)  # let it save the turn
    sent = box.model.requests[0]
    if b"ran0." not in sent.body:
        raise RuntimeError("the resumed conversation has lost its history")
    return {
        "long: resume (ms)": (echoed - term.started) * 1000,
        "long: memory (MB)": memory,
        "long: key echo p50 (ms)": p50,
        "long: key echo p99 (ms)": p99,
        "long: Enter to request (ms)": (sent.received - entered) * 1000,
        "long: per tool call (ms)": per_call * 1000,
    }


def size(box: Sandbox) -> Sample:
    files: list[Path] = [file for root in box.agent.files for file in (root, *root.rglob("*"))]
    return {"installed size (MB)": sum(file.lstat().st_size for file in files if file.is_file()) / 1e6}


METRICS: dict[str, Callable[[Sandbox], Sample]] = {
    metric.__name__: metric for metric in (start, idle, keystroke, stream, burst, headless, request, long, size)
}
SAMPLED_ONCE = {"request", "size"}
