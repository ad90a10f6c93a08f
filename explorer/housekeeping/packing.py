"""Postgres keeps a checkpoint's values apart, and SQLite keeps them inside it. Their bytes are moved in undecoded."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import msgspec

from explorer.housekeeping.pickled import as_pickle
from explorer.storage.store import Blob
from explorer.worker.conventions import KEY_ORDER, SENDS, in_order


class Unpackable(Exception):
    """Says which value stands in the way."""


def pack(envelope: bytes, channels: Mapping[str, Blob]) -> tuple[str, bytes]:
    """One blob, from a checkpoint's JSON and the values that were kept apart."""
    checkpoint = json.loads(envelope, parse_int=_number)
    if not isinstance(checkpoint, dict) or not isinstance(values := checkpoint.get("channel_values"), dict):
        raise Unpackable("it is damaged")
    if checkpoint.get("v") not in (1, 2, 3) and any(wire == "pickle" for wire, _ in channels.values()):
        checkpoint.pop(KEY_ORDER, None)
        return "pickle", as_pickle(checkpoint, channels)
    # LangGraph.js reads only JSON, and only in JSON does Python turn an `lc` description back into an object.
    is_json = str(checkpoint.get("ts")).endswith("Z") or any(map(_describes_objects, channels.values()))
    wire = "json" if is_json else "msgpack"
    values.update((channel, _embeddable(channel, blob, wire)) for channel, blob in channels.items())
    match checkpoint.pop(KEY_ORDER, None):
        case [list(channel_order), list(node_order)]:
            checkpoint["channel_values"] = values = in_order(values, channel_order)
            checkpoint["versions_seen"] = in_order(checkpoint["versions_seen"], node_order)
    if checkpoint.get("v") in (1, 2, 3):
        checkpoint["pending_sends"] = values.pop(SENDS, [])
    return wire, (msgspec.json.encode if is_json else msgspec.msgpack.encode)(checkpoint)


def _describes_objects(blob: Blob) -> bool:
    wire, data = blob
    return wire == "json" and b'"lc"' in bytes(data or b"") and not bytes(data or b"").startswith(b'"')


def _embeddable(channel: str, blob: Blob, target: str) -> Any:
    wire, data = blob[0], bytes(blob[1] or b"")
    if wire == target:
        return msgspec.Raw(data)
    if wire == "null":
        return None
    if wire == "json":
        return json.loads(data, parse_int=_number)
    if wire in ("bytes", "bytearray") and target == "msgpack":
        return data
    raise Unpackable(f"its value of {channel!r} is stored as {wire}, which would have to be loaded")


def _number(digits: str) -> int | float:
    """JSONB spells a large float as an integer, and msgpack holds none beyond 64 bits."""
    if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64:
        return int(digits)
    if Decimal(repr(float(digits))) != Decimal(digits):
        raise Unpackable("it holds an integer beyond 64 bits, which the SQLite saver cannot store")
    return float(digits)
