"""A Postgres database as a store."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

from msgspec.structs import replace

from explorer.errors import Advice
from explorer.storage.batches import BATCH, ahead, batches
from explorer.storage.postgres.changes import PostgresChanges
from explorer.storage.postgres.deleter import PostgresDeleter
from explorer.storage.postgres.eraser import PostgresEraser
from explorer.storage.postgres.items import PostgresItems, find_items
from explorer.storage.postgres.layout import read_layout
from explorer.storage.postgres.listing import KeyReader
from explorer.storage.postgres.rows import ID_AS_BYTES, WRITE_ORDER, RowReader, Wanted, write_columns
from explorer.storage.postgres.runs import Runs, find_runs
from explorer.storage.postgres.server import Server
from explorer.storage.postgres.sizes import PostgresSizes
from explorer.storage.store import (
    MAX_ROW_BYTES,
    SMALL_WRITE_BYTES,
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
    require,
)

_NOT_STORABLE = re.compile("[\0\ud800-\udfff]")
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SMALL_ROWS = 1024  # in one query, where they bring no value of the state
_ONLY_READ = frozenset({Capability.ROWS, Capability.SIZE, Capability.TRY})


class PostgresStore(Store):
    kind = "postgres"
    queries_at_once = 4
    narrows = True
    vacuum_command = "VACUUM (FULL, ANALYZE) checkpoints, checkpoint_blobs, checkpoint_writes;"

    def __init__(self, url: str) -> None:
        self.server = Server(url)
        self.name, self.location = self.server.name, url
        try:
            self.layout = read_layout(self.server)
        except BaseException:
            self.server.close()
            raise
        self.capabilities = frozenset(
            {Capability.ROWS, Capability.SIZE, Capability.DELETE, Capability.TRY, Capability.RUN}
        )
        if not self.layout.is_shallow:
            self.capabilities |= {Capability.PRUNE}
        if self.layout.owner:
            self.capabilities = _ONLY_READ
        self._reader = RowReader(self.server, self.layout)
        self._keys = KeyReader(self.server, self.layout)
        self._last_opened: str | None = None

    def way_forward(self, capability: Capability) -> Advice:
        if capability is Capability.VACUUM:
            return Advice(f"It would lock the tables, so run it yourself: {self.vacuum_command}")
        if owner := self.layout.owner:
            if capability in (Capability.DELETE, Capability.PRUNE):  # its URL refuses these too
                return Advice(
                    f"It is the database of {owner}, which keeps its own records of each thread,"
                    " so delete and prune with its SDK or its TTL."
                )
            return Advice(
                f"It is the database of {owner}, whose status of a thread would be stale after a direct write."
                " Open the server's http:// or https:// URL to act through its API,"
                " or export the thread and act on that file."
            )
        return Advice("It is written by the shallow saver, which keeps no history to prune.")

    def thread_keys(self, among: Collection[str] | Span | None = None) -> Sequence[ThreadKey]:
        if among is None or isinstance(among, Span):
            return self.recent_keys(Narrowing())
        return [key for batch in batches(self._storable(among), 8 * _SMALL_ROWS) for key in self._keys.among(batch)]

    def recent_keys(self, narrowing: Narrowing) -> Sequence[ThreadKey]:
        storable = {
            key: [value for value in values if _fits(str(value), "text")]
            for key, values in narrowing.metadata.items()
            if _fits(key, "text")
        }
        return self._keys.recent(replace(narrowing, metadata=storable))

    def first_keys(self, count: int) -> list[ThreadKey]:
        return self._keys.first(count)

    def heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows(_head_keys(threads), Wanted(is_head=True), _SMALL_ROWS)

    def brief_heads(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows(_head_keys(threads), Wanted(is_head=True, is_brief=True), _SMALL_ROWS)

    def heads_with_values(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        return self._rows(_head_keys(threads), Wanted(all_values=True))

    def latest_rows(self, threads: Sequence[ThreadKey]) -> Iterator[CheckpointRow]:
        sql = (
            f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM {self.layout.checkpoints} c"
            f" WHERE thread_id = ANY(%(ids)s) AND {ID_AS_BYTES} = ANY(%(latest)s)"
        )
        for batch in batches(threads):
            latest = {key.thread_id: key.latest_id for key in batch}  # a copied thread has the same checkpoint ids
            found = self._about(list(latest), sql, latest=list(latest.values()))
            yield from self._rows([key for key in found if latest[key[0]] == key[2]], Wanted(is_head=True))

    def with_subgraphs(self, thread_ids: Sequence[str]) -> set[str]:
        sql = (
            f"SELECT DISTINCT thread_id FROM {self.layout.checkpoints} c"
            " WHERE thread_id = ANY(%(ids)s) AND checkpoint_ns <> ''"
        )
        return {thread_id for (thread_id,) in self._about(thread_ids, sql)}

    def namespaces(self, thread_id: str) -> dict[str, int]:
        sql = f"SELECT checkpoint_ns, count(*) FROM {self.layout.checkpoints} c WHERE thread_id = %(id)s GROUP BY 1"
        return dict(sorted(self.server.query(sql, {"id": thread_id}))) if self._storable([thread_id]) else {}

    def checkpoint_ids(self, thread_id: str, ns: str) -> list[str]:
        if not (self._storable([thread_id]) and _fits(ns, "text")):
            return []
        self._last_opened = thread_id
        sql = (
            f"SELECT {ID_AS_BYTES} FROM {self.layout.checkpoints} c WHERE thread_id = %(id)s AND checkpoint_ns = %(ns)s"
        )
        return [found for (found,) in self.server.query(f"{sql} ORDER BY 1 DESC", {"id": thread_id, "ns": ns})]

    def parent_ids(self, thread_id: str, ns: str) -> dict[str, str | None]:
        if not (self._storable([thread_id]) and _fits(ns, "text")):
            return {}
        sql = (
            f"SELECT {ID_AS_BYTES}, c.parent_checkpoint_id::text FROM {self.layout.checkpoints} c"
            " WHERE thread_id = %(id)s AND checkpoint_ns = %(ns)s ORDER BY 1 DESC"
        )
        return dict(self.server.query(sql, {"id": thread_id, "ns": ns}))

    def checkpoints(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str | None = None
    ) -> Iterator[CheckpointRow]:
        return self._rows([(thread_id, ns, checkpoint_id) for checkpoint_id in ids], Wanted(channel))

    def whole_checkpoint(self, thread_id: str, ns: str, checkpoint_id: str) -> CheckpointRow | None:
        everything = Wanted(all_values=True, write_values=MAX_ROW_BYTES)
        key = thread_id, ns, checkpoint_id
        return next(iter(self._reader.whole([key], everything)), None) if self._may_exist(key) else None

    def nearly_whole(self, keys: Sequence[Key]) -> Iterator[CheckpointRow]:
        return self._rows(keys, Wanted(all_values=True, write_values=SMALL_WRITE_BYTES))

    def oldest_ids(self, thread_ids: Sequence[str]) -> dict[str, str]:
        sql = (
            f"SELECT thread_id, min({ID_AS_BYTES}) FROM {self.layout.checkpoints} c"
            " WHERE thread_id = ANY(%(ids)s) AND checkpoint_ns = '' GROUP BY thread_id"
        )
        return dict(self._about(thread_ids, sql))

    def rows_with_values(self, keys: Sequence[Key], channel: str | None = None) -> Iterator[CheckpointRow]:
        return self._rows(sorted(keys), Wanted(channel, all_values=channel is None, only_status_writes=True))

    def scan(self, thread_ids: Sequence[str]) -> Iterator[CheckpointRow]:
        sql = (
            f"SELECT thread_id, checkpoint_ns, checkpoint_id FROM {self.layout.checkpoints} c"
            f" WHERE thread_id = ANY(%(ids)s) ORDER BY array_position(%(ids)s, thread_id), {ID_AS_BYTES}"
        )
        for batch in batches(self._storable(thread_ids)):
            keys = self.server.look_up(sql, {"ids": batch})
            yield from self._rows(keys, Wanted(all_values=True, only_status_writes=True))

    def channel_writes(
        self, thread_id: str, ns: str, ids: Sequence[str], channel: str, largest: int = MAX_ROW_BYTES
    ) -> dict[str, list[WriteRow]]:
        columns = write_columns(self.layout, f"octet_length(w.blob) <= {largest:d}")
        sql = (
            f"SELECT w.checkpoint_id, {columns} FROM checkpoint_writes w"
            " WHERE thread_id = %(id)s AND checkpoint_ns = %(ns)s AND checkpoint_id = ANY(%(ids)s)"
            f" AND channel = %(channel)s ORDER BY {WRITE_ORDER}"
        )
        found: dict[str, list[WriteRow]] = {}
        for batch in batches([each for each in ids if self._may_exist((thread_id, ns, each))]):
            parameters = {"id": thread_id, "ns": ns, "ids": list(batch), "channel": channel}
            for checkpoint_id, *write in self.server.query(sql, parameters):
                found.setdefault(checkpoint_id, []).append(WriteRow(*write))
        return found

    def run_metadata(self, thread_ids: Sequence[str], *, thorough: bool = False) -> Iterator[tuple[str, bytes]]:
        sql = (
            "SELECT DISTINCT thread_id, convert_to((metadata - %(keys)s::text[])::text, 'UTF8')"
            f" FROM {self.layout.checkpoints} c WHERE thread_id = ANY(%(ids)s) AND jsonb_typeof(metadata) = 'object'"
        )
        return self._about(thread_ids, sql, keys=list(STEP_METADATA))

    @cached_property
    def _runs(self) -> Runs | None:
        return find_runs(self.server, self.layout)

    def run_of(self, key: Key) -> ServerRun | None:
        return self._runs.of_checkpoint(key) if self._runs and self._may_exist(key) else None

    def last_runs(self, thread_ids: Sequence[str]) -> dict[str, ServerRun]:
        return self._runs.last(self._storable(thread_ids)) if self._runs else {}

    def watch(self) -> PostgresChanges:
        return PostgresChanges(self.server, self.layout, lambda: self._last_opened)

    def item_table(self) -> PostgresItems | None:
        return find_items(self.server)

    def sizes(self) -> PostgresSizes:
        return PostgresSizes(self.server, self.layout)

    def deleter(self) -> PostgresDeleter:
        require(self, Capability.PRUNE)
        return PostgresDeleter(self.server.url)

    def eraser(self) -> PostgresEraser:
        require(self, Capability.DELETE)
        return PostgresEraser(self.server, self.layout)

    def close(self) -> None:
        self.server.close()

    def _rows(self, keys: Sequence[Key], wanted: Wanted, size: int = BATCH) -> Iterator[CheckpointRow]:
        # The server works on the next batches while the caller works on this one.
        existing = list(filter(self._may_exist, keys)) if self.layout.owner else keys
        return chain.from_iterable(ahead(partial(self._reader.batch, wanted=wanted), batches(existing, size), 2))

    def _about(self, thread_ids: Sequence[str], sql: str, **parameters: object) -> Iterator[Any]:
        """The rows of a query that takes `ids`, and gives little for each."""
        for batch in batches(self._storable(thread_ids), _SMALL_ROWS):
            yield from self.server.look_up(sql, {"ids": batch, **parameters})

    def _storable(self, thread_ids: Collection[str]) -> list[str]:
        return [thread_id for thread_id in thread_ids if _fits(thread_id, self.layout.thread_type)]

    def _may_exist(self, key: Key) -> bool:
        return all(map(_fits, key, (self.layout.thread_type, "text", self.layout.checkpoint_type)))


def _head_keys(threads: Sequence[ThreadKey]) -> list[Key]:
    return sorted((key.thread_id, "", key.head_id) for key in threads if key.head_id)  # neighbours share pages


def _fits(text: str, column_type: str) -> bool:
    """An argument that the column cannot hold matches nothing, where Postgres would raise an error."""
    return bool(_UUID.fullmatch(text)) if column_type == "uuid" else not _NOT_STORABLE.search(text)
