import importlib
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import explorer


class Project:
    """An application in a folder of its own, whose captured tests a real pytest runs."""

    def __init__(self, folder, database):
        self.folder, self.database, self.module = folder, database, importlib.import_module("shop")
        self.graph = None

    def record(self, name, given, *, then=(), store=None, context=None, max_concurrency=None, **configurable):
        self.graph = f"shop.py:{name}"
        built = getattr(self.module, name)()
        graph = built.compile() if hasattr(built, "compile") else built
        graph = graph.copy({"checkpointer": self.database.saver, "store": store})
        config = {"configurable": {"thread_id": "t", **configurable}, "recursion_limit": 2000}
        for each in ({"messages": [("user", given)]} if isinstance(given, str) else given, *then):
            with suppress(KeyError, ValueError):
                graph.invoke(each, config | {"max_concurrency": max_concurrency}, context=context)
        self.effects()
        return self

    def effects(self):
        log = self.folder / "effects.log"
        lines = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def capture(self, node=None, *, inside=False, name="step", **options):
        """Keeps the first step at which the node was due, or the head."""
        with explorer.open(self.database.location) as db:
            history = db.history("t")
            if inside:
                history = db.history("t", next(ns for ns in db.store.namespaces("t") if ns))
            step = [step for step in history if node in step.next][-1] if node else None
            return db.thread("t").capture(step, to=f"tests/test_{name}.py", **{"graph": self.graph, **options})

    def edit(self, old, new, file="shop.py"):
        path = self.folder / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)

    def pytest(self, *, python=sys.executable, folder=None, **variables):
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200", **variables}
        command = [python, "-P", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        done = subprocess.run(command, cwd=folder or self.folder, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def passes(self, **options):
        status, output = self.pytest(**options)
        assert status == 0, output

    def failure(self, **options):
        """The lines in which pytest says what went wrong."""
        status, output = self.pytest(**options)
        assert status == 1, output
        lines = [line[1:].strip() for line in output.splitlines() if line.startswith("E ")]
        return "\n".join(line for line in lines if not line.startswith("During task"))


@pytest.fixture
def project_folder(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("application.py"), folder / "shop.py")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    yield folder
    sys.modules.pop("shop", None)


@pytest.fixture
def project(project_folder, sqlite_database):
    return Project(project_folder, sqlite_database)


@pytest.fixture
def any_project(project_folder, database):
    return Project(project_folder, database)
