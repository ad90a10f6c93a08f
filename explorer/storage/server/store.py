"""An Agent Server as a store. It reports steps and has no rows, so nothing can be copied from it or run beside it."""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from operator import attrgetter

import msgspec

from explorer.errors import Advice
from explorer.storage.server.address import Address
from explorer.storage.server.client import Client, Declined, each_at_once, thread_path
from explorer.storage.server.items import ServerItems
from explorer.storage.server.joins import Due, due_at
from explorer.storage.server.listing import ServerChanges, id_at_update, records
from explorer.storage.server.replies import RunRecord, ThreadRecord
from explorer.storage.server.rows import row_of, writes_of
from explorer.storage.server.snapshots import Snapshot, Snapshots, fetch_state, fetch_states, values_of
from explorer.storage.server.thread import ServerThread, fetch_storage, fetch_thread, hidden_joins
from explorer.storage.server.values import KeptValues
from explorer.storage.store import (
    MAX_ROW_BYTES,
    STATUS_CHANNELS,
    STEP_METADATA,
    Capability,
    CheckpointRow,
    Key,
    Narrowing,
    ServerRun,
    Span,
    Store,
    ThreadKey,
    WriteRow,
)

_THREADS_KEPT = 16
_STUCK = ("error", "interrupted", "busy")
_SET_BY_THE_SERVER = ("graph_id", "assistant_id")
_RUNS_READ = 100
_ITS_ROWS = "Open the project's folder for `langgraph dev`, or else the server's own Postgres."
_encode = msgspec.json.encode


class ServerStore(Store):
    kind = "server"
    capabilities = frozenset({Capability.RUN})
    runs_graphs = True
    narrows = True
    pages_history = True

    def __init__(self, location: str, address: Address) -> None:
        self.name, self.location, self.client = address.url, location, Client(address)
        self._threads: dict[str, ServerThread] = {}
        self._heads: dict[str, CheckpointRow] = {}
        """As they were last listed, without their values."""
        self._read_at: dict[str, tuple[str, str]] = {}
        self._values = KeptValues()
        self._lock = threading.Lock()

    def way_forward(self, capability: Capability) -> Advice:
        if capability in (Capability.ROWS, Capability.TRY):
            return Advice(f"Its API leaves out the classes of values, and what LangGraph needs to go on. {_ITS_ROWS}")
        if capability is Capability.SIZE:
            return Advice("Measure the server's own Postgres.")
        return Advice("The server keeps its own records of each thread, so delete and prune with its SDK or its TTL.")

    def close(self) -> None:
        self.client.close()

    def item_table(self) -> ServerItems:
        return ServerItems(self.client)

    def watch(self) -> ServerChanges:
        return ServerChanges(self.client)

    def thread(self, thread_id: str) -> ServerThread:
        with self._lock:
            found = self._threads.pop(thread_id, None) or ServerThread(self.client, thread_id, self._values)
            self._threads = dict([*self._threads.items(), (thread_id, found)][-_THREADS_KEPT:])
            return found

    # The list of threads

    def thread_ids(self) -> list[str]:
        return [record.thread_id for record in records(self.client)]

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        if among is None or isinstance(among, Span):
            return self._keys(records(self.client))
        for thread_id in among:  # a thread that is asked for by its id is always read anew
            self._read_at.pop(thread_id, None)
        return self._keys(filter(None, each_at_once(lambda each: fetch_thread(self.client, each), set(among))))

    def first_keys(self, count: int) -> list[ThreadKey]:
        keys, listed = list[ThreadKey](), records(self.client, min(count, 500))
        while page := list(islice(listed, count - len(keys))):
            keys += self._keys(page)
        return sorted(keys, key=attrgetter("latest_id"), reverse=True)

    def recent_keys(self, narrowing: Narrowing) -> Sequence[ThreadKey]:
        """The server filters by its own status, by graph and by age. Each head that is left takes one request."""
        metadata = {
            key: texts.pop()
            for key in _SET_BY_THE_SERVER
            if len(texts := {value for value in narrowing.metadata.get(key, ()) if isinstance(value, str)}) == 1
        }
        filters = [{"status": status} for status in _STUCK] if narrowing.head_writes else [{}]
        listed = (records(self.client, _RUNS_READ, metadata=metadata, **each) for each in filters)
        recent = (takewhile(lambda record: id_at_update(record) >= (narrowing.since_id or ""), each) for each in listed)
        # A run's steps do not update its thread's record, which may therefore look old.
        busy = records(self.client, metadata=metadata, status="busy") if narrowing.since_id else ()
        found = {record.thread_id: record for record in chain(*recent, busy)}
        return sorted(self._keys(found.values()), key=attrgetter("latest_id"), reverse=True)

    def _keys(self, listed: Iterable[ThreadRecord]) -> list[ThreadKey]:
        return list(filter(None, each_at_once(self._key, listed)))

    def _key(self, record: ThreadRecord) -> ThreadKey | None:
        """None for a thread that has no checkpoint yet."""
        thread_id, updated = record.thread_id, id_at_update(record)
        try:
            is_unchanged = self._read_at.get(thread_id) == (updated, record.status) and record.status != "busy"
            head = self._heads[thread_id] if is_unchanged else self._head(record)
            if head and not self.client.is_aegra:  # whose record does not show an edit
                self._heads[thread_id], self._read_at[thread_id] = head, (updated, record.status)
        except Declined as declined:  # as when its graph is no longer deployed
            if fetch_thread(self.client, thread_id) is None:
                return None
            metadata = _encode(record.metadata or {})
            head = CheckpointRow(thread_id, "", updated, None, "json", None, metadata, fault=declined.cause)
        if head is None:
            return None
        self._heads[thread_id] = head
        step = msgspec.json.decode(head.metadata or b"{}").get("step")
        about = max(step + 2, 1) if isinstance(step, int) else 1
        return ThreadKey(thread_id, head.checkpoint_id, max(head.checkpoint_id, updated), about)

    def _head(self, record: ThreadRecord) -> CheckpointRow | None:
        states = fetch_states(self.client, record.thread_id, "", 1)
        if not states:
            return None
        head, standing = Snapshot(states[0]), record.status
        due = Due(head.tasks, True)
        if standing != "idle" or head.source != "loop":
            joins = hidden_joins(self.client, fetch_storage(self.client, record.thread_id))
            if joins or (joins is None and not head.tasks):
                thread = self.thread(record.thread_id)
                history = thread.current("")
                due = self._due(thread, history, held) if (held := history.get(head.id)) else due
        # So that `where` finds the same on every server: Aegra copies no thread's metadata into its checkpoints.
        head.metadata = {**(record.metadata or {}), **head.metadata}
        head.digests = {}  # a listed head has no state
        return row_of(record.thread_id, "", head, due, [], standing, {})

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        self.thread_keys([key.thread_id for key in threads if key.thread_id not in self._heads])
        return (self._heads[key.thread_id] for key in threads if key.thread_id in self._heads)

    def with_subgraphs(self, thread_ids: Sequence[str]) -> set[str]:
        """Finding out would cost as much as reading them, so all may have some."""
        return set(thread_ids)

    def oldest_ids(self, thread_ids: Sequence[str]) -> dict[str, str]:
        def oldest(thread_id: str) -> str | None:
            if self._is_unreadable(thread_id):
                return None
            first = [] if self.client.is_aegra else fetch_states(self.client, thread_id, "", 1, metadata={"step": -1})
            return first[0].checkpoint.checkpoint_id if first else min(self.checkpoint_ids(thread_id, ""), default=None)

        found = zip(thread_ids, each_at_once(oldest, thread_ids), strict=True)
        return {thread_id: checkpoint_id for thread_id, checkpoint_id in found if checkpoint_id}

    def rows_with_values(self, keys: Sequence[Key], channel: str | None = None) -> Iterator[CheckpointRow]:
        def read(key: Key) -> CheckpointRow | None:
            state = None if self._is_unreadable(key[0]) else fetch_state(self.client, *key)
            if state is None:
                return None
            return row_of(key[0], key[1], Snapshot(state), Due(state.tasks, True), [], None, values_of(state))

        for start in range(0, len(keys), _THREADS_KEPT):
            yield from filter(None, each_at_once(read, keys[start : start + _THREADS_KEPT]))

    def _is_unreadable(self, thread_id: str) -> bool:
        return thread_id in self._heads and self._heads[thread_id].fault is not None

    # One thread

    def namespaces(self, thread_id: str) -> dict[str, int]:
        return {ns: len(history.by_id) for ns, history in self._namespaces(thread_id).items()}

    def _namespaces(self, thread_id: str) -> dict[str, Snapshots]:
        return {} if self._is_unreadable(thread_id) else self.thread(thread_id).namespaces()

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        if self._is_unreadable(thread_id):
            return [] if ns else [self._heads[thread_id].checkpoint_id]
        return list(self.thread(thread_id).current(ns).whole())

    def page_of_ids(self, thread_id: str, ns: str, before: str | None, count: int) -> tuple[list[str], bool]:
        if self._is_unreadable(thread_id):
            return [] if before else self.checkpoint_ids(thread_id, ns), False
        thread = self.thread(thread_id)
        return (thread.known(ns) if before else thread.current(ns)).ids_before(before, count)

    def namespaces_of_task(self, thread_id: str, ns: str, task_id: str | None, name: str | None) -> list[str]:
        return [] if self._is_unreadable(thread_id) else self.thread(thread_id).called_by(ns, task_id, name)

    def has_namespace(self, thread_id: str, ns: str) -> bool:
        return not ns if self._is_unreadable(thread_id) else bool(self.thread(thread_id).known(ns).by_id)

    def may_have_subgraphs(self, thread_id: str) -> bool:
        return not self._is_unreadable(thread_id) and self.thread(thread_id).may_have_subgraphs()

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows(thread_id, ns, ids, [channel] if channel else [])

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        return next(self._rows(thread_id, ns, [checkpoint_id], None), None)

    def _rows(self, thread_id: str, ns: str, ids: Sequence[str], keys: list[str] | None) -> Iterator[CheckpointRow]:
        if self._is_unreadable(thread_id):
            return (row for row in [self._heads[thread_id]] if row.checkpoint_id in ids)
        thread = self.thread(thread_id)
        history = thread.known(ns)
        return filter(None, (self._row(thread, history, each, keys) for each in map(history.get, ids) if each))

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for thread_id in thread_ids:
            if self._is_unreadable(thread_id):
                yield self._heads[thread_id]
            thread = self.thread(thread_id)
            found = [(s, history) for history in self._namespaces(thread_id).values() for s in history.by_id.values()]
            for snapshot, history in sorted(found, key=lambda pair: pair[0].id):
                if row := self._row(thread, history, snapshot, None):
                    row.writes = [write for write in row.writes if write.channel in STATUS_CHANNELS]
                    yield row

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        if self._is_unreadable(thread_id):
            return {}
        return {
            snapshot.id: own
            for snapshot in filter(None, map(self.thread(thread_id).known(ns).get, ids))
            if (own := [write for write in writes_of(snapshot.tasks, None) if write.channel == channel])
        }

    def _row(
        self, thread: ServerThread, history: Snapshots, snapshot: Snapshot, keys: list[str] | None
    ) -> CheckpointRow | None:
        """With the bytes of these keys, or of all."""
        values: dict[str, bytes | None] = dict.fromkeys(snapshot.digests)
        if wanted := [key for key in values if keys is None or key in keys]:
            if (stored := history.values_at(snapshot)) is None:
                return None
            values.update((key, stored.get(key)) for key in wanted)
        parent = history.parent_of(snapshot)
        ran = self._due(thread, history, parent).tasks if parent and snapshot.follows(parent) else []
        standing = thread.record.status if thread.record and snapshot is history.head else "left"
        due = self._due(thread, history, snapshot)
        is_left = snapshot.id in history.continued
        return row_of(thread.thread_id, history.ns, snapshot, due, ran, None if is_left else standing, values)

    def _due(self, thread: ServerThread, history: Snapshots, snapshot: Snapshot) -> Due:
        return due_at(snapshot, history, thread.record, thread.joins) if thread.record else Due(snapshot.tasks, True)

    # Its runs

    def runs(self, thread_id: str, limit: int = _RUNS_READ, **filters: str) -> list[RunRecord]:
        """Newest first. A role may be allowed to read threads and not their runs."""
        try:
            return self.client.get(thread_path(thread_id, "runs"), list[RunRecord], limit=limit, **filters)
        except Declined as declined:
            if declined.status in (403, 404, 422):
                return []
            raise

    def run_record(self, key: Key) -> RunRecord | None:
        """Of the run that wrote a checkpoint."""
        snapshot = None if self._is_unreadable(key[0]) else self.thread(key[0]).known(key[1]).get(key[2])
        if not (snapshot and (run_id := str(snapshot.metadata.get("run_id") or "")).replace("-", "").isalnum()):
            return None
        try:
            return self.client.get(thread_path(key[0], "runs", run_id), RunRecord)
        except Declined:  # a run can be deleted, and a copied thread has none
            return None

    def run_of(self, key: Key) -> ServerRun | None:
        run = self.run_record(key)
        return self._server_run(key[0], run) if run else None

    def last_runs(self, thread_ids: Sequence[str]) -> dict[str, ServerRun]:
        def last(thread_id: str) -> list[ServerRun]:
            return [self._server_run(thread_id, run, is_last=True) for run in self.runs(thread_id, 1)]

        return {key: runs[0] for key, runs in zip(thread_ids, each_at_once(last, thread_ids), strict=True) if runs}

    def _server_run(self, thread_id: str, run: RunRecord, *, is_last: bool = False) -> ServerRun:
        error: object = run.error_message
        config = run.arguments.config or {}
        if is_last and run.status == "error" and not error:  # the Agent Server keeps it with the thread
            error = (record := fetch_thread(self.client, thread_id)) and record.error
        graph_id = config.get("configurable", {}).get("graph_id")
        return ServerRun(
            run.run_id, run.status, graph_id, _encode(run.arguments.context), _encode(error) if error else None
        )

    def _snapshots(self, thread_id: str, *, thorough: bool) -> list[Snapshot]:
        if thorough:
            return [each for history in self._namespaces(thread_id).values() for each in history.by_id.values()]
        return thread.newest_held() if (thread := self._threads.get(thread_id)) else []

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        """Also the runs' own settings, and the keys that we send: an error may repeat any of them."""
        sent = [{"api_key": secret} for secret in self.client.address.secrets]
        for thread_id, runs in zip(thread_ids, each_at_once(self.runs, thread_ids), strict=True):
            found = [*sent, *(run.arguments.context or {} for run in runs)]
            found += [(run.arguments.config or {}).get("configurable", {}) for run in runs]
            found += [run.metadata or {} for run in runs]
            for snapshot in self._snapshots(thread_id, thorough=thorough):
                found.append({key: value for key, value in snapshot.metadata.items() if key not in STEP_METADATA})
            yield from ((thread_id, metadata) for metadata in set(map(_encode, found)))
