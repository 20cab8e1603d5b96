"""An agent's throwaway world (home, repository, mock model) and the accounting of its processes."""

from __future__ import annotations

import contextlib
import ctypes
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import psutil

import workload
from agents import Agent
from model import Model
from terminal import Terminal

_PR_SET_CHILD_SUBREAPER = 36


class Sandbox:
    def __init__(self, agent: Agent, tools: list[Path]) -> None:
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise SystemExit("agents run only in a network namespace that has nothing but loopback")
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons stay our descendants
        self.agent, self.model = agent, Model()
        self.root = Path(tempfile.mkdtemp(prefix="peerbench-"))
        home, tmp, self.repo = (self.root / name for name in ("home", "tmp", "repo"))
        for folder in (home, tmp, self.repo):
            folder.mkdir()
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(tmp),
            "PATH": ":".join([*map(str, tools), "/usr/bin", "/bin"]),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
            "SSH_CONNECTION": "127.0.0.1 50000 127.0.0.1 22",  # some agents adapt to SSH
        }
        for name, content in workload.repository().items():
            (self.repo / name).write_text(content)
        for args in ("init -b main", "add .", "-c user.name=dev -c user.email=dev@localhost commit -m start"):
            subprocess.run(["git", *args.split()], cwd=self.repo, env=self.env, check=True, capture_output=True)
        self.env |= agent.configure(home, self.repo, self.model.url)

    @contextlib.contextmanager
    def terminal(self, argv: list[str], round_trip: float = 0.0) -> Iterator[Terminal]:
        try:
            with Terminal(argv, self.env, self.repo, round_trip=round_trip) as term:
                yield term
        finally:
            _end_tree()

    @contextlib.contextmanager
    def headless(self, prompt: str) -> Iterator[subprocess.Popen[bytes]]:
        """Start one headless turn; its stdout and stderr go to `log()`."""
        try:
            with (self.root / "log").open("wb") as log:
                argv = [*self.agent.headless, prompt]
                yield subprocess.Popen(
                    argv, env=self.env, cwd=self.repo, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                    start_new_session=True,
                )  # fmt: skip
        finally:
            _end_tree()

    def log(self) -> str:
        return (self.root / "log").read_text(errors="replace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)


def _tree() -> list[psutil.Process]:
    """The running agent's processes: one agent runs at a time, so all of our descendants."""
    return psutil.Process().children(recursive=True)


def _end_tree() -> None:
    while processes := _tree():
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(processes, timeout=1)


def memory_mb() -> float:
    """Proportional set size, summed over the tree."""
    total = 0
    for process in _tree():
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def cpu_seconds() -> float:
    """CPU time used so far by the tree, finished children included."""
    total = 0.0
    for process in _tree():
        with contextlib.suppress(psutil.Error, OSError):
            times = process.cpu_times()
            own = time.clock_gettime((~process.pid << 3) | 2)  # the process's CPU clock: finer than ticks
            total += own + times.children_user + times.children_system
    return total
