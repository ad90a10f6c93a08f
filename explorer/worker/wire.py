"""The conversation with the runner: one JSON object a line, over what were standard input and output."""

import io
import json
import os
import queue
import signal
import sys
import threading
from typing import Any

from .remedies import Advice

Message = dict[str, Any]

_MARK = "\x1e"  # tells a message from what the interpreter printed before this code ran


def plain_advice(advice: Advice) -> list[str | None]:
    return [advice.text, advice.remedy.name if advice.remedy else None, advice.subject]


class Wire:
    def __init__(self) -> None:
        # The user's code gets other streams, so that it can neither read a command nor garble an event.
        self._incoming = os.fdopen(os.dup(0), encoding="utf-8")
        self._outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = _Printed(self)
        self._sending = threading.RLock()
        self.commands: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.cancelled = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, kind: str, **fields: Any) -> None:
        line = _MARK + json.dumps({"kind": kind, **fields})
        with self._sending:
            print(line, file=self._outgoing, flush=True)

    def _listen(self) -> None:
        for line in self._incoming:
            command = json.loads(line)
            if command["kind"] == "cancel":
                self.cancelled.set()
                continue
            if command["kind"] == "rehearse":
                self.cancelled.clear()
            self.commands.put(command)
        # The explorer is gone, so nobody watches the run any more.
        os.killpg(0, signal.SIGKILL)


class _Printed(io.TextIOWrapper):
    """Sends what Python code prints as events, so that it stays in order with the others."""

    def __init__(self, wire: Wire) -> None:
        super().__init__(io.FileIO(2, "w", closefd=False), encoding="utf-8", write_through=True)
        self._wire = wire
        self._unfinished = threading.local()

    def write(self, text: str) -> int:
        # Whole lines only: parallel nodes do not mix, and a secret is never split between two events.
        lines, newline, rest = (getattr(self._unfinished, "text", "") + text).rpartition("\n")
        self._unfinished.text = rest
        if newline:
            self._wire.send("printed", text=lines + newline)
        return len(text)

    def flush(self) -> None:
        if rest := getattr(self._unfinished, "text", ""):
            self._unfinished.text = ""
            self._wire.send("printed", text=rest)
