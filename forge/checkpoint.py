"""Where threads are stored."""

import copy
import sqlite3
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from forge.state import STORED_CLASSES

Saver = BaseCheckpointSaver[Any]

DEFAULT_PATH = "forge_checkpoints.db"
SERIALIZER = JsonPlusSerializer(allowed_msgpack_modules=STORED_CLASSES)


def in_memory() -> InMemorySaver:
    return InMemorySaver(serde=SERIALIZER)


def sqlite(path: str | Path = DEFAULT_PATH) -> SqliteSaver:
    # Editors write from several threads; the saver has its own lock.
    return SqliteSaver(sqlite3.connect(path, check_same_thread=False), serde=SERIALIZER)


def allowing_forge_classes(saver: Saver) -> Saver:
    """LangGraph's default serializer warns about every class it was not told of. A chosen serializer is kept."""
    if saver.serde is not BaseCheckpointSaver.serde:
        return saver
    allowing = copy.copy(saver)
    allowing.serde = SERIALIZER
    return allowing
