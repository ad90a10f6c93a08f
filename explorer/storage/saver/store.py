"""A live checkpointer as a store. Nothing is cached, so it shows what the application has stored just now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from explorer.errors import Advice, CannotRead
from explorer.storage.awaiting import blocks_its_loop, is_current, wait_for
from explorer.storage.saver.rows import as_json, is_in_memory, key_of, may_be_router_failure, row_of, writes_of
from explorer.storage.store import (
    MAX_ROW_BYTES,
    STATUS_CHANNELS,
    STEP_METADATA,
    Capability,
    CheckpointRow,
    Key,
    Span,
    Store,
    ThreadKey,
    WriteRow,
)

T = TypeVar("T")

_TRIES = 5


class SaverStore(Store):
    kind = "saver"
    location = None
    capabilities = frozenset({Capability.ROWS})

    def __init__(self, saver: Any) -> None:
        self.name = type(saver).__name__
        self._saver, self._loop = saver, getattr(saver, "loop", None)

    def way_forward(self, capability: Capability) -> Advice:
        if capability is Capability.DELETE:
            return Advice("It is only read here. Erase a thread with the checkpointer's own delete_thread.")
        return Advice("It is read through the checkpointer's API alone. Export the thread, and open that file.")

    def encrypts_metadata(self, thread_id: str) -> bool:
        from explorer.worker.saving.encrypting import encrypts_metadata  # it imports LangGraph

        return encrypts_metadata(self._saver)

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        chosen = [None] if among is None or isinstance(among, Span) else set(among)
        by_thread = defaultdict(list)
        for wanted in chosen:
            for thread_id, ns, checkpoint_id in self._list(wanted, key_of):
                by_thread[thread_id].append((checkpoint_id, ns))
        return [
            ThreadKey(thread_id, max((found for found, ns in rows if not ns), default=None), max(rows)[0], len(rows))
            for thread_id, rows in by_thread.items()
        ]

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows((key.thread_id, "", key.head_id) for key in threads if key.head_id)

    def namespaces(self, thread_id: str) -> dict[str, int]:
        return dict(Counter(sorted(ns for _, ns, _ in self._list(thread_id, key_of))))

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        keys = self._list(thread_id, key_of, checkpoint_ns=ns)
        return sorted((found for _, its_ns, found in keys if its_ns == ns), reverse=True)

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows((thread_id, ns, checkpoint_id) for checkpoint_id in ids)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        row = self._get((thread_id, ns, checkpoint_id), row_of)
        is_order_unknown = row and not is_in_memory(self._saver) and may_be_router_failure(row.writes)
        if row and is_order_unknown and self.checkpoint_ids(thread_id, ns)[:1] == [checkpoint_id]:
            row.writes = sorted(row.writes, key=lambda write: write.channel == "__error__")  # the error came last
        return row

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for thread_id in thread_ids:
            for row in self._rows(sorted(self._list(thread_id, key_of), key=lambda key: key[2])):
                row.writes = [write for write in row.writes if write.channel in STATUS_CHANNELS]
                yield row

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        return {
            checkpoint_id: own
            for checkpoint_id in ids
            if (own := [w for w in self._get((thread_id, ns, checkpoint_id), writes_of) or () if w.channel == channel])
        }

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        def lasting(saved: Any) -> bytes:
            return as_json({key: value for key, value in saved.metadata.items() if key not in STEP_METADATA})

        return ((thread_id, found) for thread_id in thread_ids for found in set(self._list(thread_id, lasting)))

    def watch(self) -> "SaverChanges":
        return SaverChanges(
            lambda: set(self._list(None, lambda saved: (key_of(saved), len(saved.pending_writes or ()))))
        )

    def _rows(self, keys: Iterable[Key]) -> Iterator[CheckpointRow]:
        return filter(None, (self.whole_checkpoint(*key) for key in keys))

    def _get(self, key: Key, take: Callable[[Any, Any], T]) -> T | None:
        config = {"configurable": dict(zip(("thread_id", "checkpoint_ns", "checkpoint_id"), key, strict=True))}

        def read() -> T | None:
            try:
                saved = self._saver.get_tuple(config)
            except NotImplementedError:
                saved = wait_for(self._saver.aget_tuple(config), self._loop)
            # A shallow saver answers with its newest checkpoint, whichever is asked for.
            return take(self._saver, saved) if saved and saved.checkpoint["id"] == key[2] else None

        return self._calling(read)

    def _list(self, thread_id: str | None, take: Callable[[Any], T], **more: str) -> list[T]:
        """`take` keeps what is needed of each checkpoint, so that the states are not all in memory at once."""
        if thread_id is None and is_in_memory(self._saver):  # its own loop over the threads fails if a run adds one
            return [found for one in list(self._saver.storage) for found in self._list(one, take)]
        config = None if thread_id is None else {"configurable": {"thread_id": thread_id, **more}}

        async def read_async() -> list[T]:
            return [take(saved) async for saved in self._saver.alist(config)]

        def read() -> list[T]:
            try:
                return list(map(take, self._saver.list(config)))
            except NotImplementedError:
                return wait_for(read_async(), self._loop)

        return self._calling(read)

    def _calling(self, read: Callable[[], T], tries: int = _TRIES) -> T:
        if is_current(self._loop):
            raise blocks_its_loop(self._saver)
        try:
            return read()
        except Exception as error:
            # InMemorySaver has no lock: a run in another thread can change a dict that it is going through.
            if type(error) is RuntimeError and tries > 1:
                return self._calling(read, tries - 1)
            raise CannotRead(f"{self.name} cannot be read: {error!r}.") from error


class SaverChanges:
    """The API has no notice of changes, so each poll lists every checkpoint with its number of writes."""

    def __init__(self, survey: Callable[[], set[tuple[Key, int]]]) -> None:
        self._survey, self._seen = survey, survey()

    def poll(self) -> Collection[str] | None:
        before, self._seen = self._seen, self._survey()
        return {key[0] for key, _ in before ^ self._seen}
