"""Puts a checkpoint together from its three tables, in one query for a whole batch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from explorer.storage.batches import weighed_batches
from explorer.storage.encryption import LIST_OF_BLOBS
from explorer.storage.postgres.layout import Layout
from explorer.storage.postgres.server import Server
from explorer.storage.store import (
    MAX_ROW_BYTES,
    SCHEDULING_CHANNELS,
    STATUS_CHANNELS,
    Blob,
    CheckpointRow,
    Key,
    WriteRow,
)
from explorer.worker.conventions import AES, SENDS

_SMALL_BYTES = 2**14  # a row with more is read again when its turn comes, which bounds a batch's memory
_GROUP_BYTES = 2**22
_IS_STATUS = f"w.channel IN {STATUS_CHANNELS}"
# From format 3 on, the name of any channel that can wake a node has a colon or begins with two underscores.
_IS_LANGGRAPHS = "(strpos(channel, ':') > 0 OR starts_with(channel, '__'))"
# An agent that has called a tool keeps an empty list of Sends.
_HAS_VALUE = f"""b.type <> 'empty'
    AND (b.channel = '{SENDS}' AND b.type = 'msgpack' AND b.blob = decode('90', 'hex')) IS NOT TRUE"""
_NO_VERSION = '(@.type() != "string" && (@.type() != "number" || @.abs() > 1e15))'
_IS_PLAIN = f"""strict $.ts.type() == "string" && exists($.versions_seen.__start__)
    && !exists($.versions_seen.*.* ? {_NO_VERSION}) && !exists($.channel_versions.* ? {_NO_VERSION})
    && !exists($.channel_values.keyvalue() ? (
        @.key like_regex ":|^__" || @.value.type() == "array" || @.value.type() == "object"
    ))"""
_BRIEF = """'{"v": 4, "channel_values": {}, "channel_versions": {}, "versions_seen": {"__start__": {}}, "ts": '
    || (c.document -> 'ts')::text || '}'"""

ID_AS_BYTES = 'checkpoint_id::text COLLATE "C"'  # whatever the database's language
# No column holds the order of writing. A row's transaction and command do, and after a restore its place does.
WRITE_ORDER = "age(w.xmin) DESC, w.cmin::text::bigint, w.ctid"


class Wanted(NamedTuple):
    """Which bytes to fetch besides those that every row brings."""

    channel: str | None = None
    all_values: bool = False
    write_values: int = 0
    """Up to this size. Errors and questions always come with theirs."""
    only_status_writes: bool = False
    is_head: bool = False
    """Whether the state's own channels may be left out."""
    is_brief: bool = False
    """Whether the versions may be left out too."""


class _Fetched(NamedTuple):
    row: CheckpointRow
    missing_bytes: int


def write_columns(layout: Layout, with_data: str) -> str:
    """The fields of a WriteRow."""
    data = f"CASE WHEN {with_data} AND octet_length(w.blob) <= {MAX_ROW_BYTES} THEN w.blob END"
    return f"w.task_id, {layout.task_path}, w.idx, w.channel, coalesce(w.type, ''), {data}"


def versions_of(checkpoint: str) -> str:
    """The (key, value) pairs that name a checkpoint's blobs. A damaged one names none."""
    versions = f"{checkpoint} -> 'channel_versions'"
    return f"jsonb_each_text(CASE jsonb_typeof({versions}) WHEN 'object' THEN {versions} END)"


def looks_finished(layout: Layout) -> str:
    """True only for a checkpoint `c` of today's format that is whole, and has no write and no value but its state."""
    version = "c.checkpoint -> 'channel_versions' ->> b.channel"
    blobs = f"FROM checkpoint_blobs b WHERE {_same_namespace('b')}"
    if layout.is_shallow:
        filled = f"SELECT {blobs} AND {_IS_LANGGRAPHS} AND {version} IS NOT NULL AND {_HAS_VALUE}"
    else:  # the first step reads only the index
        named = f"SELECT channel, version {blobs} AND {_IS_LANGGRAPHS} AND b.version = {version}"
        filled = f"""SELECT FROM ({named} OFFSET 0) v,
        LATERAL (SELECT {blobs} AND (b.channel, b.version) = (v.channel, v.version) AND {_HAS_VALUE} OFFSET 0) b"""
    writes = f"SELECT FROM checkpoint_writes w WHERE {_same_namespace('w')} AND w.checkpoint_id = c.checkpoint_id"
    return f"{_is_plain('c.checkpoint')} AND NOT EXISTS ({writes} OFFSET 0) AND NOT EXISTS ({filled} OFFSET 0)"


def _is_plain(document: str) -> str:
    """Of format 4 and whole, with nothing inline but plain values of the state. An error in the path gives null."""
    return f"({document} -> 'v')::text = '4' AND {document} @@ '{_IS_PLAIN}'"


class RowReader:
    def __init__(self, server: Server, layout: Layout) -> None:
        self._server, self._layout = server, layout

    def batch(self, keys: Sequence[Key], wanted: Wanted) -> Iterator[CheckpointRow]:
        """Fetches at once what is small, and the rest as the result is consumed."""
        return self._completed(self._fetch(keys, wanted, _SMALL_BYTES), wanted)

    def whole(self, keys: Sequence[Key], wanted: Wanted) -> list[CheckpointRow]:
        return [fetched.row for fetched in self._fetch(keys, wanted, MAX_ROW_BYTES)]

    def _completed(self, batch: list[_Fetched], wanted: Wanted) -> Iterator[CheckpointRow]:
        for group in weighed_batches(batch, lambda fetched: fetched.missing_bytes, _GROUP_BYTES):
            lacking = [_key(row) for row, missing in group if missing]
            large = {_key(row): row for row in self.whole(lacking, wanted)} if lacking else {}
            for row, missing in group:
                if not missing:
                    yield row
                elif _key(row) in large:
                    yield large.pop(_key(row))

    def _fetch(self, keys: Sequence[Key], wanted: Wanted, limit: int) -> list[_Fetched]:
        parameters = {"keys": msgspec.json.encode(keys).decode(), "channel": wanted.channel, "limit": limit}
        found = self._server.query(_sql(self._layout, wanted), parameters)
        found.sort(key=lambda columns: columns[0])
        return [_assemble(keys[position - 1], *columns) for position, *columns in found]


def _key(row: CheckpointRow) -> Key:
    return row.thread_id, row.ns, row.checkpoint_id


def _assemble(
    key: Key, parent_id: str | None, data: bytes | None, metadata: bytes, is_brief: bool, *parts: list[Any] | None
) -> _Fetched:
    long_texts, blobs, sends, writes = parts
    row, missing = CheckpointRow(*key, parent_id, "json", data, metadata, is_brief=is_brief), 0
    channels: dict[str, Blob] = {}
    # A blob wins over the inline value, which for a DeltaChannel's snapshot is a mere `true`.
    for channel, wire, value, wanted_bytes in (*(long_texts or ()), *(blobs or ())):
        channels[channel] = wire, value
        missing += wanted_bytes if value is None else 0
    if sends:
        channels[SENDS] = _as_list(sends)
    row.channels = channels
    if writes:
        row.writes = [WriteRow(*write) for write in writes]
    return _Fetched(row, missing)


def _as_list(items: list[tuple[str, bytes]]) -> Blob:
    wires = {wire for wire, _ in items}
    if wires == {"msgpack"} or wires == {"json"}:
        codec = msgspec.msgpack if wires == {"msgpack"} else msgspec.json
        return items[0][0], codec.encode([msgspec.Raw(data) for _, data in items])
    if any(wire.endswith(AES) for wire in wires):
        return LIST_OF_BLOBS, msgspec.msgpack.encode(items)
    return next((item for item in items if item[0] not in ("msgpack", "json")), ("mixed formats", b""))


def _is_wanted(column: str, wanted: Wanted) -> str:
    tests = [f"starts_with({column}, '{prefix}')" for prefix in SCHEDULING_CHANNELS]
    return "TRUE" if wanted.all_values else f"({' OR '.join(tests)} OR {column} IS NOT DISTINCT FROM %(channel)s::text)"


def _same_namespace(table: str) -> str:
    return f"{table}.thread_id = c.thread_id AND {table}.checkpoint_ns = c.checkpoint_ns"


def _value(channel: str, wire: str, data: str, wanted: Wanted) -> str:
    """A channel, its type, its bytes if they are wanted and within the limit, and how many bytes are wanted."""
    is_wanted = _is_wanted(channel, wanted)
    return f"""ROW({channel}, {wire}, CASE WHEN {is_wanted} AND octet_length({data}) <= %(limit)s THEN {data} END,
        CASE WHEN {is_wanted} THEN coalesce(octet_length({data}), 0) ELSE 0 END)"""


def _blobs_sql(layout: Layout, wanted: Wanted) -> str:
    select = f"SELECT array_agg({_value('b.channel', 'b.type', 'b.blob', wanted)})"
    stored = f"FROM checkpoint_blobs b WHERE {_same_namespace('b')} AND b.type <> 'empty'"
    version = "c.document -> 'channel_versions' ->> b.channel"
    if layout.is_shallow:
        return f"({select} {stored} AND {version} IS NOT NULL)"
    found = f"v, LATERAL (SELECT * {stored} AND b.channel = v.key AND b.version = v.value OFFSET 0) b"
    every_channel = f"({select} FROM {versions_of('c.document')} {found})"
    if not wanted.is_head:
        return every_channel
    # A short thread has fewer blobs than channels, so one pass over its index entries beats a look-up for each.
    own_channels = f"""({select} FROM (
        SELECT channel AS key, version AS value FROM checkpoint_blobs b WHERE {_same_namespace("b")}
        AND {_IS_LANGGRAPHS} AND b.version = {version} OFFSET 0
    ) {found})"""
    is_short = "c.metadata -> 'step' < '16' AND c.document -> 'v' >= '3'"
    return f"CASE WHEN {is_short} THEN {own_channels} ELSE {every_channel} END"


def _sql(layout: Layout, wanted: Wanted) -> str:
    """`OFFSET 0` keeps a subquery apart: it is looked up by its key, and computed once."""
    of_parent = "<> c.checkpoint_id" if layout.is_shallow else "= c.parent_checkpoint_id"
    # A string of any length is stored inline. A long one is handed over like a blob: only if it is wanted.
    inline = "(c.document -> 'channel_values')"
    is_brief = _is_plain("c.document") if wanted.is_brief else "FALSE"
    is_long = f"NOT brief.is_so AND octet_length(d.text) > {_SMALL_BYTES} AND jsonb_typeof({inline}) = 'object'"
    long_texts = f"""(SELECT key, convert_to(value::text, 'UTF8') AS data FROM jsonb_each({inline}) OFFSET 0) e
        WHERE octet_length(e.data) > 256"""
    with_value = _IS_STATUS
    if wanted.write_values:
        with_value = f"({_IS_STATUS} OR octet_length(w.blob) <= {wanted.write_values:d})"
    return f"""
    SELECT k.position, c.parent_checkpoint_id,
        convert_to(CASE WHEN {is_long}
            THEN jsonb_set(c.document, '{{channel_values}}', {inline} - ARRAY(SELECT key FROM {long_texts}))::text
            ELSE d.text
        END, 'UTF8'),
        convert_to(c.metadata::text, 'UTF8'), brief.is_so,
        CASE WHEN {is_long} THEN (
            SELECT array_agg({_value("e.key", "'json'::text", "e.data", wanted)}) FROM {long_texts}
        ) END,
        {_blobs_sql(layout, wanted)},
        -- Before format 4, a checkpoint's Sends are its parent's writes.
        CASE WHEN c.document -> 'v' < '4' THEN (
            SELECT array_agg(ROW(w.type, w.blob) ORDER BY {layout.task_path}, w.task_id, w.idx) FROM checkpoint_writes w
            WHERE {_same_namespace("w")} AND w.checkpoint_id {of_parent} AND w.channel = '{SENDS}'
        ) END,
        (
            SELECT array_agg(
                ROW({write_columns(layout, with_value)}) ORDER BY {WRITE_ORDER}
            ) FROM checkpoint_writes w
            WHERE {_same_namespace("w")} AND w.checkpoint_id = c.checkpoint_id
                AND {_IS_STATUS if wanted.only_status_writes else "TRUE"}
        )
    FROM jsonb_array_elements(%(keys)s::jsonb) WITH ORDINALITY k(key, position)
    CROSS JOIN LATERAL (
        SELECT c.thread_id, c.checkpoint_ns, c.checkpoint_id, c.parent_checkpoint_id, c.metadata,
            -- Older savers, the shallow one and LangGraph.js keep no value inline.
            CASE WHEN c.checkpoint ? 'channel_values' THEN '{{}}'::jsonb ELSE '{{"channel_values": {{}}}}' END
                || c.checkpoint AS document
        FROM {layout.checkpoints} c
        WHERE c.thread_id = (k.key ->> 0)::{layout.thread_type} AND c.checkpoint_ns = k.key ->> 1
            AND c.checkpoint_id = (k.key ->> 2)::{layout.checkpoint_type} OFFSET 0
    ) c
    CROSS JOIN LATERAL (SELECT ({is_brief}) IS TRUE OFFSET 0) brief(is_so)
    CROSS JOIN LATERAL (SELECT CASE WHEN brief.is_so THEN {_BRIEF} ELSE c.document::text END AS text OFFSET 0) d
    """
