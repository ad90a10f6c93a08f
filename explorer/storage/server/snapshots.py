"""A namespace's checkpoints as the server reports them, fetched once and then only at the newest end."""

from collections.abc import Iterator
from typing import Any

import msgspec
from xxhash import xxh3_64_hexdigest

from explorer.storage.server.client import Client, thread_path
from explorer.storage.server.replies import NULL, StateRecord, TaskRecord

ROOT = "__root__"
"""The key of a state that is one value."""
_FIRST_PAGE, _LARGEST_PAGE = 24, 200
_STILL_WRITTEN = 2  # a task's result may land just after the next checkpoint
_PAGE_BYTES = 8 * 2**20

_entries = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


def entries_of(value: msgspec.Raw) -> dict[str, msgspec.Raw]:
    if bytes(memoryview(value)[:1]) == b"{":
        return _entries(value)
    return {} if value == NULL else {ROOT: value}


class Snapshot:
    """Every reply repeats the whole state. A value or a list's item that `pool` has already is kept only once."""

    def __init__(self, record: StateRecord, pool: dict[bytes, bytes] | None) -> None:
        """Without a pool, the values are left out."""
        self.id = record.checkpoint.checkpoint_id or ""
        self.parent_id = record.parent_checkpoint.checkpoint_id if record.parent_checkpoint else None
        # Aegra writes a Z, which in a row is the mark of LangGraph.js and would rule out every action.
        self.created_at = record.created_at and record.created_at.replace("Z", "+00:00")
        self.metadata = record.metadata or {}
        self.tasks: list[TaskRecord] = record.tasks
        for task in self.tasks:
            task.result = task.result.copy()  # or it would keep the whole reply in memory
        self.digests: dict[str, str] = {}
        self._values: dict[str, bytes | list[bytes]] = {}
        for key, value in entries_of(record.values).items() if pool is not None else ():
            assert pool is not None
            data = bytes(value)
            self.digests[key] = xxh3_64_hexdigest(data)
            if data.startswith(b"["):
                self._values[key] = [pool.setdefault(item, item) for item in map(bytes, _items(data))]
            else:
                self._values[key] = pool.setdefault(data, data)
        self.versions = self.digests
        """For each key, the checkpoint that last wrote it."""

    def take_versions(self, parent: "Snapshot | None") -> None:
        """A key was written if its value differs, or if a task's result has it."""
        tasks = parent.tasks if parent and self.follows(parent) else ()
        written = {key for task in tasks for key in entries_of(task.result)}
        self.versions = {
            key: parent.versions[key]
            if parent and parent.digests.get(key) == digest and key not in written
            else self.id
            for key, digest in self.digests.items()
        }

    def value(self, key: str) -> bytes:
        kept = self._values[key]
        return kept if isinstance(kept, bytes) else b"[%b]" % b",".join(kept)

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
    def __init__(self, client: Client, thread_id: str, ns: str, pool: dict[bytes, bytes]) -> None:
        self._client, self._thread_id, self.ns, self._pool = client, thread_id, ns, pool
        self.by_id: dict[str, Snapshot] = {}
        """Newest first. It is replaced and never changed, so another thread may read it meanwhile."""
        self.continued: set[str | None] = set()
        """The checkpoints from which a run went on."""

    @property
    def head(self) -> Snapshot | None:
        return next(iter(self.by_id.values()), None)

    def parent_of(self, snapshot: Snapshot) -> Snapshot | None:
        return self.by_id.get(snapshot.parent_id or "")

    def refresh(self) -> None:
        known, read = self.by_id, dict[str, Snapshot]()
        for page in self._pages(_STILL_WRITTEN if known else _FIRST_PAGE):
            read.update((snapshot.id, snapshot) for snapshot in page)
            if len(read.keys() & known.keys()) >= _STILL_WRITTEN:
                oldest = min(read)
                parents = {read[new].parent_id for new in read.keys() - known.keys()}
                for older in (snapshot for snapshot in known.values() if snapshot.id < oldest):
                    # A replay may have given an old checkpoint's tasks their results.
                    again = older.id in parents and fetch_state(self._client, self._thread_id, self.ns, older.id)
                    read[older.id] = Snapshot(again, self._pool) if again else older
                break
        for snapshot in reversed(read.values()):
            if snapshot is not known.get(snapshot.id):
                snapshot.take_versions(read.get(snapshot.parent_id or ""))
        self.continued = {snapshot.parent_id for snapshot in read.values() if snapshot.source == "loop"}
        self.by_id = read

    def _pages(self, limit: int) -> Iterator[list[Snapshot]]:
        before: dict[str, Any] = {}
        while True:
            records = fetch_states(self._client, self._thread_id, self.ns, limit, **before)
            yield [Snapshot(record, self._pool) for record in records]
            last = (
                {"before": {"configurable": {"checkpoint_id": records[-1].checkpoint.checkpoint_id}}} if records else {}
            )
            if len(records) < limit or last == before:
                return
            fitting = _PAGE_BYTES // max(len(records[-1].values), 1)
            before, limit = last, max(min(limit * 4, fitting, _LARGEST_PAGE), _STILL_WRITTEN)
