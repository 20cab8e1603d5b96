"""A text-only terminal emulator: pyte, plus the xterm sequences it lacks."""

from __future__ import annotations

import re
from typing import Any

import pyte

# Colours, control strings and extended CSI: none changes the text, and pyte misreads several.
_IGNORED = re.compile(
    rb"\x1b(?:\[[0-9;:]*m|\[[<=>][0-?]*[ -/]*[@-~]|\[[0-?]*[ -/]+[@-~]|\[\?[0-9;]*[^hl0-9;$]"
    rb"|[\]P_^][^\x07\x1b]*(?:\x07|\x1b\\))"
)
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|[\]P_^][^\x07\x1b]*\x1b?)?\Z")


def split_unfinished(data: bytes) -> tuple[bytes, bytes]:
    """Split off a trailing escape sequence that the next read will complete."""
    match = _UNFINISHED.search(data)
    return (data[: match.start()], match[0]) if match else (data, b"")


class _Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down", "b": "repeat"}
    csi |= {"s": "save_cursor_csi", "u": "restore_cursor_csi"}
    events = pyte.ByteStream.events | set(csi.values())


class Screen(pyte.Screen):
    def __init__(self, columns: int, rows: int) -> None:
        super().__init__(columns, rows)
        self._stream = _Stream(self)
        self._last_drawn = " "
        self._rows: dict[int, str] = {}
        self._primary: tuple[Any, int, int] | None = None

    def feed(self, data: bytes) -> None:
        self._stream.feed(_IGNORED.sub(b"", data))

    def text(self) -> str:
        for y in self.dirty:
            self._rows[y] = "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()
        self.dirty.clear()
        return "\n".join(self._rows.get(y, "") for y in range(self.lines))

    def draw(self, data: str) -> None:
        super().draw(data)
        self._last_drawn = data[-1:]

    def repeat(self, count: int = 1) -> None:
        self.draw(self._last_drawn * (count or 1))

    def scroll_up(self, count: int = 1) -> None:
        self._scroll(self.margins.bottom if self.margins else self.lines - 1, self.index, count)

    def scroll_down(self, count: int = 1) -> None:
        self._scroll(self.margins.top if self.margins else 0, self.reverse_index, count)

    def _scroll(self, edge: int, step: Any, count: int) -> None:
        y, self.cursor.y = self.cursor.y, edge
        for _ in range(count or 1):
            step()
        self.cursor.y = y

    def save_cursor_csi(self, *_: int) -> None:
        self.save_cursor()

    def restore_cursor_csi(self, *_: int) -> None:
        self.restore_cursor()

    def set_mode(self, *modes: int, **kwargs: Any) -> None:
        if 1049 in modes and not self._primary:
            self._primary = (self.buffer.copy(), self.cursor.x, self.cursor.y)
            self.buffer.clear()
            self.dirty.update(range(self.lines))
        super().set_mode(*modes, **kwargs)

    def reset_mode(self, *modes: int, **kwargs: Any) -> None:
        if 1049 in modes and self._primary:
            (self.buffer, self.cursor.x, self.cursor.y), self._primary = self._primary, None
            self.dirty.update(range(self.lines))
        super().reset_mode(*modes, **kwargs)
