"""The folder of `langgraph dev` as a store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from explorer.errors import Advice, CannotRead
from explorer.storage.devserver.folder import Folder, folder_at
from explorer.storage.devserver.items import DevServerItems
from explorer.storage.devserver.lag import lag_of
from explorer.storage.devserver.rows import Tables, as_json
from explorer.storage.devserver.sizes import DevServerSizes
from explorer.storage.devserver.write_order import in_order
from explorer.storage.store import (
    MAX_ROW_BYTES,
    STATUS_CHANNELS,
    STEP_METADATA,
    Capability,
    CheckpointRow,
    Key,
    ServerRun,
    Span,
    Store,
    ThreadKey,
    WriteRow,
)
from explorer.worker.dev_folder import files

_NEVER_WRITTEN = "The server rewrites these files from its memory, so the explorer never writes there."


class DevServerStore(Store):
    kind = "devserver"
    capabilities = frozenset({Capability.ROWS, Capability.SIZE, Capability.TRY})

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._folder = folder_at(path.resolve())
        self.location = str(self._folder.path)
        self._measured: tuple[Tables, DevServerSizes] | None = None

    def way_forward(self, capability: Capability) -> Advice:
        if capability is Capability.RUN:
            return Advice(
                f"{_NEVER_WRITTEN} To act on a thread, run `langgraph dev` and open its URL, http://127.0.0.1:2024."
                " Or try the step in memory, or export the thread and act on that file."
            )
        return Advice(f"{_NEVER_WRITTEN} Delete threads through the server's SDK, or stop it and remove the folder.")

    def item_table(self) -> DevServerItems | None:
        return DevServerItems(self._folder) if (self._folder.path / files.ITEMS.name).exists() else None

    def notice(self) -> str | None:
        return lag_of(self._folder)

    def thread_keys(self, among: Collection[str] | Span | None = None) -> list[ThreadKey]:
        threads = self._folder.tables().ids
        chosen = threads.keys() if among is None or isinstance(among, Span) else threads.keys() & among
        return [_thread_key(thread_id, threads[thread_id]) for thread_id in chosen]

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows((key.thread_id, "", key.head_id) for key in threads if key.head_id)

    def heads_with_values(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self.heads(threads)

    def namespaces(self, thread_id: str) -> dict[str, int]:
        return {ns: len(ids) for ns, ids in sorted(self._folder.tables().ids.get(thread_id, {}).items())}

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        return list(self._folder.tables().ids.get(thread_id, {}).get(ns, ()))

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows((thread_id, ns, checkpoint_id) for checkpoint_id in ids)

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        return next(self._rows([(thread_id, ns, checkpoint_id)]), None)

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        for thread_id in thread_ids:
            for row in self._rows(sorted(self._folder.tables().keys(thread_id), key=lambda key: key[2])):
                row.writes = [write for write in row.writes if write.channel in STATUS_CHANNELS]
                yield row

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        writes = self._folder.tables().writes
        return {
            checkpoint_id: own
            for checkpoint_id in ids
            if (own := [write for write in writes.get((thread_id, ns, checkpoint_id), ()) if write.channel == channel])
        }

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        tables = self._folder.tables()
        for thread_id in thread_ids:
            distinct = set()
            for metadata in map(tables.metadata, tables.keys(thread_id)):
                with suppress(ValueError, TypeError, RecursionError):  # its row shows the fault
                    distinct.add(as_json({key: value for key, value in metadata.items() if key not in STEP_METADATA}))
            yield from ((thread_id, found) for found in distinct)

    def run_of(self, key: Key) -> ServerRun | None:
        with suppress(CannotRead, LookupError, ValueError, TypeError, RecursionError):  # checkpoints read without it
            metadata = self._folder.tables().metadata(key)
            run_id, graph_id = metadata["run_id"], metadata.get("graph_id")
            run = self._folder.table(files.RUNS)[run_id]
            context = None if run.context is None else as_json(run.context)
            return ServerRun(run_id, run.status, graph_id if isinstance(graph_id, str) else None, context, None)
        return None

    def watch(self) -> "DevServerChanges":
        return DevServerChanges(self._folder)

    def sizes(self) -> DevServerSizes:
        tables = self._folder.tables()
        if self._measured is None or self._measured[0] is not tables:
            self._measured = tables, DevServerSizes(self._folder)
        return self._measured[1]

    def _rows(self, keys: Iterable[Key]) -> Iterator[CheckpointRow]:
        return (in_order(self._folder, row) for row in filter(None, map(self._folder.tables().row, keys)))


class DevServerChanges:
    """The server rewrites its files every few seconds, changed or not, so their rows are compared."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._seen = folder, folder.tables()

    def poll(self) -> Collection[str] | None:
        before, self._seen = self._seen, self._folder.tables()
        return () if before is self._seen else self._seen.changed_since(before)


def _thread_key(thread_id: str, namespaces: dict[str, list[str]]) -> ThreadKey:
    head_id = namespaces[""][0] if "" in namespaces else None
    return ThreadKey(thread_id, head_id, max(ids[0] for ids in namespaces.values()), sum(map(len, namespaces.values())))
