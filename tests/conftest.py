import os
import signal

import pytest

from explorer.runner.preloading import preloading
from tests.support.commands import Commands
from tests.support.databases import SqliteDatabase
from tests.support.postgres import PostgresDatabase, PostgresServer, find_binaries


def pytest_configure():
    # A suite that a shell runs in the background ignores Ctrl-C, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _preloading_ends():
    """Left on, it would start a process in every later test that runs an action."""
    was_used = preloading.is_used
    yield
    assert preloading.is_used == was_used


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


@pytest.fixture(scope="session")
def start_mongodb():
    from tests.support.mongodb import MongoServer, find_mongod

    if not find_mongod():
        pytest.skip("MongoDB is not installed: put mongod on the PATH, or set MONGOD.")
    return MongoServer


@pytest.fixture(scope="session")
def mongodb_server(start_mongodb):
    with start_mongodb() as server:
        yield server


@pytest.fixture
def mongodb_database(mongodb_server):
    from tests.support.mongodb import MongoDatabase

    with MongoDatabase(mongodb_server) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """An empty store of each kind, with LangGraph's own saver on it."""
    return request.getfixturevalue(f"{request.param}_database")
