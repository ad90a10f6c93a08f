"""One thread on the server: its record, its histories, and the namespaces of its subgraphs."""

import threading
from collections.abc import Iterator
from itertools import islice

from explorer.storage.server.client import AT_ONCE, Client, Declined, each_at_once, thread_path
from explorer.storage.server.replies import StorageRecord, TaskRecord, ThreadRecord
from explorer.storage.server.snapshots import Snapshots
from explorer.worker.conventions import JOIN, START, node_names

_ABSENT = (404, 422)  # the Agent Server gives 422 for an id that is no UUID


def fetch_thread(client: Client, thread_id: str) -> ThreadRecord | None:
    try:
        record = client.get(thread_path(thread_id), ThreadRecord) if thread_id.strip() else None
    except Declined as declined:
        if declined.status in _ABSENT:
            return None
        raise
    return record if record and record.thread_id == thread_id else None


def fetch_storage(client: Client, thread_id: str) -> StorageRecord | None:
    """None on the servers that lack this route, or that cannot measure their checkpointer."""
    try:
        return None if client.is_aegra else client.get(thread_path(thread_id, "storage"), StorageRecord)
    except Declined:
        return None


def hidden_joins(client: Client, storage: StorageRecord | None) -> list[str] | None:
    """The channels of the joins whose tasks the server may leave out. None if there may be some, of unknown names."""
    if storage is None:
        return [] if client.is_aegra else None
    return [channel for channel in storage.channel_values.by_channel if channel.startswith(JOIN)]


class ServerThread:
    def __init__(self, client: Client, thread_id: str) -> None:
        self._client, self.thread_id = client, thread_id
        self.record: ThreadRecord | None = None
        self.joins: list[str] | None = None
        self._count: int | None = None
        self._pool: dict[bytes, bytes] = {}
        self._histories: dict[str, Snapshots] = {}
        self._settled: set[str] = set()
        """The namespaces that were read, or found empty, after their task had ended."""
        self._lock = threading.RLock()

    def known(self, ns: str) -> Snapshots:
        """As it was last read, if it was."""
        found = self._histories.get(ns)
        return found if found and found.by_id else self.current(ns)

    def read_so_far(self) -> list[Snapshots]:
        return list(self._histories.values())

    def current(self, ns: str) -> Snapshots:
        with self._lock:
            if not ns or self.record is None:
                self._read_root()
            return self._read(ns) if ns and self.record and ns not in self._settled else self._history(ns)

    def namespaces(self) -> dict[str, Snapshots]:
        """No call lists them, so each task's is asked for. Where the server counts checkpoints, that ends sooner."""
        with self._lock:
            self._read_root()
            asked = {""}
            known = {ns for ns, history in self._histories.items() if history.by_id}
            while self.record:
                unasked = (each for each in self._candidates() if each[0] not in asked and each[0] not in self._settled)
                if self._count is not None and self._count <= sum(len(h.by_id) for h in self._histories.values()):
                    unasked = (each for each in unasked if each[0] in known)  # their tasks may have stored more
                if not (batch := dict(islice(unasked, 4 * AT_ONCE))):
                    break
                each_at_once(self._read, batch)
                asked.update(batch)
                self._settled.update(ns for ns, has_ended in batch.items() if has_ended)
            return {ns: history for ns, history in sorted(self._histories.items()) if history.by_id}

    def _history(self, ns: str) -> Snapshots:
        return self._histories.setdefault(ns, Snapshots(self._client, self.thread_id, ns, self._pool))

    def _read(self, ns: str) -> Snapshots:
        history = self._history(ns)
        try:
            history.refresh()
        except Declined as declined:
            # Before LangGraph 1.3, a node that is not known to hold a subgraph has no namespace to ask for.
            if not (ns and (declined.status in (400, 404) or "not found" in declined.detail.lower())):
                raise
        return history

    def _read_root(self) -> None:
        before, head = self.record, self._history("").head
        self.record = fetch_thread(self._client, self.thread_id)
        if self.record is None:
            self._histories, self._settled = {}, set()
            return
        now = self._read("").head
        if self.record != before or self.record.status == "busy" or (head and head.id) != (now and now.id):
            storage = fetch_storage(self._client, self.thread_id)
            self._count = storage.checkpoints.count if storage else None
            self.joins = hidden_joins(self._client, storage)

    def _candidates(self) -> Iterator[tuple[str, bool]]:
        """The namespaces that the known tasks may have, the likeliest first, each with whether it can grow no more."""
        tasks: list[tuple[str, TaskRecord, bool]] = []
        for ns, history in list(self._histories.items()):
            for snapshot in history.by_id.values():
                for task in snapshot.tasks:
                    has_ended = task.is_finished or snapshot.id in history.continued or ns in self._settled
                    tasks += [(ns, task, has_ended)] if task.name != START else []
        tasks += [("", TaskRecord(task_id, name), False) for task_id, name in self._joined_askers()]
        tasks.sort(key=lambda each: (each[1].checkpoint is None, each[1].name != "tools"))
        for outer, task, has_ended in tasks:
            own = ns = f"{outer}|{task.name}:{task.id}".removeprefix("|")
            yield ns, has_ended
            calls = 0
            while ns in self._histories and self._histories[ns].by_id:  # the task may have called another
                yield (ns := f"{own}|{(calls := calls + 1)}"), has_ended
        # A subgraph that keeps its own memory has one namespace for all its calls.
        for lasting in dict.fromkeys("|".join((*node_names(outer), str(task.name))) for outer, task, _ in tasks):
            yield lasting, False

    def _joined_askers(self) -> Iterator[tuple[str, str]]:
        for task_id in (self.record and self.record.interrupts) or ():
            yield from ((task_id, channel.rpartition(":")[2]) for channel in self.joins or ())
