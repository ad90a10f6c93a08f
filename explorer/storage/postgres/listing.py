"""Finds the threads' keys, most recent first, and leaves out on the server those that a `Narrowing` rules out.

Each condition keeps every thread that `history` could choose, and may keep more. None needs an index of its own.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from explorer.storage.packed import packed
from explorer.storage.postgres.layout import Layout
from explorer.storage.postgres.rows import ID_AS_BYTES, looks_finished
from explorer.storage.postgres.server import Server
from explorer.storage.store import Narrowing, ThreadKey

_CHECKPOINTS_PER_THREAD = 30
_FEWEST_SORTED, _MOST_SORTED = 5000, 30_000
_KEY = f"""max({ID_AS_BYTES}) FILTER (WHERE checkpoint_ns = '') AS head, max({ID_AS_BYTES}) AS latest,
    count(*) AS checkpoints"""
_COLUMNS = "k.thread_id, k.head, k.latest, k.checkpoints"
_TIE = 'thread_id::text COLLATE "C"'
_TIMED_ID = "^[0-9a-f]{8}-[0-9a-f]{4}-6[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$"


class KeyReader:
    def __init__(self, server: Server, layout: Layout) -> None:
        self._server, self._layout = server, layout

    def among(self, thread_ids: Collection[str]) -> list[ThreadKey]:
        sql = f"SELECT thread_id, {_KEY} FROM {self._layout.checkpoints} c WHERE thread_id = ANY(%(ids)s) GROUP BY 1"
        return list(map(ThreadKey._make, self._server.look_up(sql, {"ids": list(thread_ids)})))

    def first(self, count: int) -> list[ThreadKey]:
        """The threads of the newest checkpoints. One pass over the index finds them, and groups nothing.

        None in a small database, where all keys come as soon.
        """
        if (rows := max(count * _CHECKPOINTS_PER_THREAD, _FEWEST_SORTED)) > _MOST_SORTED:
            return []
        newest = f"""WITH newest AS (
            SELECT thread_id FROM {self._layout.checkpoints} c ORDER BY {ID_AS_BYTES} DESC, {_TIE} LIMIT {rows:d}
        ) SELECT DISTINCT thread_id FROM newest WHERE (SELECT count(*) FROM newest) = {rows:d}"""
        sql = f"SELECT {_COLUMNS} FROM {self._keys_of(newest)} ORDER BY latest DESC, k.{_TIE} LIMIT {count:d}"
        return list(map(ThreadKey._make, self._server.look_up(sql, {})))

    def recent(self, narrowing: Narrowing) -> Sequence[ThreadKey]:
        parameters: dict[str, object] = {"since": narrowing.since_id}
        on_metadata = [_may_have(key, values, parameters) for key, values in narrowing.metadata.items()]
        on_head = list(on_metadata)
        tests = [f"(latest >= %(since)s OR latest !~ '{_TIMED_ID}')"] if narrowing.since_id else []
        scans_a_table = True
        if narrowing.head_writes:
            # The channels are spelled out, so that a partial index on them would be used.
            channels = ", ".join(f"'{channel}'" for channel in narrowing.head_writes)
            keys = self._keys_of(f"""SELECT thread_id, max({ID_AS_BYTES}) AS written FROM checkpoint_writes
                WHERE checkpoint_ns = '' AND channel IN ({channels}) GROUP BY 1""")
            tests.append("written >= head")
        elif on_metadata and not narrowing.since_id:
            keys = self._keys_of(f"""SELECT DISTINCT thread_id FROM {self._layout.checkpoints} c
                WHERE checkpoint_ns = '' AND {" AND ".join(on_metadata)}""")
        else:
            keys = f"(SELECT thread_id, {_KEY} FROM {self._layout.checkpoints} c GROUP BY 1) k"
            scans_a_table = False
        if narrowing.unfinished:
            on_head.append(f"({looks_finished(self._layout)}) IS NOT TRUE")
        if on_head:
            tests.append(f"(head IS NULL OR EXISTS ({self._head()} AND {' AND '.join(on_head)} OFFSET 0))")
        sql = f"SELECT {_COLUMNS} FROM {keys} WHERE {' AND '.join(tests) or 'TRUE'} ORDER BY latest DESC, k.{_TIE}"
        return self._server.stream(sql, parameters, _as_keys, by_index=not scans_a_table)

    def _keys_of(self, threads: str) -> str:
        return f"""(
            SELECT * FROM ({threads}) t,
            LATERAL (SELECT {_KEY} FROM {self._layout.checkpoints} c WHERE c.thread_id = t.thread_id) own
            WHERE latest IS NOT NULL
        ) k"""

    def _head(self) -> str:
        # The column's own collation is that of its index.
        head = "k.head::uuid" if self._layout.checkpoint_type == "uuid" else 'k.head COLLATE "default"'
        return f"""SELECT FROM {self._layout.checkpoints} c
            WHERE c.thread_id = k.thread_id AND c.checkpoint_ns = '' AND c.checkpoint_id = {head}"""


def _as_keys(rows: Iterable[Any]) -> Sequence[ThreadKey]:
    return packed(map(ThreadKey._make, rows), ThreadKey)


def _may_have(key: str, values: Collection[object], parameters: dict[str, object]) -> str:
    """Rules out only a missing key, and a text, flag, null or whole number that is none of the values."""
    name = f"m{len(parameters)}"
    parameters |= {name: key, f"{name}_values": msgspec.json.encode(list(values)).decode()}
    stored = f"(c.metadata -> %({name})s::text)"
    if "." in key:
        parameters[f"{name}_outer"], _, parameters[f"{name}_inner"] = key.partition(".")
        outer = f"c.metadata -> %({name}_outer)s::text"
        stored = f"coalesce({stored}, {outer} -> %({name}_inner)s::text, {outer})"
    return f"""CASE
        WHEN jsonb_typeof({stored}) IN ('array', 'object') OR %({name}_values)s::jsonb @> {stored} THEN TRUE
        WHEN jsonb_typeof({stored}) = 'number' THEN scale({stored}::numeric) > 0 OR abs({stored}::numeric) > 1e15
    END"""
