"""Draws the nodes that a thread ran, top to bottom: edges that skip ahead on the left, loops on the right."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from explorer.analysis.flow import FlowNode
from explorer.display.outline import Node, note
from explorer.display.text import safe_text, visible
from explorer.history.times import duration

_UP, _DOWN, _OUT, _IN = 1, 2, 4, 8  # a cell's connections: OUT is away from the names, IN towards them
_LEFT_GLYPHS = " ╵╷│╴╯╮┤╶╰╭├─┴┬┼"
_RIGHT_GLYPHS = " ╵╷│╶╰╭├╴╯╮┤─┴┬┼"
_MOST_LANES = 8
_LONGEST_NAME = 44


class _Bundle(NamedTuple):
    """Edges that share a lane: from one source, or into one target."""

    sources: list[int]
    targets: list[int]

    @property
    def span(self) -> range:
        ends = self.sources + self.targets
        return range(min(ends), max(ends) + 1)


def flow_nodes(flow: Mapping[str, FlowNode], ran: Collection[str], due: Collection[str]) -> list[Node]:
    """`ran` and `due` are the selected step's nodes, which are lit."""
    if not flow:
        return [note("No node has run.")]
    names = list(flow)
    line_of = {name: 2 * position for position, name in enumerate(names)}
    edges = [(line_of[source], line_of[target]) for source, node in flow.items() for target in node.targets]
    height = 2 * len(names) - 1
    left = _gutter([(a, b) for a, b in edges if b > a + 2], height, _LEFT_GLYPHS, "▶")
    right = _gutter([(a, b) for a, b in edges if b < a], height, _RIGHT_GLYPHS, "◀")
    name_width = min(max(cell_len(visible(name)) for name in names), _LONGEST_NAME)
    nodes = []
    for line in range(height):
        name, arcs = names[line // 2], (Text(left[line][::-1], "dim"), Text(right[line], "yellow"))
        if line % 2:
            arrow = "↓" if (line - 1, line + 1) in edges else " "
            if arrow != " " or len(names) < 8:
                nodes.append(Node(line, Text.assemble(arcs[0], (f" {arrow}{' ' * (name_width + 4)}", "dim"), arcs[1])))
            continue
        mark, style = ("●", "bold green") if name in ran else ("◉", "bold cyan") if name in due else ("○", "")
        title = Text(f" {mark} {set_cell_size(visible(name), name_width)} ", style)
        loop = ("↻ " if name in flow[name].targets else "  ", "yellow")
        nodes.append(
            Node(
                name,
                Text.assemble(arcs[0], title, loop, arcs[1], _facts(flow[name])),
                value=name,
                is_landing=name in ran,
            )
        )
    return nodes


def _facts(node: FlowNode) -> Text:
    targets = ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in node.targets.items())
    spent = duration(node.seconds) if node.visits else ""
    return Text(f" {node.visits:>4,}× {spent:>8}") + safe_text(f"   → {targets}" if targets else "", "dim")


def _gutter(edges: list[tuple[int, int]], height: int, glyphs: str, arrow: str) -> list[str]:
    """A string for each line, beginning at the names. Edges past the last lane are listed beside their source only."""
    lanes: list[list[_Bundle]] = []
    for bundle in sorted(_bundles(edges), key=lambda bundle: len(bundle.span)):
        span = bundle.span
        free = (lane for lane in lanes if all(span[-1] < b.span[0] or b.span[-1] < span[0] for b in lane))
        if (lane := next(free, None)) is not None:
            lane.append(bundle)
        elif len(lanes) < _MOST_LANES:
            lanes.append([bundle])
    cells = [[0] * len(lanes) for _ in range(height)]
    tips = [" "] * height
    for column, lane in enumerate(lanes):
        for bundle in lane:
            for line in bundle.span:
                cells[line][column] |= (_UP if line > bundle.span[0] else 0) | (_DOWN if line < bundle.span[-1] else 0)
            for line in bundle.sources + bundle.targets:
                cells[line][column] |= _IN
                cells[line][:column] = [cell | _IN | _OUT for cell in cells[line][:column]]
                tips[line] = arrow if line in bundle.targets or tips[line] == arrow else "─"
    return [
        (tip + "".join(glyphs[cell] for cell in row)) if lanes else "" for tip, row in zip(tips, cells, strict=True)
    ]


def _bundles(edges: list[tuple[int, int]]) -> list[_Bundle]:
    by_source: dict[int, list[int]] = {}
    for source, target in edges:
        by_source.setdefault(source, []).append(target)
    by_targets: dict[tuple[int, ...], list[int]] = {}
    for source, targets in by_source.items():
        by_targets.setdefault(tuple(sorted(targets)), []).append(source)
    return [_Bundle(sources, list(targets)) for targets, sources in by_targets.items()]
