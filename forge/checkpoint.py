"""Where threads are stored."""

import sqlite3
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from forge.requirements import require_langgraph
from forge.state import STORED_CLASSES

Saver = BaseCheckpointSaver[Any]

DEFAULT_PATH = "forge_checkpoints.db"


def _serializer() -> JsonPlusSerializer:
    require_langgraph()
    return JsonPlusSerializer(allowed_msgpack_modules=STORED_CLASSES)


def in_memory() -> InMemorySaver:
    return InMemorySaver(serde=_serializer())


def sqlite(path: str | Path = DEFAULT_PATH) -> SqliteSaver:
    serializer = _serializer()
    # Editors write from several threads; the saver has its own lock.
    return SqliteSaver(sqlite3.connect(path, check_same_thread=False), serde=serializer)


def trust_stored_classes() -> None:
    """Lets every serializer restore Forge's classes without a warning.

    The public allowlist belongs to one serializer, but tools set a saver of their own on a graph after it is built.
    """
    require_langgraph()
    from langgraph.checkpoint.serde import _msgpack

    _msgpack.SAFE_MSGPACK_TYPES |= {(stored.__module__, stored.__name__) for stored in STORED_CLASSES}
