from pathlib import Path

import pytest

from explorer.runner.process import Workers
from tests.actions.support import App

ROOT = Path(__file__).parents[2]


class WarmWorkers(Workers):
    """Real worker processes that outlive a test, so that LangGraph is imported once and not for every action."""

    def __init__(self, log):
        super().__init__()
        self.log = log

    def take(self, python, variables):
        return super().take(python, {**variables, "ZOO_LOG": str(self.log)})

    def close(self):
        pass


@pytest.fixture(scope="session")
def warm_workers(tmp_path_factory):
    workers = WarmWorkers(tmp_path_factory.mktemp("workers") / "nodes.log")
    yield workers
    Workers.close(workers)


@pytest.fixture
def make_app(cli, warm_workers, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    for module in ("session", "sessions"):
        monkeypatch.setattr(f"explorer.runner.{module}.Workers", lambda: warm_workers)
    return lambda database: App(database, cli, warm_workers.log)


@pytest.fixture
def app(make_app, database):
    """An application on each kind of store."""
    return make_app(database)


@pytest.fixture
def local_app(make_app, sqlite_database):
    """For what does not depend on the store."""
    return make_app(sqlite_database)
