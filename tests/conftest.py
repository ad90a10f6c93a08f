import os

import pytest

from tests.support.commands import Commands
from tests.support.databases import SqliteDatabase
from tests.support.postgres import PostgresDatabase, PostgresServer, find_binaries


@pytest.fixture
def cli():
    return Commands()


@pytest.fixture
def sqlite_database(tmp_path):
    with SqliteDatabase(tmp_path / "checkpoints.db") as database:
        yield database


@pytest.fixture(scope="session")
def postgres_server():
    if not find_binaries():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed: initdb was not found.")
    with PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_database(postgres_server):
    with PostgresDatabase(postgres_server) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """An empty store of each kind, with LangGraph's own saver on it."""
    return request.getfixturevalue(f"{request.param}_database")
