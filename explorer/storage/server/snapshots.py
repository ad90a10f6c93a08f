"""A namespace's checkpoints as the server reports them, fetched from the newest down as far as they are needed."""

import threading
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from explorer.storage.server.client import Client, thread_path
from explorer.storage.server.replies import NULL, StateRecord, TaskRecord
from explorer.storage.server.values import KeptValues

ROOT = "__root__"
"""The key of a state that is one value."""
FIRST_PAGE, _LARGEST_PAGE = 10, 200
_STILL_WRITTEN = 2  # a task's result may land just after the next checkpoint
_PAGE_BYTES = 8 * 2**20

_entries = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def entries_of(value: msgspec.Raw) -> dict[str, msgspec.Raw]:
    if bytes(memoryview(value)[:1]) == b"{":
        return _entries(value)
    return {} if value == NULL else {ROOT: value}


def values_of(record: StateRecord) -> dict[str, bytes]:
    return {key: bytes(value) for key, value in entries_of(record.values).items()}


class Snapshot:
    """A state without its values."""

    def __init__(self, record: StateRecord) -> None:
        self.id = record.checkpoint.checkpoint_id or ""
        self.parent_id = record.parent_checkpoint.checkpoint_id if record.parent_checkpoint else None
        # Aegra writes a Z, which in a row is the mark of LangGraph.js and would rule out every action.
        self.created_at = record.created_at and record.created_at.replace("Z", "+00:00")
        self.metadata = record.metadata or {}
        self.tasks: list[TaskRecord] = record.tasks
        for task in self.tasks:
            task.result = task.result.copy()  # or it would keep the whole reply in memory
        self.digests = {key: xxh3_64_hexdigest(memoryview(value)) for key, value in entries_of(record.values).items()}
        self.size = len(record.values)

    @property
    def source(self) -> str | None:
        return self.metadata.get("source")

    def follows(self, parent: "Snapshot") -> bool:
        """Whether the parent's tasks, and no others, made this checkpoint."""
        step = parent.metadata.get("step")
        return self.source == "loop" and isinstance(step, int) and self.metadata.get("step") == step + 1


def fetch_states(client: Client, thread_id: str, ns: str, limit: int, **more: Any) -> list[StateRecord]:
    """Newest first. Unlike the thread's `state`, its history never adds finished tasks' results to the values."""
    place = {"checkpoint": {"checkpoint_ns": ns}} if ns else {}
    return client.post(thread_path(thread_id, "history"), list[StateRecord], limit=limit, **place, **more)


def fetch_state(client: Client, thread_id: str, ns: str, checkpoint_id: str) -> StateRecord | None:
    place = {"checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
    found = client.post(thread_path(thread_id, "state", "checkpoint"), StateRecord, checkpoint=place)
    return found if found.created_at else None


class Snapshots:
    """Those that are held are always the newest ones, with no gap. So a checkpoint's children are among them."""

    def __init__(self, client: Client, thread_id: str, ns: str, values: KeptValues) -> None:
        self._client, self._thread_id, self.ns, self._values = client, thread_id, ns, values
        self.by_id: dict[str, Snapshot] = {}
        """Newest first. It is replaced and never changed, so another thread may read it meanwhile."""
        self.is_whole = False
        self.continued: set[str | None] = set()
        """The checkpoints from which a run went on."""
        self._lock = threading.RLock()

    @property
    def head(self) -> Snapshot | None:
        return next(iter(self.by_id.values()), None)

    def get(self, checkpoint_id: str | None) -> Snapshot | None:
        """Fetches older pages until it is found, or cannot be."""
        if checkpoint_id and checkpoint_id not in self.by_id:
            with self._lock:
                while self.by_id and not self.is_whole and checkpoint_id < next(reversed(self.by_id)):
                    self._extend(len(self.by_id))
        return self.by_id.get(checkpoint_id or "")

    def parent_of(self, snapshot: Snapshot) -> Snapshot | None:
        return self.get(snapshot.parent_id)

    def whole(self) -> dict[str, Snapshot]:
        with self._lock:
            while self.by_id and not self.is_whole:
                self._extend(_LARGEST_PAGE)
            return self.by_id

    def ids_before(self, before: str | None, count: int) -> tuple[list[str], bool]:
        """So many ids, and whether there are older ones."""
        with self._lock:
            while True:
                ids = [each for each in self.by_id if before is None or each < before]
                if len(ids) > count or self.is_whole or not self.by_id:
                    return ids[:count], len(ids) > count
                self._extend(count + 1 - len(ids))

    def values_at(self, snapshot: Snapshot) -> dict[str, bytes] | None:
        """None if the checkpoint has been deleted."""
        key = self._thread_id, self.ns, snapshot.id
        values = self._values.get(key)
        if values is None and (record := fetch_state(self._client, *key)):
            self._values.keep(key, values := values_of(record))
        return values

    def refresh(self) -> None:
        """Fetches the newest page, or else what has been stored since the last call."""
        with self._lock:
            known, read = self.by_id, dict[str, Snapshot]()
            limit = _STILL_WRITTEN if known else FIRST_PAGE
            while True:
                is_last = self._add_page(read, limit)
                if is_last or not known or len(read.keys() & known.keys()) >= _STILL_WRITTEN:
                    break
                limit *= 4
            if not is_last:
                oldest = min(read)
                parents = {read[new].parent_id for new in read.keys() - known.keys()}
                for older in (snapshot for snapshot in known.values() if snapshot.id < oldest):
                    # A replay may have given an old checkpoint's tasks their results.
                    again = older.id in parents and fetch_state(self._client, self._thread_id, self.ns, older.id)
                    read[older.id] = Snapshot(again) if again else older
            self._hold(read, is_whole=is_last or (self.is_whole and bool(known)))

    def _extend(self, limit: int) -> None:
        read = dict(self.by_id)
        is_last = self._add_page(read, limit)
        self._hold(read, is_whole=is_last)

    def _hold(self, read: dict[str, Snapshot], *, is_whole: bool) -> None:
        self.continued = {snapshot.parent_id for snapshot in read.values() if snapshot.source == "loop"}
        self.by_id, self.is_whole = read, is_whole

    def _add_page(self, read: dict[str, Snapshot], limit: int) -> bool:
        """Adds those that follow the last of `read`. Returns whether the history has ended."""
        before: dict[str, Any] = {}
        if last := next(reversed(read.values()), None):
            before = {"before": {"configurable": {"checkpoint_id": last.id}}}
            limit = max(min(limit, _PAGE_BYTES // max(last.size, 1), _LARGEST_PAGE), _STILL_WRITTEN)
        held, records = len(read), fetch_states(self._client, self._thread_id, self.ns, limit, **before)
        for record in records:
            snapshot = Snapshot(record)
            self._values.keep((self._thread_id, self.ns, snapshot.id), values_of(record))
            read[snapshot.id] = snapshot
        return len(records) < limit or len(read) == held
