"""Each screen, view and dialog at two sizes. After `--snapshot-update`, look at the pictures before committing them."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from langgraph.store.sqlite import SqliteStore

from explorer.runner.session import Session
from tests.support.screen import See, Type, explorer_on, play

GAVE_UP = "j j j j enter"
ITS_PLAN = f"{GAVE_UP} G k k k"
CORRECTION = [f"{ITS_PLAN} f", See("Set plan"), "j j j enter", Type("tally/report.py")]
STORE = ["ctrl+p", Type("long-term store"), See("Browse and search"), "enter"]

SCENES = {
    "threads": ("demo.db", None, []),
    "killed": ("demo.db", None, ["enter"]),
    "failed": ("demo.db", "forge-issue-44", []),
    "branches_and_state": ("demo.db", "forge-issue-46", ["2 j j j tab G"]),
    "diff": ("demo.db", "forge-issue-42", ["3 j j m g"]),
    "messages": ("demo.db", "forge-issue-41", ["4"]),
    "tool_calls": ("zoo.db", "delta-chat", ["4 j j"]),
    "writes": ("demo.db", "forge-issue-47", ["5"]),
    "graph": ("demo.db", "forge-issue-43", ["6 j"]),
    "meta": ("demo.db", "forge-issue-47", ["7"]),
    "log": ("demo.db", "forge-issue-47", ["8"]),
    "typed_values": ("zoo.db", "typed", ["2 tab G k space"]),
    "subgraph": ("zoo.db", "nested-waiting", ["o"]),
    "filter": ("zoo.db", None, ["/", Type("fan"), "enter t"]),
    "causes": ("zoo.db", None, ["c g enter"]),
    "empty": ("empty.db", None, []),
    "help": ("demo.db", None, ["?"]),
    "palette": ("demo.db", None, ["ctrl+p", Type("blame"), See("List the steps")]),
    "go_to": ("demo.db", None, [":", Type("1f"), "enter", See("Give more")]),
    "blame": ("demo.db", "forge-issue-43", ["2 tab G b", See("on this branch")]),
    "search": ("demo.db", None, ["F", Type("ledger"), "enter", See("hits")]),
    "fork": ("demo.db", None, CORRECTION),
    "rehearsal": ("demo.db", None, [*CORRECTION, "enter", See("Will run")]),
    "try_rehearsal": ("demo.db", "forge-issue-41", ["G k T", See("try it")]),
    "try_result": ("demo.db", "forge-issue-41", ["G k T", See("try it"), "enter", See("1 same"), See("T again")]),
    "answer": ("demo.db", "forge-issue-45", ["a", See("Answer to apply")]),
    "mark_done": ("demo.db", "forge-issue-44", ["d", See("would have returned")]),
    "which_graph": ("zoo.db", "linear-failed", ["r", See("Which graph")]),
    "refused": ("demo.db", "forge-issue-41", ["s", See("Refused")]),
    "resume_all": ("demo.db", None, ["R", See("include failed")]),
    "size": ("demo.db", None, ["z", See("By state key")]),
    "store": ("store.db", None, [*STORE, See("3 namespaces"), "enter G k enter"]),
    "export": ("demo.db", None, ["E enter", See("y export")]),
    "prune": ("demo.db", None, ["P", Type("1h"), "enter", See("y prune")]),
}


@pytest.fixture
def same_on_every_machine(monkeypatch):
    rehearse = Session.rehearse
    portable = {"python": ".venv/bin/python", "langgraph": "1.3"}
    monkeypatch.setattr(Session, "rehearse", lambda session: replace(rehearse(session), **portable))
    monkeypatch.setattr("explorer.display.trying.duration", lambda seconds: "12 ms")


def write_store():
    shutil.copyfile("demo.db", "store.db")
    with SqliteStore.from_conn_string("store.db") as store:
        store.setup()
        store.put(("filesystem",), "/memories/notes.md", {"content": "# Notes\nRefunds need an order id.\n" * 9})
        store.put(("users", "ada"), "diet", {"likes": ["tea", "crème brûlée"], "vegan": False})
        store.put(("users", "grace"), "style", {"text": "Prefers short answers."})
        store.conn.execute("UPDATE store SET updated_at = '2027-01-02 09:00:00'")


@pytest.mark.usefixtures("recorded", "same_on_every_machine")
@pytest.mark.parametrize("size", [(160, 45), (80, 24)], ids=["wide", "narrow"])
@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, scene, size):
    location, thread, script = SCENES[scene]
    Path("empty.db").touch()
    if location == "store.db":
        write_store()
    app = explorer_on(location, thread=thread, is_demo=location == "demo.db")
    assert snap_compare(app, terminal_size=size, run_before=lambda pilot: play(pilot, script))
