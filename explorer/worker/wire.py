"""The conversation with the runner: one message a line, over what were standard input and output.

The worker's POSIX calls are all here.
"""

import io
import os
import queue
import signal
import sys
import threading

from .protocol import MARK, Cancel, Message, Printed, Reply, Run, RunEvent, decode, encode


class Wire:
    def __init__(self) -> None:
        # The user's code gets other streams, so that it can neither read a request nor garble an event.
        self._incoming = os.fdopen(os.dup(0), encoding="utf-8")
        self._outgoing = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = _PrintedLines(self)
        self._sending = threading.RLock()
        self.requests: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.cancelled = threading.Event()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: RunEvent | Reply) -> None:
        line = MARK + encode(message)
        with self._sending:
            print(line, file=self._outgoing, flush=True)

    def _listen(self) -> None:
        for line in self._incoming:
            request = decode(line)
            if isinstance(request, Cancel):
                self.cancelled.set()
                continue
            if not isinstance(request, Run):  # a cancel between a rehearsal and its run still counts
                self.cancelled.clear()
            self.requests.put(request)
        # The explorer is gone, so nobody watches the run any more.
        os.killpg(0, signal.SIGKILL)


class _PrintedLines(io.TextIOWrapper):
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
            self._wire.send(Printed(lines + newline))
        return len(text)

    def flush(self) -> None:
        if rest := getattr(self._unfinished, "text", ""):
            self._unfinished.text = ""
            self._wire.send(Printed(rest))
