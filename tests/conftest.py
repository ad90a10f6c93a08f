import pytest

from tests.support.commands import Commands
from tests.support.databases import SqliteDatabase


@pytest.fixture
def cli():
    return Commands()


@pytest.fixture
def sqlite_database(tmp_path):
    with SqliteDatabase(tmp_path / "checkpoints.db") as database:
        yield database


@pytest.fixture(params=["sqlite"])
def database(request):
    """An empty store of each kind, with LangGraph's own saver on it."""
    return request.getfixturevalue(f"{request.param}_database")
