"""Packs a checkpoint that has a pickled value, without loading it.

The SQLite saver pickles such a checkpoint whole. So this spells a pickle which, when the application loads it, has
each value loaded from the bytes that were stored.
"""

import pickle
from collections.abc import Mapping
from typing import Any

from explorer.storage.store import Blob

_PROTOCOL = 3  # the last without frames, so that pickles can be joined


def as_pickle(checkpoint: dict[str, Any], channels: Mapping[str, Blob]) -> bytes:
    """`channels` are added to the checkpoint's `channel_values`."""
    parts = [pickle.PROTO, bytes([_PROTOCOL]), _data({**checkpoint, "channel_values": None})]
    parts += [_data("channel_values"), _data(checkpoint["channel_values"])]
    for channel, (wire, data) in channels.items():
        parts += [_data(channel), _loading(wire, bytes(data or b"")), pickle.SETITEM]
    return b"".join([*parts, pickle.SETITEM, pickle.STOP])


def _loading(wire: str, data: bytes) -> bytes:
    if wire == "pickle":
        return _call("pickle", "loads", data)
    loads = _call("operator", "methodcaller", "loads_typed", (wire, data))
    return loads + _call("langgraph.checkpoint.serde.jsonplus", "JsonPlusSerializer") + pickle.TUPLE1 + pickle.REDUCE


def _call(module: str, name: str, *arguments: object) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode() + _data(arguments) + pickle.REDUCE


def _data(value: object) -> bytes:
    """Without the first instruction and the last."""
    return pickle.dumps(value, _PROTOCOL)[2:-1]
