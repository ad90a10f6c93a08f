"""The screen asks, without showing it, for a secret that an earlier run was given."""

from datetime import timedelta
from pathlib import Path

from tests.actions.test_replaced_secrets import NEW, keyed
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on


def test_it_is_typed_hidden_and_reaches_the_run(sqlite_database, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    graph = keyed(sqlite_database.saver)
    graph.invoke({"topic": "x"}, config(explorer_given="api_key"), interrupt_before=["a"])
    app = explorer_on(sqlite_database.location, graph=f"{keyed.__module__}:keyed", idle=timedelta())
    typing = ["r", See("its own api_key"), Type(NEW), See("•••"), Miss(NEW), "enter"]
    drive(app, *typing, See("nothing has been written yet"), Miss(NEW), "enter", See("Done after"))
    assert graph.get_state(config()).values["log"] == ["new"] * 3
