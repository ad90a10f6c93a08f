"""The files in `.langgraph_api`, each as a flat table whose shape has been checked."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from .plain import NotPlain, plain
from .unpickling import MAX_KEY_LENGTH, Inert, Unreadable, unpickle

FOLDER = ".langgraph_api"
MAX_ROWS = 2_000_000
MAX_STORE_PARTS = 5_000_000
_SCALAR_PARTS = 50  # enough for a UUID or a time

K = TypeVar("K")
V = TypeVar("V")
Typed = tuple[str, bytes]
"""A serializer's type name and its bytes."""
Key = tuple[str, str, str]


class Saved(NamedTuple):
    checkpoint: Typed
    metadata: Typed
    parent_id: str | None


class Write(NamedTuple):
    channel: str
    value: Typed
    task_path: str


class Run(NamedTuple):
    thread_id: str
    status: str
    updated_at: float
    context: dict[str, Any] | None
    """None if it is not plain data."""


class File(Generic[K, V]):
    def __init__(self, name: str, rows: Callable[[Any], Iterable[tuple[K, V]]]) -> None:
        self.name, self._rows = name, rows

    def read(self, folder: Path) -> dict[K, V]:
        """Empty if the server has not saved the file. Raises `Unreadable`, with a whole sentence."""
        path = folder / self.name
        try:
            if not path.exists():
                return {}
            if not path.is_file():  # opening a pipe would wait for ever
                raise Unreadable("it is not a file")
            with path.open("rb") as file:
                rows = iter(self._rows(unpickle(file, os.fstat(file.fileno()).st_size)))
            table = dict(islice(rows, MAX_ROWS))
            if next(rows, None):
                raise Unreadable(f"it is over the limit of {MAX_ROWS:,} rows")
        except OSError as error:
            cause = str(error.strerror)
        except Unreadable as error:
            cause = str(error)
        except (LookupError, TypeError, ValueError):
            cause = "it is not laid out as langgraph dev lays it out"
        else:
            return table
        raise Unreadable(f"{path} cannot be read: {cause}.")


def _of(kind: type[V], value: Any) -> V:
    if not isinstance(value, kind):
        raise TypeError
    return value


def _text(value: Any) -> str:
    """The server keeps some ids as UUIDs."""
    if type(value) is not str:
        return str(_of(UUID, plain(value, iter(range(_SCALAR_PARTS)))))
    if len(value) > MAX_KEY_LENGTH:
        raise ValueError
    if not value.isascii():
        value.encode()  # half a surrogate pair could be neither printed nor exported
    return value


def _typed(value: Any) -> Typed:
    wire, data = value
    return _text(wire), _of(bytes, data)


def _key(key: Any) -> Key:
    thread_id, ns, name = key
    return _text(thread_id), _text(ns), _text(name)


def _checkpoints(threads: Any) -> Iterator[tuple[Key, Saved]]:
    if len(set(map(id, dict.values(threads)))) < len(threads):  # it could be gone through without end, for no row
        raise ValueError
    for thread_id, namespaces in dict.items(threads):
        for ns, checkpoints in dict.items(namespaces):
            for checkpoint_id, (checkpoint, metadata, parent) in dict.items(checkpoints):
                saved = Saved(_typed(checkpoint), _typed(metadata), _text(parent) if parent else None)
                yield _key((thread_id, ns, checkpoint_id)), saved


def _writes(checkpoints: Any) -> Iterator[tuple[tuple[Key, str, int], Write]]:
    for key, writes in dict.items(checkpoints):
        for (task_id, idx), (_, channel, value, task_path) in dict.items(writes):
            if abs(_of(int, idx)) >= 2**63:
                raise ValueError
            yield (_key(key), _text(task_id), idx), Write(_text(channel), _typed(value), _text(task_path))


def _blobs(blobs: Any) -> Iterator[tuple[tuple[str, str, str, Any], Typed]]:
    for (*key, version), value in dict.items(blobs):
        yield (*_key(key), version), _typed(value)


def _transcript_forks(transcripts: Any) -> Iterator[tuple[Key, tuple[str, int]]]:
    return ((_key(key), (_text(fork[0]), _of(int, fork[1]))) for key, fork in dict.items(transcripts) if fork)


def _transcript_entries(transcripts: Any) -> Iterator[tuple[tuple[Key, int], Typed]]:
    for key, entries in dict.items(transcripts):
        for number, (_, value) in dict.items(entries):
            yield (_key(key), _of(int, number)), _typed(value)


def _runs(tables: Any) -> Iterator[tuple[str, Run]]:
    budget = iter(range(MAX_STORE_PARTS))
    for run in _of(dict, tables).get("runs", ()):
        context = None
        with suppress(NotPlain, LookupError, TypeError):
            context = _of(dict, plain(run["kwargs"]["context"], budget))
        updated_at = _of(datetime, plain(run["updated_at"], iter(range(_SCALAR_PARTS)))).timestamp()
        yield _text(run["run_id"]), Run(_text(run["thread_id"]), _text(run["status"]), updated_at, context)


def _items(namespaces: Any) -> Iterator[tuple[tuple[tuple[str, ...], str], dict[str, Any] | None]]:
    budget = iter(range(MAX_STORE_PARTS))
    for namespace, items in dict.items(namespaces):
        for key, item in dict.items(items):
            _, state = _of(Inert, item).state  # a class with slots has them second
            fields = None
            with suppress(NotPlain):
                fields = {name: plain(state[name], budget) for name in ("value", "created_at", "updated_at")}
            yield (tuple(map(_text, _of(tuple, namespace))), _text(key)), fields


CHECKPOINTS = File(".langgraph_checkpoint.1.pckl", _checkpoints)
WRITES = File(".langgraph_checkpoint.2.pckl", _writes)
"""By checkpoint, task and index, in the order of first writing."""
BLOBS = File(".langgraph_checkpoint.3.pckl", _blobs)
"""By thread, namespace, channel and version."""
TRANSCRIPT_FORKS = File(".langgraph_checkpoint.4.pckl", _transcript_forks)
"""For a transcript that branched off another: that one, and how many entries they share."""
TRANSCRIPT_ENTRIES = File(".langgraph_checkpoint.5.pckl", _transcript_entries)
RUNS = File(".langgraph_ops.pckl", _runs)
ITEMS = File("store.pckl", _items)
"""The long-term Store, by namespace and key. None for an item that is not plain data."""
