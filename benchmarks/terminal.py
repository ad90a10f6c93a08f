"""A program in a pseudo-terminal of 160×45, timed by what it paints."""

import codecs
import os
import pty
import re
import select
import statistics
import subprocess
import sys
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil

_ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")
_KEPT = 100_000  # characters; searching all that a long load paints would slow it


class Terminal:
    def __init__(self, *arguments: object) -> None:
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (45, 160))
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._painted = ""
        self.first_paint = self.last_paint = 0.0
        """Seconds after the last key; 0 if it has painted nothing."""
        self._began = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env={**os.environ, "TERM": "xterm-256color", "COLUMNS": "160", "LINES": "45"},
        )
        os.close(slave)

    def press(self, keys: str) -> None:
        self.wait_for_quiet(0)
        self._painted, self._began, self.first_paint, self.last_paint = "", time.perf_counter(), 0.0, 0.0
        os.write(self._master, keys.encode())

    def wait_for(self, pattern: str, patience: float = 60) -> float:
        """Seconds from the last key, or from the start, until text that matches has been painted."""
        while not re.search(pattern, _ESCAPES.sub("", self._painted)):
            self._painted = self._painted[-_KEPT:]
            if not self._read(60) or self.last_paint > patience:
                raise SystemExit(f"{pattern!r} was never painted. Last: {_ESCAPES.sub('', self._painted)[-2000:]}")
        return time.perf_counter() - self._began

    def wait_for_quiet(self, seconds: float = 0.2) -> None:
        while self._read(seconds):
            pass

    @property
    def cpu_seconds(self) -> float:
        return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def _read(self, timeout: float) -> bool:
        is_ready = bool(select.select([self._master], [], [], timeout)[0])
        if is_ready:
            self._painted += self._decoder.decode(os.read(self._master, 1 << 20))
            self.last_paint = time.perf_counter() - self._began
            self.first_paint = self.first_paint or self.last_paint
        return is_ready

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._master)


def first_paints(*programs: tuple[str, Sequence[object]]) -> list[float]:
    """Each program is a pattern and Python's arguments. They take turns, so that a busy moment slows all alike."""

    def once(pattern: str, arguments: Sequence[object]) -> float:
        with Terminal(*arguments) as terminal:
            return terminal.wait_for(pattern)

    rounds = [[once(*program) for program in programs] for _ in range(7)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]
