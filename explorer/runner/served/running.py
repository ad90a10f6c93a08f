"""One run on the server, whose stream becomes the events of any other run."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from explorer.errors import CannotRead, Refusal, Rejected, ThreadBusy
from explorer.runner import events
from explorer.storage.server.client import Client, Declined, thread_path
from explorer.values.messages import text_of
from explorer.worker.conventions import node_names
from explorer.worker.protocol import PauseReason

_MODES = ["tasks", "checkpoints", "messages-tuple"]
_BUSY = 409


class ServerRun:
    def __init__(self, client: Client, thread_id: str, max_steps: int, mask: Callable[[str], str]) -> None:
        self._client, self._thread_id, self._max_steps, self._mask = client, thread_id, max_steps, mask
        self.run_id: str | None = None
        self.stopped: PauseReason | None = None
        self.error: str | None = None
        self.is_lost = False
        """The stream broke off, and the run may go on."""
        self.failures: list[events.TaskFailed] = []
        """They are held back, since the stream hides most errors' messages and the thread's history does not."""
        self._started: dict[str, float] = {}
        self._steps = 0
        self._has_ended = False
        self._cancelling, self._once = threading.Thread(target=self._cancel), threading.Lock()

    def stream(self, body: dict[str, Any], reused: set[str]) -> Iterator[events.RunEvent]:
        """A `Refusal` means that no run was made. The server also announces the `reused` tasks, which do not run."""
        options = {"stream_mode": _MODES, "stream_subgraphs": True, "on_disconnect": "continue"}
        path = thread_path(self._thread_id, "runs", "stream")
        try:
            with self._client.events(path, multitask_strategy="reject", **options, **body) as stream:
                try:
                    for name, data in stream:
                        yield from (e for e in self._events(name, data) if getattr(e, "task_id", None) not in reused)
                except (GeneratorExit, KeyboardInterrupt):
                    self.stop("cancelled")
                    raise
        except Declined as declined:
            if declined.status == _BUSY:
                raise ThreadBusy(f"The server has begun another run of {self._thread_id} meanwhile.") from None
            raise Rejected(f"The server did not start the run. {declined.cause}") from None
        except (CannotRead, ValueError) as failure:
            self.is_lost, self.error = True, f"The run's stream broke off, and the run may go on. {failure}"
        finally:
            self._has_ended = True
            if self._cancelling.is_alive():
                self._cancelling.join()

    def stop(self, reason: PauseReason) -> None:
        """The API can only cancel, which interrupts the running nodes. This call does not wait for that."""
        self.stopped = self.stopped or reason
        if self.run_id and not self._has_ended and self._once.acquire(blocking=False):
            self._cancelling.start()

    def _cancel(self) -> None:
        with suppress(Refusal):  # it has just ended
            self._client.tell(thread_path(self._thread_id, "runs", str(self.run_id), "cancel?wait=1&action=interrupt"))

    def _events(self, event: str, data: Any) -> Iterator[events.RunEvent]:
        kind, _, ns = event.partition("|")
        match kind, data:
            case "metadata", {"run_id": str(run_id)}:
                self.run_id = run_id
                if self.stopped:
                    self.stop(self.stopped)
            case "error", {"message": message}:
                self.error = self._mask(f"{data.get('error', 'Error')}: {message}")
            case "tasks", {"id": str(task_id), "name": str(name)}:
                yield from self._task(task_id, "/".join((*node_names(ns), name)), data)
            case "checkpoints", {
                "config": {"configurable": {"checkpoint_id": str(stored)}},
                "metadata": dict(metadata),
            }:
                yield events.CheckpointStored(ns, stored, metadata.get("step"))
                # A resume first reports the checkpoint that it starts from.
                self._steps += not ns and bool(self._started)
                if self._steps >= self._max_steps and data.get("next") and not ns:
                    self.stop("max_steps")
            case "messages", [{"type": "AIMessageChunk" | "ai"} as message, dict(metadata)] if text := text_of(message):
                place = str(metadata.get("langgraph_checkpoint_ns", ""))
                yield events.Token(place.rpartition(":")[2], "/".join(node_names(place)), self._mask(text))

    def _task(self, task_id: str, name: str, data: dict[str, Any]) -> Iterator[events.RunEvent]:
        if "result" not in data:
            self._started[task_id] = time.monotonic()
            yield events.TaskStarted(task_id, name)
            return
        seconds = time.monotonic() - self._started.get(task_id, time.monotonic())
        if error := data.get("error"):
            text = f"{error.get('error')}: {error.get('message')}" if isinstance(error, dict) else str(error)
            self.failures.append(events.TaskFailed(task_id, name, seconds, self._mask(text), ""))
        elif data.get("interrupts"):
            yield events.TaskPaused(task_id, name, seconds, True)
        else:
            yield events.TaskFinished(task_id, name, seconds)
