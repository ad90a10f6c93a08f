import json
from pathlib import Path

import pytest

from tests.actions.conftest import ROOT, warm_workers  # noqa: F401


@pytest.fixture
def check(cli, warm_workers, monkeypatch):  # noqa: F811
    """Runs the command, holds it to its promises, and returns each thread's entry by its id."""
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setattr("explorer.runner.checking.Workers", lambda: warm_workers)

    def run(database, factory, *options):
        Path(warm_workers.log).write_text("")
        graph = ["--graph", f"{factory.__module__}:{factory.__name__}"] if factory else []
        result = cli("check", getattr(database, "location", database), *graph, "--json", *options)
        assert result.exit_code in (0, 1), result.stderr
        found = {each["thread_id"]: each for each in json.loads(result.stdout)}
        assert result.exit_code == any(each["verdict"] != "fits" for each in found.values())
        assert Path(warm_workers.log).read_text() == ""
        return found

    return run
