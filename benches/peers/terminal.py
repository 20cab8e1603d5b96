"""Runs a program on a pty that answers terminal queries like a real terminal.

A reader thread only timestamps output and spots queries. Emulation happens later, read by
read, so a time returned here is when the bytes arrived, however slow the emulator is.
All times are time.monotonic().
"""

from __future__ import annotations

import bisect
import contextlib
import os
import queue
import re
import select
import subprocess
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from screen import Screen, split_unfinished

_QUERY = re.compile(
    rb"\x1b(?:\[(?:[>=]?0?c|\??6n|5n|\?996n|\?u|>0?q|1[468]t|\?\d+\$p)"
    rb"|\](?:1[0-9]|4;\d+);\?(?:\x07|\x1b\\)|P\+q[^\x1b]*\x1b\\)"
)
_ANSWERS = {
    b"[c": b"\x1b[?62;22c",  # DA1
    b"[>c": b"\x1b[>1;10;0c",  # DA2
    b"[5n": b"\x1b[0n",  # status
    b"[?996n": b"\x1b[?997;1n",  # dark colour scheme
    b"[?u": b"\x1b[?0u",  # kitty keyboard flags
    b"[>q": b"\x1bP>|peerbench(1)\x1b\\",  # XTVERSION
    b"[16t": b"\x1b[6;16;8t",  # cell size
}
_KNOWN_MODES = {1000, 1002, 1003, 1004, 1006, 1049, 2004, 2026}


class _Replay:
    """A screen that lags behind a list of reads until told to catch up."""

    def __init__(self, reads: list[tuple[float, bytes]], columns: int, rows: int) -> None:
        self.screen, self.done, self._reads = Screen(columns, rows), 0, reads
        self.lock = threading.RLock()

    def advance(self, count: int) -> Screen:
        with self.lock:
            for _, data in self._reads[self.done : count]:
                self.screen.feed(data)
                self.done += 1
        return self.screen


class Terminal:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path | str | None = None,
        columns: int = 120,
        rows: int = 40,
        round_trip: float = 0.0,  # seconds by which each answer to a query is delayed
    ) -> None:
        self.reads: list[tuple[float, bytes]] = []
        self.bytes_written = 0
        self._round_trip = round_trip
        self._view = _Replay(self.reads, columns, rows)
        self._cursor_view = _Replay(self.reads, columns, rows)  # for queries, so they never advance _view
        self._queries: queue.SimpleQueue[tuple[float, bytes, int] | None] = queue.SimpleQueue()
        self._arrived = threading.Condition()
        self._closing = False
        self._fd, child = os.openpty()
        termios.tcsetwinsize(child, (rows, columns))
        modes = termios.tcgetattr(child)
        modes[3] &= ~termios.ECHO  # so that any echo is the program's own
        termios.tcsetattr(child, termios.TCSANOW, modes)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *argv],
            env={"TERM": "xterm-256color", **env},
            cwd=cwd,
            stdin=child,
            stdout=child,
            stderr=child,
        )
        os.close(child)
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._read, self._write_answers)]
        for thread in self._threads:
            thread.start()

    def send(self, keys: str) -> float:
        """Type keys; returns when they were typed."""
        now = time.monotonic()
        os.write(self._fd, keys.encode())
        return now

    def resize(self, columns: int, rows: int) -> None:
        for view in (self._view, self._cursor_view):
            with view.lock:
                view.advance(len(self.reads)).resize(rows, columns)
        termios.tcsetwinsize(self._fd, (rows, columns))

    def is_raw(self) -> bool:
        """Whether the program has left line mode, and so can read single keys."""
        return not termios.tcgetattr(self._fd)[3] & termios.ICANON

    def output(self, since: float = 0.0) -> bytes:
        return b"".join(data for at, data in self.reads if at >= since)

    def text(self) -> str:
        """The screen as it is now."""
        return self._view.advance(len(self.reads)).text()

    def settle(self, quiet: float = 0.5, timeout: float = 10) -> bool:
        """Wait until nothing has been written for `quiet` seconds; False if that never happens."""
        began = time.monotonic()
        while (due := max(began, self.reads[-1][0] if self.reads else 0) + quiet) > time.monotonic():
            if due > began + timeout:
                return False
            time.sleep(max(0.0, due - time.monotonic()))
        return True

    def wait_for(self, text: str, timeout: float = 30) -> float:
        """Arrival time of the read that put `text` on screen (of the last one seen, if already there)."""
        deadline, view = time.monotonic() + timeout, self._view
        while True:
            over = time.monotonic() > deadline or not self._threads[0].is_alive()
            for count in range(view.done, len(self.reads) + 1):
                if count and text in view.advance(count).text():
                    return self.reads[count - 1][0]
            if over:
                raise TimeoutError(f"{text!r} never appeared on this screen:\n{self.text().rstrip()}")
            self.settle(0.03, 1.0)  # keep off the CPU while the program is drawing

    def wait_for_output(self, text: str, timeout: float = 30, since: float = 0.0) -> bool:
        """Wait until `text` occurs in the raw output. Emulates nothing, so it disturbs no timing."""
        deadline, wanted, tail = time.monotonic() + timeout, text.encode(), b""
        seen = bisect.bisect_left(self.reads, (since, b""))
        with self._arrived:
            while True:
                new = self.reads[seen:]
                seen, tail = seen + len(new), tail[-len(wanted) :] + b"".join(data for _, data in new)
                if wanted in tail:
                    return True
                if time.monotonic() >= deadline:
                    return False
                self._arrived.wait(deadline - time.monotonic())

    def close(self) -> None:
        """End the program (SIGTERM, then SIGKILL) and close the pty."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self.process.kill()
        self.process.wait()
        self._closing = True
        self._queries.put(None)
        for thread in self._threads:
            thread.join(2)
        os.close(self._fd)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self) -> None:
        held = b""
        while not self._closing:
            if not select.select([self._fd], [], [], 0.1)[0]:
                continue
            try:
                data = os.read(self._fd, 1 << 16)
            except OSError:
                return  # the program has closed its end
            now, done = time.monotonic(), 0
            self.bytes_written += len(data)
            data, held = split_unfinished(held + data)
            for query in _QUERY.finditer(data):
                self.reads.append((now, data[done : query.end()]))
                done = query.end()
                self._queries.put((now + self._round_trip, query[0][1:], len(self.reads)))
            if data[done:]:
                self.reads.append((now, data[done:]))
            with self._arrived:
                self._arrived.notify_all()

    def _answer(self, query: bytes, reads_before: int) -> bytes:
        screen = self._cursor_view.screen
        if query in (b"[6n", b"[?6n"):
            self._cursor_view.advance(reads_before)
            return b"\x1b%s%d;%dR" % (query[:-2], screen.cursor.y + 1, min(screen.cursor.x + 1, screen.columns))
        if query == b"[14t":
            return b"\x1b[4;%d;%dt" % (screen.lines * 16, screen.columns * 8)
        if query == b"[18t":
            return b"\x1b[8;%d;%dt" % (screen.lines, screen.columns)
        if query.endswith(b"$p"):  # DECRQM
            mode = int(query[2:-2])
            return b"\x1b[?%d;%d$y" % (mode, 2 if mode in _KNOWN_MODES else 0)
        if query.startswith(b"]"):  # OSC colours: light on dark
            level = b"1c1c" if query.startswith((b"]11;", b"]4;0;")) else b"d0d0"
            return b"\x1b" + query.replace(b"?", b"rgb:" + b"/".join([level] * 3))
        if query.startswith(b"P"):  # XTGETTCAP: no such capability
            return b"\x1bP0+r\x1b\\"
        return _ANSWERS.get(query.replace(b"0", b""), b"")

    def _write_answers(self) -> None:
        for due, query, reads_before in iter(self._queries.get, None):
            answer = self._answer(query, reads_before)
            time.sleep(max(0.0, due - time.monotonic()))
            with contextlib.suppress(OSError):
                os.write(self._fd, answer)
