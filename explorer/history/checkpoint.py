"""Opens a row just far enough to tell what runs next. The values stay undecoded."""

from collections.abc import Collection, Iterable, Mapping
from itertools import filterfalse
from typing import Any

import msgspec
from msgspec.structs import replace

from explorer.history.channels import is_state
from explorer.storage.store import MAX_ROW_BYTES, Blob, CheckpointRow
from explorer.values.decode import sealed
from explorer.values.large import LARGE
from explorer.values.model import Opaque
from explorer.values.wire import UNREADABLE, Shape
from explorer.worker.conventions import KEY_ORDER, SENDS, in_order

Versions = dict[str, Any]
_Version = str | int | float | None


class _Envelope(msgspec.Struct, gc=False):
    channel_values: dict[str, msgspec.Raw]
    channel_versions: dict[str, _Version]
    versions_seen: dict[str, dict[str, _Version]]
    v: int = 1
    ts: str | None = None
    pending_sends: msgspec.Raw = msgspec.Raw()
    order: tuple[list[str], list[str]] | None = msgspec.field(default=None, name=KEY_ORDER)


class _Metadata(msgspec.Struct, gc=False):
    step: int | None = None
    source: str | None = None
    counters_since_delta_snapshot: dict[str, msgspec.Raw] | None = None


_ENVELOPE = Shape[_Envelope](_Envelope)
_METADATA = Shape[_Metadata](_Metadata)
_COUNTERS = Shape[tuple[int, int]](tuple[int, int])
_entries = msgspec.msgpack.Decoder(dict[str, msgspec.Raw]).decode
_UNREAD = _Envelope({}, {}, {}, v=0)
_NO_METADATA = _Metadata()
_EMPTY_LISTS = (b"", b"\x90", b"[]")


class Checkpoint:
    __slots__ = (
        "_envelope",
        "delta_channels",
        "filled",
        "format",
        "is_readable",
        "problem",
        "row",
        "seen",
        "source",
        "step",
        "ts",
        "versions",
    )

    def __init__(self, row: CheckpointRow) -> None:
        self.row = row
        self.problem: Opaque | None = None
        envelope, metadata = _UNREAD, _NO_METADATA
        try:
            if row.metadata and not (row.type == "pickle" and row.metadata.startswith(b"\x80")):  # once pickled too
                metadata = _METADATA.from_json(row.metadata)
        except UNREADABLE:
            self.problem = Opaque("damaged", "its metadata cannot be read")
        if row.fault:
            self.problem = Opaque("damaged", row.fault)
        elif row.data is None:
            self.problem = Opaque("cut off", f"over the limit of {MAX_ROW_BYTES >> 20} MiB for a checkpoint")
        elif row.type != "msgpack" and (label := sealed(row.type)):
            self.problem = label
        else:
            try:
                envelope = _ENVELOPE.read(row.type, row.data)
            except UNREADABLE as error:
                self.problem = Opaque("damaged", str(error))
        self._envelope, self.is_readable = envelope, envelope is not _UNREAD
        inline = envelope.channel_values
        self.filled: Collection[str] = inline | dict(row.channels) if row.channels else inline
        """The channels that have a value."""
        self.format, self.ts = envelope.v, envelope.ts
        self.versions: Versions = envelope.channel_versions
        self.seen: dict[str, Versions] = envelope.versions_seen
        if envelope.order:
            self.filled = in_order(dict.fromkeys(self.filled), envelope.order[0])
            self.seen = in_order(self.seen, envelope.order[1])
        self.step, self.source = metadata.step, metadata.source
        self.delta_channels: Mapping[str, msgspec.Raw] = metadata.counters_since_delta_snapshot or {}
        """Each with its counters."""

    @property
    def is_javascript(self) -> bool:
        """Python writes its times with an offset, JavaScript with a Z."""
        return self.ts is not None and self.ts.endswith("Z")

    def blob(self, channel: str) -> Blob | None:
        if self.row.channels and channel in self.row.channels:
            return self.row.channels[channel]
        raw = self._envelope.channel_values.get(channel)
        if raw is not None and len(raw) < LARGE <= len(self.row.data or b""):
            raw = raw.copy()  # whoever keeps it would keep the whole row
        return None if raw is None else (self.row.type, raw)

    def sends_blob(self) -> Blob | None:
        """Before format 4, Sends were kept beside the channels."""
        older = self._envelope.pending_sends
        if older and memoryview(older) not in _EMPTY_LISTS:
            return self.row.type, older
        return self.blob(SENDS)

    def steps_since_snapshot(self, channel: str) -> int | None:
        """Of one of `delta_channels`. Without a snapshot, that is every checkpoint up to this one."""
        try:
            return _COUNTERS.from_json(self.delta_channels[channel])[1]
        except UNREADABLE:
            return None

    def is_node_channel(self, channel: str) -> bool:
        """Before format 3, a node announced that it had run on a channel of its own name."""
        return self.format < 3 and channel in self.seen

    def state_channels(self) -> list[str]:
        return self.of_state(self.filled)

    def of_state(self, channels: Iterable[str]) -> list[str]:
        """Those of the channels that hold state."""
        found = filter(is_state, channels)
        return list(filterfalse(self.is_node_channel, found) if self.format < 3 else found)


def stored_values(data: bytes | None) -> dict[str, msgspec.Raw] | None:
    """By channel, from a checkpoint's msgpack. None for one that is damaged or old, which takes a `Checkpoint`."""
    try:
        found = _ENVELOPE.from_msgpack(data or b"")
    except UNREADABLE:
        return None
    return found.channel_values if found.v > 2 else None


def outline_of(row: CheckpointRow) -> CheckpointRow:
    """The row with None for each value of the state, which gives the same `Step`. One that is unusual stays whole."""
    if row.type != "msgpack" or row.data is None:
        return row
    try:
        envelope = _entries(row.data)
        values = {name: None if is_state(name) else raw for name, raw in _entries(envelope["channel_values"]).items()}
    except (*UNREADABLE, KeyError):
        return row
    return replace(row, data=msgspec.msgpack.encode({**envelope, "channel_values": values}))
