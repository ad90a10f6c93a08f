"""Copies a recorded thread as if it had run at another time: with its own checkpoint, task and message ids."""

import contextlib
import random
import re
import uuid
from datetime import datetime, timedelta
from unittest import mock

from langgraph.pregel import _algo
from xxhash import xxh3_128_hexdigest

# A UUID, an interrupt's id or a time. Each is replaced by text of the same length, which keeps msgpack valid.
_VARYING = re.compile(
    rb"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=id\xd9 )[0-9a-f]{32}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)"
)
_hash_task = _algo._xxhash_str


@contextlib.contextmanager
def recording_task_ids():
    """Yields, by task id, what LangGraph hashed to make it."""
    recipes = {}

    def record(*recipe):
        recipes[task_id := _hash_task(*recipe)] = recipe
        return task_id

    with mock.patch.object(_algo, "_xxhash_str", record):
        yield recipes


class Template:
    def __init__(self, source, thread_id, recipes):
        self._recipes = recipes
        self._tables = {
            table: [
                [_split(cell) for cell in row[1:]]
                for row in source.execute(f"SELECT * FROM {table} WHERE thread_id = ? ORDER BY rowid", [thread_id])
            ]
            for table in ("checkpoints", "writes")
        }
        # An interrupt's id is the hash of its task's namespace.
        self._namespaces = {xxh3_128_hexdigest(ns.encode()): ns for ns in (f"{r[1]}:{i}" for i, r in recipes.items())}

    def copy(self, connection, thread_id, minutes_earlier):
        new = _NewIds(self._recipes, self._namespaces, timedelta(minutes=minutes_earlier))
        for table, rows in self._tables.items():
            copies = [(thread_id, *map(new.cell, row)) for row in rows]
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(copies[0]))})", copies)


def _split(cell):
    """The cell, and its pieces, of which every second one varies."""
    return cell, _VARYING.split(cell.encode() if isinstance(cell, str) else cell if isinstance(cell, bytes) else b"")


class _NewIds(dict):
    """For one copy, what stands in for each id and time."""

    def __init__(self, recipes, namespaces, earlier):
        self._recipes, self._namespaces, self._earlier = recipes, namespaces, earlier
        self._rng = random.Random(earlier.total_seconds())

    def cell(self, split):
        cell, pieces = split
        if len(pieces) == 1:
            return cell
        replaced = pieces.copy()
        replaced[1::2] = map(self.__getitem__, pieces[1::2])
        return b"".join(replaced).decode() if isinstance(cell, str) else b"".join(replaced)

    def __missing__(self, old):
        self[old] = self._replacement(old.decode()).encode()
        return self[old]

    def _replacement(self, old):
        if old in self._recipes:
            checkpoint, *parts = self._recipes[old]
            checkpoint_id = self.cell(_split(str(uuid.UUID(bytes=checkpoint))))
            return _hash_task(uuid.UUID(checkpoint_id).bytes, *(self.cell(_split(part)) for part in parts))
        if old in self._namespaces:
            return xxh3_128_hexdigest(self.cell(_split(self._namespaces[old])).encode())
        if "T" in old:
            return (datetime.fromisoformat(old) - self._earlier).isoformat()
        if old[14] == "6":  # a checkpoint's id, which begins with its time in tenths of a microsecond
            ticks = int(old[:8] + old[9:13] + old[15:18], 16) - int(self._earlier.total_seconds()) * 10**7
            time = f"{ticks:015x}"
            return f"{time[:8]}-{time[8:12]}-6{time[12:]}{old[18:]}"
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4)) if old[14] in "47" else old
