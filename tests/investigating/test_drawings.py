"""BranchLayout and the graph, each against the drawing that it should give."""

from pathlib import Path

import pytest

from explorer.analysis.flow import read_flow
from explorer.display.branches import MAX_DRAWN, BranchLayout, draw
from explorer.display.flow import flow_nodes
from explorer.history.timeline import Timeline
from explorer.storage import open_store

ZOO = Path(__file__).parents[1] / "data" / "zoo"


def lanes_of(parents):
    layout = BranchLayout(parents)
    for name, parent in parents.items():
        layout.add(name, parent)
    return [draw(row, layout.width, name).rstrip() for name, row in zip(parents, layout.rows, strict=True)]


@pytest.mark.parametrize(
    ("parents", "drawing"),
    [
        ({"c": "b", "b": "a", "a": None}, ["c", "b", "a"]),
        ({"d": "a", "c": "b", "b": "a", "a": None}, ["d", "│ c", "│ b", "a─╯"]),
        ({"d": "a", "c": "a", "b": "a", "a": None}, ["d", "│ c", "│ │ b", "a─┴─╯"]),
        ({"e": "b", "d": "a", "c": "b", "b": "a", "a": None}, ["e", "│ d", "│ │ c", "b─┼─╯", "a─╯"]),
        ({"c": "pruned", "b": "a", "a": "b"}, ["c", "b", "a"]),
    ],
)
def test_lanes(parents, drawing):
    assert lanes_of(parents) == drawing


def test_hundreds_of_branches_stay_narrow():
    drawing = lanes_of({**dict.fromkeys(map(chr, range(0x100, 0x100 + 300)), "r"), "r": None})
    assert max(map(len, drawing)) == 2 * MAX_DRAWN - 1
    assert drawing[-1] == "r─┴─┴─┴─┴─╯"


def flow_of(release, thread_id):
    return read_flow(Timeline(open_store(str(ZOO / f"langgraph-{release}.db")), thread_id))


@pytest.mark.parametrize("release", ["0.2.60", "0.3.34", "1.3.6"])
@pytest.mark.parametrize(
    ("thread_id", "expected"),
    [
        ("fan-out-done", {"plan": (1, {"edit"}), "edit": (3, {"merge"}), "merge": (1, set())}),
        ("chat", {"model": (6, {"tools"}), "tools": (3, {"model"})}),
        ("loop-done", {"spin": (9, {"spin"})}),
        ("barrier-done", {"short": (1, {"meet"}), "long1": (1, {"long2"}), "long2": (1, {"meet"}), "meet": (1, set())}),
    ],
)
def test_the_nodes_and_edges_that_were_taken(release, thread_id, expected):
    flow = flow_of(release, thread_id)
    assert {name: (node.visits, set(node.targets)) for name, node in flow.items() if name != "__start__"} == expected


@pytest.mark.parametrize(
    ("thread_id", "ran", "due", "drawing"),
    [
        (
            "chat",
            "tools",
            "model",
            [" ○ __start__", " ↓", " ◉ model       ◀╮", " ↓              │", " ● tools       ─╯"],
        ),
        (
            "barrier-done",
            "long1",
            "long2",
            [
                " ╭─ ○ __start__",
                " │  ↓",
                "╭┼─ ○ short",
                "││",
                "│╰▶ ● long1",
                "│   ↓",
                "│   ◉ long2",
                "│   ↓",
                "╰─▶ ○ meet",
            ],
        ),
    ],
)
def test_the_graph_is_drawn_with_the_step_lit(thread_id, ran, due, drawing):
    nodes = flow_nodes(flow_of("1.3.6", thread_id), [ran], [due])
    assert [node.text.plain[:19].rstrip() for node in nodes] == drawing
