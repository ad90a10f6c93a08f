"""Which long-term Store a run gets: the graph's own, else the one that the manifest names, else the database's."""

import asyncio
import importlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, closing
from functools import cached_property
from pathlib import Path
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.store.base import BaseStore

from ..errors import Refused, refusing
from ..protocol import Target
from ..saving.database import Database
from ..scripts.persistence import is_in_memory, sqlite_path
from .dev_store import DevStore
from .importing import import_source
from .loading import Graph, Loader, attribute_of
from .parts import is_users, once_for_a_graph, parts_of

_COLUMNS = {"prefix", "key", "value", "created_at", "updated_at"}
SUPPLY_A_STORE = "Name it under store.path in langgraph.json, or compile the graph with store=."
_named: dict[str, BaseStore] = {}
"""The manifest's Stores, which stay open from one action to the next."""


class DatabaseStore(BaseStore):
    """LangGraph's Store on the checkpoints' own database. It holds no connection that could time out."""

    supports_ttl = True

    def __init__(self, location: str, index: Any, ttl: Any, *, is_postgres: bool) -> None:
        self.location, self.index, self.ttl_config = location, index, ttl
        self._is_postgres = is_postgres

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        if self._is_postgres:
            connect = importlib.import_module("psycopg").connect
            connection = connect(self.location, autocommit=True, prepare_threshold=None)
            kind = importlib.import_module("langgraph.store.postgres").PostgresStore
        else:
            uri = f"{Path(self.location).as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None, factory=sqlite3.Connection)
            kind = importlib.import_module("langgraph.store.sqlite").SqliteStore
        with closing(connection):
            store = kind(connection, index=self.index, ttl=self.ttl_config)
            store.is_setup = True  # the tables are the application's to migrate
            if self.index and isinstance(connection, sqlite3.Connection):
                connection.enable_load_extension(True)
                importlib.import_module("sqlite_vec").load(connection)
            return list(store.batch(ops))

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.batch, ops)


class Stores:
    def __init__(self, loader: Loader, database: Database, target: Target) -> None:
        self._loader, self._database, self._project = loader, database, target.project
        self._location, self._is_postgres = target.location, target.backend == "postgres"
        self._is_dev_folder = target.backend == "devserver"

    @cached_property
    def offered(self) -> BaseStore | None:
        """For a graph that has none of its own."""
        settings = self._project.store
        if spec := settings.get("path"):
            return _named[spec] if spec in _named else _named.setdefault(spec, self._load(spec))
        if self._is_dev_folder:
            return DevStore(Path(self._location), has_index=bool(settings.get("index")))
        if not self._columns("store") >= _COLUMNS:
            return None
        index = dict(settings.get("index") or {}) if self._columns("store_vectors") else {}
        if ".py:" in index.get("embed", ""):
            with self._loader.loading(f"its embeddings {index['embed']} cannot be loaded"):
                index["embed"] = _find(index["embed"])
        return DatabaseStore(self._location, index or None, settings.get("ttl"), is_postgres=self._is_postgres)

    def _load(self, spec: str) -> BaseStore:
        with self._loader.loading(f"its Store {spec} cannot be loaded"):
            found = _find(spec)
            if callable(found) and not isinstance(
                found, BaseStore | AbstractAsyncContextManager | AbstractContextManager
            ):
                found = self._loader.called(found, {})
            found = found if isinstance(found, BaseStore) else self._loader.opened(found)
        if not isinstance(found, BaseStore):
            raise Refused(f"its Store {spec} gives a {type(found).__name__}, not a BaseStore")
        return found

    def _columns(self, table: str) -> set[str]:
        connection: Any = getattr(self._database.reader(JsonPlusSerializer()), "conn", None)
        with refusing("the database's Store cannot be read"):
            if isinstance(connection, sqlite3.Connection):
                return {row[1] for row in connection.execute(f"PRAGMA table_info({table})")}
            if self._is_postgres:
                query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s)"
                return {row["attname"] for row in connection.execute(query, [table])}
        return set()

    def described(self, graph: Graph) -> tuple[str | None, list[str]]:
        """The graph's Store in one line, and what the user should know about it."""
        store = graph.store
        if store is None:
            missing = (
                f"The graph uses a Store, and gets none, so the run stops at a task that needs it. {SUPPLY_A_STORE}"
            )
            return None, [missing] if _uses_store(graph) else []
        if isinstance(store, DevStore):
            return "a copy of the dev server's Store", store.warnings if _uses_store(graph) else []
        if isinstance(store, DatabaseStore):
            blind = "The Store has embeddings, but no store.index in langgraph.json says how to make them. "
            blind += "Its searches are not ranked, and what the run stores is not embedded."
            is_blind = self._columns("store_vectors") and not store.index and _uses_store(graph)
            return "the store table of this database", [blind] if is_blind else []
        spec = next((spec for spec, named in _named.items() if named is store), None)
        name = type(store).__name__ + (f" from {spec}" if spec else "")
        if is_in_memory(store):
            return f"{name}, in memory: it has nothing that your application put there as it ran", []
        place = _place_of(store)
        if place == (_postgres_place(self._location) if self._is_postgres else Path(self._location).resolve()):
            return f"{name}, in this database", []
        shown = os.path.relpath(place, self._project.cwd) if isinstance(place, Path) else place
        name += f", in {shown}" if shown else ""
        return name, [f"The run can write to your application's live Store ({name}), even if this thread is a copy."]


def _find(spec: str) -> Any:
    source, _, attribute = spec.rpartition(":" if ":" in spec else ".")
    return attribute_of(import_source(source), attribute, source)


def _place_of(store: BaseStore) -> Path | str | None:
    connection: Any = getattr(store, "conn", None)
    if not type(connection).__module__.startswith("psycopg"):
        return sqlite_path(store)
    conninfo = connection.info.dsn if hasattr(connection, "info") else connection.conninfo
    return _postgres_place(conninfo) if isinstance(conninfo, str) else None


def _postgres_place(conninfo: str) -> str:
    """With neither user nor password."""
    parts = importlib.import_module("psycopg.conninfo").conninfo_to_dict(conninfo)
    return f"{parts.get('dbname', 'Postgres')} on {parts.get('host', 'localhost')}:{parts.get('port', 5432)}"


@once_for_a_graph
def _uses_store(graph: Graph) -> bool:
    for function in filter(is_users, parts_of(graph, loosely=True)):
        code = function.__code__
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        if {"store", "get_store"} & {*parameters, *code.co_names} and "store" not in function.__globals__:
            return True
    return False
