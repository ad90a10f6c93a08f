from contextlib import closing
from types import SimpleNamespace

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver

from explorer.storage import open_store
from explorer.storage.backends import BACKENDS
from tests.support.databases import SqliteDatabase
from tests.support.dev_server import FolderSaver
from tests.support.served import served


class AsyncOnlySaver(BaseCheckpointSaver):
    """As another package might write one: it reads only through the async methods."""

    def __init__(self, inner):
        super().__init__()
        self.aget_tuple, self.alist = inner.aget_tuple, inner.alist


@pytest.fixture
def saver_database():
    saver = InMemorySaver()
    return SimpleNamespace(location=saver, saver=saver)


@pytest.fixture
def devserver_database(tmp_path):
    return SimpleNamespace(location=tmp_path, saver=FolderSaver(tmp_path))


@pytest.fixture(scope="module")
def server_database(tmp_path_factory):
    """It has no saver, since only its own graphs write there. tests/server holds its steps against its rows."""
    with served(tmp_path_factory.mktemp("served")) as server:
        yield SimpleNamespace(location=server.location, saver=None)


@pytest.fixture
def sqlite_in_memory_database():
    with SqliteDatabase(":memory:") as database:
        database.location = database.saver
        yield database


@pytest.fixture
def async_only_database():
    saver = InMemorySaver()
    return SimpleNamespace(location=AsyncOnlySaver(saver), saver=saver)


@pytest.fixture(params=[*(backend.kind for backend in BACKENDS), "sqlite_in_memory", "async_only"])
def database(request):
    """Every registered backend needs a fixture `KIND_database`, with a `location` to open and a `saver` to fill it."""
    return request.getfixturevalue(f"{request.param}_database")


@pytest.fixture
def store(database):
    with closing(open_store(database.location)) as opened:
        yield opened
