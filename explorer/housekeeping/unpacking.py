"""The reverse of `packing`: moves a checkpoint's values out of it, undecoded, into blobs as Postgres keeps them."""

import re
from typing import Any

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_digest

from explorer.errors import CannotRead, Unsupported
from explorer.history.metadata import read_metadata
from explorer.storage.encryption import Cipher
from explorer.storage.postgres.importer import SplitRow
from explorer.storage.store import CheckpointRow
from explorer.worker.conventions import KEY_ORDER, TRIGGER_PREFIXES

_SNAPSHOT = re.compile(rb"(\xc7.|\xc8..|\xc9....|[\xd4-\xd8])\x07", re.DOTALL)  # a DeltaChannel's msgpack extension
_NUL = re.compile(rb"(\\\\)|\\u0000")
_Parts = dict[str, msgspec.Raw]


class Unpacker:
    """For the rows of one thread, as they are stored and oldest first. An encrypted one stays encrypted."""

    def __init__(self, location: str | None) -> None:
        self._cipher = Cipher(location)
        self._digests: dict[tuple[str, str, object], list[bytes | None]] = {}
        self._parallel: set[str] = set()

    def split(self, row: CheckpointRow) -> SplitRow:
        if row.data is None:
            return SplitRow(row, [])
        try:
            wire, data = self._cipher.decrypted(row.type, row.data)
        except CannotRead as refusal:
            raise CannotRead(f"It is encrypted, and {refusal.cause}.") from None
        if wire not in ("msgpack", "json"):
            raise Unsupported(f"Checkpoint {row.checkpoint_id} is stored as {wire}, which would have to be loaded.")
        try:
            return self._split(row, wire, bytes(data or b""))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise CannotRead(f"Checkpoint {row.checkpoint_id} is damaged.") from None

    def _split(self, row: CheckpointRow, wire: str, data: bytes) -> SplitRow:
        decode: Any = msgspec.json.decode if wire == "json" else msgspec.msgpack.decode
        parts = decode(data, type=_Parts)
        values = decode(parts.pop("channel_values"), type=_Parts)
        parts.pop("pending_sends", None)  # Postgres reads them from the parent's writes
        checkpoint = {name: decode(part) for name, part in parts.items()}
        deltas: Any = read_metadata(row.metadata).get("counters_since_delta_snapshot") or ()
        inline, blobs = {}, []
        for channel in list(checkpoint["channel_versions"]):
            value = bytes(values[channel]) if channel in values else None
            if value is None and channel in deltas:
                continue  # its last snapshot has this version only if nothing was written since
            version, is_new = self._version(checkpoint, row.ns, channel, value)
            if value is not None and wire == "msgpack" and _SNAPSHOT.match(value):
                inline[channel] = True  # how the saver finds a snapshot
            if value is not None and is_new:
                blob = (wire, value) if wire == row.type else self._cipher.encrypted(wire, value)
                blobs.append((channel, str(version), *blob))
        if sum(channel.startswith(TRIGGER_PREFIXES) for channel in values) > 1:
            self._parallel.add(row.checkpoint_id)
        if {row.checkpoint_id, row.parent_id} & self._parallel:  # the nodes that are due, and then those that ran
            checkpoint[KEY_ORDER] = list(values), list(checkpoint["versions_seen"])
        envelope = msgspec.json.encode(checkpoint | {"channel_values": inline})
        metadata = _NUL.sub(rb"\1", row.metadata or b"{}")  # JSONB holds no NUL, so the saver drops it too
        return SplitRow(replace(row, data=envelope, metadata=metadata), blobs)

    def _version(self, checkpoint: dict[str, Any], ns: str, channel: str, value: bytes | None) -> tuple[object, bool]:
        """Postgres has one value for each version. Another one, as after a change in place, gets the next in order."""
        version = checkpoint["channel_versions"][channel]
        known = self._digests.setdefault((ns, channel, version), [])
        digest = None if value is None else xxh3_128_digest(value)
        if is_new := digest not in known:
            known.append(digest)
        if not (position := known.index(digest)):
            return version, is_new
        if not isinstance(version, str):
            raise Unsupported(f"It has two values of {channel!r} under one version number, and Postgres keeps one.")
        own = checkpoint["channel_versions"][channel] = f"{version}{position:06}"
        for seen in checkpoint["versions_seen"].values():
            if seen.get(channel) == version:
                seen[channel] = own
        return own, is_new
