"""`p` on a subagent or a task replays that one alone."""

import pytest

from tests.actions import delegating
from tests.support.databases import config
from tests.support.screen import See, drive, explorer_on

ON_THE_STEP = "enter j j j"


@pytest.mark.parametrize(
    ("keys", "ran"),
    [
        (ON_THE_STEP, {"ann", "bob"}),
        (f"{ON_THE_STEP} j j", {"bob"}),
        (f"{ON_THE_STEP} 1 enter", {"ann"}),
        (f"{ON_THE_STEP} j j enter j", {"bob"}),
    ],
)
def test_the_selection_decides_what_runs_again(sqlite_database, tmp_path, monkeypatch, keys, ran):
    delegating.deep(sqlite_database.saver).invoke({"messages": [("user", "go")]}, config())
    monkeypatch.setenv("ZOO_LOG", str(log := tmp_path / "calls.log"))
    monkeypatch.setenv("PYTHONPATH", delegating.__file__.rpartition("/tests/")[0])
    app = explorer_on(sqlite_database.location, graph=f"{delegating.__file__}:deep")
    drive(app, keys, "p", See("nothing has been written yet"), "enter", See("Done after"))
    assert {name[6:] for name in log.read_text().split() if name.startswith("model:")} == {*ran, "lead"}
