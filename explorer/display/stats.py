"""Stats as tables with bars."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from explorer.analysis.stats.totals import NodeStats, Stats, TokenStats, ToolStats
from explorer.display.outline import Node, wrapped
from explorer.display.text import counted, duration, safe_text

_EIGHTHS = " ▏▎▍▌▋▊▉"
_WIDEST_BAR, _NARROWEST_BAR, _GAP = 24, 6, "  "
_NOTHING = Text("–", "dim")


class _Row(NamedTuple):
    name: Text
    cells: Sequence[Text]
    parts: Sequence[tuple[float, str]]
    """The amounts that make up the bar, each with its colour."""


def stats_nodes(stats: Stats) -> list[Node]:
    sections: dict[str, Callable[[int], list[Node]]] = {}
    if stats.nodes:
        headings = ("runs", "failed", "timed", "p50", "p95", "total")
        sections["Nodes, by time"] = _table(headings, list(map(_node_row, stats.nodes)))
    if stats.tools:
        sections["Tools, by errors and calls"] = _table(("calls", "errors"), list(map(_tool_row, stats.tools)))
    if stats.models:
        sections["Tokens, by model"] = _table(("calls", "in", "out"), list(map(_token_row, stats.models)))
    if len(stats.agents) > 1:
        sections["Tokens, by agent"] = _table(("calls", "in", "out"), list(map(_token_row, stats.agents)))
    if notes := list(stats_notes(stats)):
        sections["Notes"] = lambda width: wrapped("\n".join(notes), width, "dim")
    nodes = [Node("summary", Text(stats_summary(stats), "bold"))]
    for title, inside in sections.items():
        nodes += [Node((title, "gap"), Text()), Node(title, Text(title, "bold"), inside, is_open=True)]
    return nodes


def stats_summary(stats: Stats) -> str:
    runs, failures = sum(node.runs for node in stats.nodes), sum(node.failures for node in stats.nodes)
    parts = [
        counted(stats.threads, "thread"),
        counted(runs, "node run") + (f", {failures:,} failed" if failures else ""),
    ]
    if stats.tools:
        parts.append(counted(sum(tool.calls for tool in stats.tools), "tool call"))
    if tokens := sum(model.tokens for model in stats.models):
        parts.append(counted(tokens, "token"))
    return " · ".join(parts)


def stats_notes(stats: Stats) -> Iterator[str]:
    """What the figures leave out."""
    runs, timed = sum(node.runs for node in stats.nodes), sum(node.timed_runs for node in stats.nodes)
    if timed < runs:
        untimed = "The rows hold no time for a run that was parallel, failed, waited or was resumed."
        yield f"Timed {timed:,} of {counted(runs, 'run')}. {untimed}"
    if any(node.inside for node in stats.nodes):
        yield "A node's time includes that of the nodes inside it."
    if silent := sum(model.calls_without_usage for model in stats.models):
        yield f"{counted(silent, 'model call')} stored no token usage."
    if stats.copied_runs:
        yield f"Left out as copies from another of these threads: {counted(stats.copied_runs, 'run')}."
    if partial := stats.threads_with_unstored_steps:
        cause = 'pruned or run with durability="exit"'
        yield f"Steps were not stored in {counted(partial, 'thread')}, {cause}. Runs and subagents may be missing."
    if stats.unreadable_threads:
        yield f"Not counted: what is encrypted, pickled or damaged in {counted(stats.unreadable_threads, 'thread')}."


def _node_row(node: NodeStats) -> _Row:
    name = safe_text("".join(f"{outer} › " for outer in node.inside), "dim") + safe_text(
        node.name.replace("Middleware.", ".")
    )
    times = (node.p50_seconds, node.p95_seconds, node.total_seconds)
    cells = [_number(node.runs), _number(node.failures, "bold red"), _number(node.timed_runs)]
    cells += [_NOTHING if seconds is None else Text(duration(seconds)) for seconds in times]
    return _Row(name, cells, [(node.total_seconds or 0, "cyan")])


def _tool_row(tool: ToolStats) -> _Row:
    parts = [(tool.errors, "red"), (max(tool.calls - tool.errors, 0), "yellow")]
    return _Row(safe_text(tool.name), [_number(tool.calls), _number(tool.errors, "bold red")], parts)


def _token_row(total: TokenStats) -> _Row:
    cells = [_number(total.calls), _number(total.input_tokens), _number(total.output_tokens)]
    return _Row(safe_text(total.name or "(root graph)"), cells, [(total.tokens, "green")])


def _number(number: int, style: str = "") -> Text:
    return Text.assemble((f"{number:,}", style)) if number else _NOTHING


def _table(headings: Sequence[str], rows: Sequence[_Row]) -> Callable[[int], list[Node]]:
    widths = [max(len(heading), *(row.cells[n].cell_len for row in rows)) for n, heading in enumerate(headings)]
    largest = max(sum(amount for amount, _ in row.parts) for row in rows) or 1

    def lines(width: int) -> list[Node]:
        room = width - sum(widths) - len(_GAP) * (len(widths) + 1) - 2
        names = max(min(max(row.name.cell_len for row in rows), room - _NARROWEST_BAR), 12)
        bars = max(min(room - names, _WIDEST_BAR), _NARROWEST_BAR)

        def line(name: Text, cells: Sequence[Text]) -> Text:
            padded = (Text(" " * (size - cell.cell_len)) + cell for size, cell in zip(widths, cells, strict=True))
            return Text(_GAP).join([_fitted(name, names), *padded])

        header = line(Text(), [Text.assemble((heading, "dim")) for heading in headings])
        body = (Text.assemble(line(row.name, row.cells), _GAP, _bar(row.parts, bars / largest)) for row in rows)
        return [Node(number, text) for number, text in enumerate((header, *body))]

    return lines


def _fitted(name: Text, width: int) -> Text:
    """A long name loses its middle: its end, such as a middleware's hook, tells it from the others."""
    if name.cell_len > width:
        head, tail = name[: width // 2], name[-((width - 1) // 2) :]
        name = Text.assemble(head, "…", tail)
        name.truncate(width, overflow="ellipsis")
    return name + " " * (width - cell_len(name.plain))


def _bar(parts: Sequence[tuple[float, str]], scale: float) -> Text:
    bar, shown = Text(), [(amount, colour) for amount, colour in parts if amount > 0]
    for amount, colour in shown[:-1]:
        bar.append("█" * max(round(amount * scale), 1), colour)
    if shown:
        left = sum(amount for amount, _ in shown) * scale - len(bar)
        full, eighths = divmod(max(round(left * 8), 1), 8)
        bar.append("█" * full + _EIGHTHS[eighths].strip(), shown[-1][1])
    return bar
