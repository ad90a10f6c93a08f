"""The folder of `langgraph dev`, as a copy in memory. It needs no saver package, since such projects have none."""

import sqlite3
import threading
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..dev_folder import files
from ..dev_folder.unpickling import Unreadable
from ..errors import Refused
from .database import Saver


class DevServer:
    writes_table, value_column = "writes", "value"

    def __init__(self, path: str) -> None:
        self._folder = Path(path)
        self._saver = InMemorySaver()
        self._lock = threading.Lock()
        for (thread_id, ns, checkpoint_id), saved in read_table(files.CHECKPOINTS, self._folder).items():
            self._saver.storage[thread_id][ns][checkpoint_id] = saved
        for (key, task_id, idx), write in read_table(files.WRITES, self._folder).items():
            self._saver.writes[key][task_id, idx] = (task_id, *write)
        self._saver.blobs.update(read_table(files.BLOBS, self._folder))

    def reader(self, serde: SerializerProtocol) -> Saver:
        saver = InMemorySaver(serde=serde)
        saver.storage, saver.writes, saver.blobs = self._saver.storage, self._saver.writes, self._saver.blobs
        return saver

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._lock:
            return self._as_sqlite.execute(sql, parameters).fetchall()

    @cached_property
    def _as_sqlite(self) -> sqlite3.Connection:
        """The columns that rehearsals ask for."""
        connection = sqlite3.Connection(":memory:", check_same_thread=False)
        place = "thread_id, checkpoint_ns, checkpoint_id"
        connection.execute(f"CREATE TABLE checkpoints ({place}, parent_checkpoint_id)")
        connection.execute(f"CREATE TABLE writes ({place}, task_id, idx, channel, type, value)")
        for thread_id, namespaces in list(self._saver.storage.items()):
            keys = [(thread_id, ns, at, saved[2]) for ns, own in namespaces.items() for at, saved in own.items()]
            connection.executemany("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", keys)
        for key, writes in list(self._saver.writes.items()):
            rows = [(*key, *position, channel, *value) for position, (_, channel, value, _) in writes.items()]
            connection.executemany("INSERT INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        for table in ("checkpoints", "writes"):
            connection.execute(f"CREATE INDEX {table}_by_place ON {table} ({place})")
        return connection

    def _refuse(self, *_: Any) -> NoReturn:
        raise Refused("The folder of langgraph dev is never written to. Export the thread.", kind="Unsupported")

    writer = transaction = prove_writable = wait_for_locks = claim = _refuse

    def close(self) -> None:
        if "_as_sqlite" in vars(self):
            vars(self).pop("_as_sqlite").close()


def read_table(file: files.File[files.K, files.V], folder: Path) -> dict[files.K, files.V]:
    try:
        return file.read(folder)
    except Unreadable as error:
        raise Refused(str(error), kind="CannotRead") from None
