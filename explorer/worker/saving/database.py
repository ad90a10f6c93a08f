"""LangGraph's own saver for the database, read-only until something is to be stored."""

import importlib
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..errors import Refused, refusing
from ..installing import install_command

Saver = BaseCheckpointSaver[Any]


class Database(Protocol):
    """What the saver's API cannot do is in `rows.py`."""

    def reader(self, serde: SerializerProtocol) -> Saver: ...

    def writer(self, serde: SerializerProtocol) -> Saver: ...

    def transaction(self) -> AbstractContextManager[object]:
        """Makes all that the writers store inside it appear at once, or not at all."""

    def prove_writable(self, thread_id: str) -> None:
        """Refuses now if the run could not store its results, and not after a node's paid work."""

    def wait_for_locks(self, tell: Callable[[str], None], cancelled: threading.Event) -> None:
        """From now on a node's result depends on each write, so a lock is waited for longer."""

    def claim(self, thread_id: str) -> AbstractContextManager[object]:
        """Keeps explorers on other machines off the thread. The runner keeps off those on this one."""

    def close(self) -> None: ...


_BACKENDS = {
    "sqlite": (".sqlite", "Sqlite", "langgraph-checkpoint-sqlite"),
    "devserver": (".devserver", "DevServer", "langgraph"),
    "postgres": (".postgres", "Postgres", "langgraph-checkpoint-postgres psycopg[binary]"),
    "mongodb": (".mongodb", "Mongo", "langgraph-checkpoint-mongodb"),
}
"""For each kind of database: our module, its class, and the packages that it needs."""


def open_database(backend: str, location: str) -> Database:
    module, name, packages = _BACKENDS[backend]
    with refusing("The database cannot be opened", kind="CannotRead"):
        database: Database = getattr(_import(module, packages), name)(location)
    return database


def _import(module: str, packages: str) -> ModuleType:
    try:
        return importlib.import_module(module, __package__)
    except ImportError:
        install = install_command(sys.executable, *packages.split())
        raise Refused(
            f"{sys.executable} lacks the saver for this database. Install it: {install}", kind="SetupProblem"
        ) from None


def with_connection(kind: type[Saver], connect: Any) -> Any:
    """The saver's class, changed to ask `connect` before each call, since a connection can go stale."""
    return type(kind.__name__, (kind,), {"conn": property(lambda _: connect(), lambda *_: None)})
