from pathlib import Path

import pytest

import explorer
from explorer.runner.process import Workers
from tests.trying import graphs


class WarmWorkers(Workers):
    """Real workers that outlive a test. The graphs read what "today's code" does from their config."""

    def close(self):
        pass


@pytest.fixture(scope="session")
def try_workers():
    workers = WarmWorkers()
    yield workers
    Workers.close(workers)


class Recorded:
    """Records threads as an application would, and tries them."""

    def __init__(self, database, log):
        self.database, self.log, self.db = database, log, explorer.open(database.location)

    def record(self, name, given=None, *, thread="t", then=(), **configurable):
        self.graph = f"tests.trying.graphs:{name}"
        graph = getattr(graphs, name)().copy({"checkpointer": self.database.saver})
        config = {"configurable": {"thread_id": thread, "log": str(self.log), **configurable}}
        for each in (given or {"messages": [("user", "hi")]}, *then):
            try:
                graph.invoke(each, config)
            except ZeroDivisionError:
                break
        self.effects()
        return self

    def effects(self):
        """What nodes, tools and models have really done since the last call."""
        lines = self.log.read_text().split() if self.log.exists() else []
        self.log.write_text("")
        return sorted(lines)

    def step(self, node, number=0, ns=""):
        """The checkpoint at which the node was due for the first, second, … time."""
        return [step for step in self.db.history("t", ns) if node in step.next][::-1][number]

    def plan(self, node, number=0, *, ns="", today=None, **options):
        step = self.step(node, number, ns)
        return self.db.thread("t").try_step(step, **{"graph": self.graph, "config": today or {}, **options})

    def tried(self, *place, **options):
        with self.plan(*place, **options) as plan:
            outcome = plan.run()
        assert outcome.error is None, outcome.traceback or outcome.error
        return list(outcome.results)

    def rows(self):
        tables = ["writes"] if Path(self.database.location).is_file() else ["checkpoint_writes", "checkpoint_blobs"]
        return [self.database.execute(f"SELECT * FROM {table}") for table in ("checkpoints", *tables)]


@pytest.fixture
def recorder(try_workers, monkeypatch, tmp_path):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    for module in ("session", "sessions"):
        monkeypatch.setattr(f"explorer.runner.{module}.Workers", lambda: try_workers)
    made = []

    def make(database):
        made.append(Recorded(database, tmp_path / "effects.log"))
        return made[-1]

    yield make
    for each in made:
        each.db.close()


@pytest.fixture
def app(recorder, sqlite_database):
    return recorder(sqlite_database)


@pytest.fixture
def any_app(recorder, database):
    return recorder(database)
