import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from explorer.analysis.alignment import runs
from explorer.analysis.diff import diff
from explorer.analysis.line_diff import line_diff
from explorer.values.model import Object
from explorer.values.paths import format_path
from tests.support import zoo_graphs as zoo
from tests.support.databases import config


def said(number, text="x"):
    return {"id": number, "content": text}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([1, 2], [1, 2], []),
        ([1, 2], [0, 1, 2], ["added [0]"]),
        (["a", "b", "c"], ["a", "x", "c", "d"], ["changed [1]", "added [3]"]),
        ([1], [True], ["changed [0]"]),
        ([float("nan")], [float("nan")], []),
        ({"a": None, "b": 1}, {"b": 1, "c": 1}, ["added c", "removed a"]),
        (Object("m.Plan", {"a": 1}), {"a": 1}, ["changed "]),
        ([said(1), said(2), said(3)], [said(2, "new"), said(3)], ["removed [0]", "changed [0].content"]),
        ([said(1)], [said(2)], ["removed [0]", "added [0]"]),
        ([said(n) for n in range(5000)], [said(n) for n in range(1, 5001)], ["removed [0]", "added [4999]"]),
    ],
)
def test_differences(before, after, expected):
    assert [f"{found.kind} {format_path(found.path)}" for found in diff(before, after)] == expected


def test_long_text_is_compared_by_line_with_the_unchanged_parts_folded():
    lines = [str(number) for number in range(20)]
    changed = [*lines[:10], "ten", *lines[11:]]
    assert ["".join(line) for line in line_diff("\n".join(lines), "\n".join(changed))] == [
        *("…8 unchanged lines", " 8", " 9", "-10", "+ten", " 11", " 12", "…7 unchanged lines")
    ]


def test_a_change_deep_inside_a_huge_text_is_found():
    half = "line\n" * 1_000_000
    assert [line for line in line_diff(f"{half}old\n{half}", f"{half}new\n{half}") if line[0] in "+-"] == [
        ("-", "old"),
        ("+", "new"),
    ]


@pytest.mark.parametrize("graph", [zoo.chat, zoo.delta_chat])
def test_an_appended_message_is_one_line(database, cli, graph):
    graph(database.saver).invoke({"messages": [HumanMessage("Oslo")]}, config())
    head = cli.json("history", database.location, "t")[0]["checkpoint_id"]
    [found] = cli.json("diff", database.location, "t", head)
    assert (found["path"], found["kind"], found["before"]) == ("messages[3]", "added", None)
    assert cli("diff", database.location, "t", head).stdout.splitlines() == [
        "+ messages[3]  ai: It is 18 °C.",
        *["messages is a DeltaChannel, assumed to merge messages by id."] * (graph is zoo.delta_chat),
    ]


def test_checkpoints_on_different_branches(database, cli):
    graph = zoo.router(database.saver)
    graph.invoke({"log": []}, config())
    old_head, routed = list(graph.get_state_history(config()))[:2]
    graph.invoke(None, graph.update_state(routed.config, {"route": "outage"}))
    ids = (state.config["configurable"]["checkpoint_id"] for state in (old_head, graph.get_state(config())))
    assert sorted(cli.json("diff", database.location, "t", *ids), key=str) == [
        {"path": "log[0]", "kind": "changed", "before": "billing", "after": "outage", "guessed": False},
        {"path": "route", "kind": "changed", "before": "billing", "after": "outage", "guessed": False},
    ]


def test_long_lists_with_changes_all_through():
    before, after = list(range(20_000)), [n if n % 2 else -n - 1 for n in range(20_000)]
    assert [(found.kind, found.path) for found in diff(before, after)] == [("changed", (n,)) for n in before[::2]]
    assert len(list(diff([0] * 2000, [0, 1] * 1000))) == 1000
    assert [found.kind for found in diff([n % 7 for n in before], [(n + 1) % 7 for n in before])] == [
        "removed",
        "added",
    ]


@given(*[st.lists(st.integers(0, 5) | st.integers(0, 200), min_size=size, max_size=120) for size in (0, 60)])
def test_runs_cover_both_sequences_in_order(old, new):
    found = list(runs(old, new))
    assert [n for run in found for n in run.old] == list(range(len(old)))
    assert [n for run in found for n in run.new] == list(range(len(new)))
    assert all([old[n] for n in run.old] == [new[n] for n in run.new] for run in found if run.is_equal)
