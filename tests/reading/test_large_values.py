"""A value of many megabytes is in memory once, beside the one row that is being read."""

import threading
import tracemalloc
from typing import TypedDict

import pytest
from langchain_core.messages import ToolMessage
from langgraph.graph import START, StateGraph

import explorer
from explorer.storage.sqlite import huge_rows
from explorer.storage.store import CheckpointRow
from explorer.values.finding import Needle
from explorer.values.large import LARGE
from explorer.values.paths import lookup
from tests.support.databases import config

SHAPES = {
    "text": (lambda text: text, ()),
    "message": (lambda text: [ToolMessage(text, tool_call_id="1", id="m")], (0, "content")),
}


class State(TypedDict, total=False):
    found: object
    notes: list[int]


@pytest.mark.parametrize("shape", SHAPES)
def test_steps_writes_diff_and_blame_share_one_copy(sqlite_database, shape):
    wrap, path = SHAPES[shape]
    text = f"{shape} " * (LARGE // 4)
    steps = [("fetch", lambda _: {"found": wrap(text)}), *((name, lambda _: {"notes": [1]}) for name in "ab")]
    graph = StateGraph(State).add_sequence(steps).add_edge(START, "fetch").compile(sqlite_database.saver)
    graph.invoke({"notes": []}, config())
    with explorer.open(sqlite_database.location) as database:
        tracemalloc.start()
        try:
            history = database.history("t")
            copies = [step.values["found"] for step in history[:3]]
            copies += [w.value for writes in history[3].state.writes.values() for w in writes if w.channel == "found"]
            changes = [change.nodes for change in history.blame("found")]
            differences = [found.path for found in history.diff(history[3], history.head)]
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert [lookup(copy, path) == text for copy in copies] == [True] * 4
    assert (changes, sorted(differences)) == ([["fetch"]], [("found",), ("notes", 0)])
    assert peak < 2.7 * len(text)


@pytest.mark.parametrize("before", [2**20 - 7, 2**20 - 3, 2**20, 2**21 - 1])
def test_a_word_is_found_across_the_parts_of_a_large_text(before):
    text = "ß" + "x" * before + "NeeDle" + "y" * 2**20
    [match] = Needle("needle").matches([text], ())
    assert match.position == text.casefold().find("needle")


def test_a_second_thread_reads_a_huge_row_once_the_first_has_let_go(monkeypatch):
    monkeypatch.setattr(huge_rows, "_LONGEST_WAIT", 60)
    rows, happened = huge_rows.HugeRows(), []

    def read():
        happened.append("read")
        return CheckpointRow("t", "", "1", None, "msgpack", b"", None)

    held = [rows.read(read), rows.read(read)]  # a thread never waits for itself
    other = threading.Thread(target=rows.read, args=[read])
    other.start()
    other.join(0.05)
    happened.append("let go")
    held.clear()
    other.join()
    assert happened == ["read", "read", "let go", "read"]
