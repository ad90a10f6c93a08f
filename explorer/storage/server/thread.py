"""One thread on the server: its record, its histories, and the namespaces of its subgraphs."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice

from explorer.storage.server.client import AT_ONCE, Client, Declined, each_at_once, thread_path
from explorer.storage.server.replies import StorageRecord, TaskRecord, ThreadRecord
from explorer.storage.server.snapshots import FIRST_PAGE, Snapshot, Snapshots
from explorer.storage.server.values import KeptValues
from explorer.worker.conventions import JOIN, START, node_names

_ABSENT = (404, 422)  # the Agent Server gives 422 for an id that is no UUID
_ASKED_AT_ONCE = 4 * AT_ONCE
_LONG = 64  # checkpoints; more than any first view takes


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
    def __init__(self, client: Client, thread_id: str, values: KeptValues) -> None:
        self._client, self.thread_id, self._values = client, thread_id, values
        self.record: ThreadRecord | None = None
        self.joins: list[str] | None = None
        self._count: int | None = None
        self._histories: dict[str, Snapshots] = {}
        self._settled: set[str] = set()
        """The namespaces that were read, or found empty, after their task had ended."""
        self._asked: set[str] = set()
        """Those that were asked for since the root was last read."""
        self._is_searched = False
        """Whether those are all that there are."""
        self._lock = threading.RLock()

    def known(self, ns: str) -> Snapshots:
        """As it was last read, if it was."""
        found = self._histories.get(ns)
        return found if found and found.by_id else self.current(ns)

    def newest_held(self) -> list[Snapshot]:
        """The root's first page, if it has been read."""
        root = self._histories.get("")
        return list(islice(root.by_id.values(), FIRST_PAGE)) if root else []

    def current(self, ns: str) -> Snapshots:
        with self._lock:
            if not ns or self.record is None:
                self._read_root()
            history = self._history(ns)
            if ns and self.record and ns not in self._settled:
                held = len(history.by_id)
                if 0 < held < len(self._read(ns).by_id):  # the thread has moved, so its count is out of date
                    self._read_root()
            return history

    def namespaces(self) -> dict[str, Snapshots]:
        """All of them, each read whole."""
        with self._lock:
            self._read_root()
            self._search()
            return {ns: history for ns, history in sorted(self._histories.items()) if history.by_id}

    def may_have_subgraphs(self) -> bool:
        """False only where that is known already."""
        with self._lock:
            return not self._knows_all() or any(ns and history.by_id for ns, history in self._histories.items())

    def called_by(self, outer: str, task_id: str | None, name: str | None) -> list[str]:
        """The namespaces that a task may own, without a search of the whole thread."""
        with self._lock:
            root = self.known("")
            if root.is_whole and len(root.by_id) > _LONG and not self._is_searched:
                self._search()  # it costs few requests now
            found: list[str] = []
            for node in [name] if name else [channel.rpartition(":")[2] for channel in self.joins or ()]:
                own = ns = f"{outer}|{node}:{task_id}".removeprefix("|")
                calls = 0
                while task_id and node != START and self._exists(ns, outer):
                    found.append(ns)
                    ns = f"{own}|{(calls := calls + 1)}"
                lasting = accumulate((*node_names(outer), node), "{}|{}".format) if node != START else ()
                found += [ns for ns in lasting if self._exists(ns, outer)]
            return found

    def _exists(self, ns: str, outer: str) -> bool:
        """The tasks around it will be asked about next, so their requests go out together."""
        if not (self._is_answered(ns) or self._knows_all()):
            near = (each for each in self._candidates([outer]) if not self._is_answered(each[0]))
            self._ask({ns: False} | dict(islice(near, _ASKED_AT_ONCE)), self._read)
        return ns in self._histories and bool(self._histories[ns].by_id)

    def _is_answered(self, ns: str) -> bool:
        return ns in self._asked or ns in self._settled

    def _knows_all(self) -> bool:
        return self._is_searched or self.record is None or self._holds_all()

    def _holds_all(self) -> bool:
        return self._count is not None and self._count <= sum(len(each.by_id) for each in self._histories.values())

    def _ask(self, has_ended: dict[str, bool], read: Callable[[str], object]) -> None:
        each_at_once(read, has_ended)
        self._asked.update(has_ended)
        self._settled.update(ns for ns in has_ended if has_ended[ns])

    def _search(self) -> None:
        """No call lists them, so each task's is asked for. Where the server counts checkpoints, that ends sooner."""
        each_at_once(Snapshots.whole, self._histories.values())
        known = {ns for ns, history in self._histories.items() if history.by_id}
        while self.record:
            unasked = (each for each in self._candidates(self._histories) if not self._is_answered(each[0]))
            if self._holds_all():
                unasked = (each for each in unasked if each[0] in known)  # their tasks may have stored more
            if not (batch := dict(islice(unasked, _ASKED_AT_ONCE))):
                break
            self._ask(batch, lambda ns: self._read(ns).whole())
        self._is_searched = True

    def _history(self, ns: str) -> Snapshots:
        return self._histories.setdefault(ns, Snapshots(self._client, self.thread_id, ns, self._values))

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
        self._asked, self._is_searched = set(), False
        if self.record is None:
            self._histories, self._settled = {}, set()
            return
        now = self._read("").head
        if self.record != before or self.record.status == "busy" or (head and head.id) != (now and now.id):
            storage = fetch_storage(self._client, self.thread_id)
            self._count = storage.checkpoints.count if storage else None
            self.joins = hidden_joins(self._client, storage)

    def _candidates(self, inside: Iterable[str]) -> Iterator[tuple[str, bool]]:
        """The namespaces that the known tasks may have, the likeliest first, each with whether it can grow no more."""
        tasks: list[tuple[str, TaskRecord, bool]] = []
        for ns, history in [(ns, self._history(ns)) for ns in list(inside)]:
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
