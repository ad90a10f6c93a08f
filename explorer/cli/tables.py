"""What the reading commands print for a person."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console
from rich.segment import Segment, Segments
from rich.text import Text

from explorer.api.database import ThreadSummary, by_cause
from explorer.api.history import History, Step
from explorer.api.values import format_path
from explorer.cli.output import console
from explorer.display import branches, cells
from explorer.display.differences import authors_text, change_text, comparison_nodes, guess_text
from explorer.display.outline import Node, printed
from explorer.display.shortening import Namesakes
from explorer.display.summaries import summary_text
from explorer.display.tasks import metadata_nodes, task_nodes
from explorer.display.text import age, duration, error_line, safe_text, visible
from explorer.display.values import state_nodes

if TYPE_CHECKING:
    from explorer.api.changes import Change, Comparison
    from explorer.api.search import Hit

Cell = str | Text
_PAGE = 2000
_WIDEST = 120
_TITLE_WIDTH = 44


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]], *, empty: str) -> None:
    """Columns in Rich's styles, laid out here a page at a time: Rich's own Table is too slow for a fleet."""
    out, rows, widths = console(), iter(rows), [0] * len(headings)
    page = [[Text(heading, "bold") for heading in headings], *islice(rows, _PAGE)]
    if len(page) == 1:
        console(stderr=True).print(empty)
        return
    while page:
        columns, last = [], len(headings) - 1
        for number, column in enumerate(zip(*page, strict=True)):
            # Most columns repeat a few cells, so each distinct one is drawn once. Text is not hashable.
            keys = [cell if isinstance(cell, str) else id(cell) for cell in column]
            drawn = {key: _drawn(out, cell) for key, cell in dict(zip(keys, column, strict=True)).items()}
            width = widths[number] = min(max(widths[number], *(size for _, size in drawn.values())), _WIDEST)
            padded = {
                key: text + " " * (number < last) * max(width + 2 - size, 2) for key, (text, size) in drawn.items()
            }
            columns.append([padded[key] for key in keys])
        lines = "".join("".join(row).rstrip(" ") + "\n" for row in zip(*columns, strict=True))
        out.print(Segments([Segment(lines)]), crop=False)
        page = list(islice(rows, _PAGE))


def _drawn(out: Console, cell: Cell) -> tuple[str, int]:
    """The cell as the terminal gets it, and its width."""
    if isinstance(cell, str):
        text = visible(cell)
        return text, len(text) if text.isascii() else cell_len(text)
    if out.color_system is None:
        return cell.plain, cell.cell_len
    colours = COLOR_SYSTEMS[out.color_system]
    segments = Text.assemble(cell).render(out)
    parts = Segment.remove_color(segments) if out.no_color else segments
    return "".join(
        style.render(text, color_system=colours) if style else text for text, style, _ in parts
    ), cell.cell_len


def print_threads(
    pages: Iterable[tuple[Sequence[ThreadSummary], Mapping[str, str | None]]], findings: Mapping[str, str]
) -> None:
    """Each page of threads comes with its titles."""
    rows = (row for threads, titles in pages for row in _thread_rows(threads, titles, findings))
    print_table(("thread", "title", "status", "step", "at", "age", "error"), rows, empty="No threads.")


def _thread_rows(
    threads: Sequence[ThreadSummary], titles: Mapping[str, str | None], findings: Mapping[str, str]
) -> Iterable[Sequence[Cell]]:
    labels = {status: cells.status_label(status) for status in cells.SYMBOLS}
    namesakes = Namesakes(visible(title) for title in titles.values() if title)
    return (
        (
            t.thread_id,
            namesakes.shorten_sentence(visible(titles[t.thread_id] or ""), _TITLE_WIDTH),
            labels[t.status],
            cells.step_number(t.step),
            cells.thread_place(t),
            age(t.updated_at),
            _trouble(findings.get(t.thread_id, ""), t.error),
        )
        for t in threads
    )


def _trouble(finding: str, error: str | None) -> Cell:
    if not finding:
        return error_line(error)
    return Text.assemble((f"⚠ {finding}", "yellow"), safe_text(f"  {error_line(error)}" if error else ""))


def print_causes(threads: Sequence[ThreadSummary], findings: Mapping[str, str]) -> None:
    rows = (
        (
            f"{len(members):,}",
            cells.status_label(cause.status),
            cause.node,
            members[0].thread_id,
            _trouble(cause.finding, cause.error),
        )
        for cause, members in by_cause(threads, findings)
    )
    print_table(("threads", "status", "at", "most recent", "error"), rows, empty="No threads.")


def print_history(history: History) -> None:
    steps, layout = history.load(), branches.BranchLayout(history)
    for step in steps:
        layout.add(step.checkpoint_id, step.parent_checkpoint_id)
    rows = (
        (
            branches.draw(lane, layout.width, cells.SYMBOLS[step.status] if lane.is_tip else "○"),
            history.short_id(step.checkpoint_id),
            cells.step_number(step.step),
            step.source or "",
            cells.ran_cell(step),
            cells.next_cell(step),
            cells.task_marks(step.all_tasks),
            cells.write_count(step),
            duration(step.seconds),
            summary_text(history.phrases_of(step)),
        )
        for step, lane in zip(steps, layout.rows, strict=True)
    )
    print_table(
        ("", "checkpoint", "step", "source", "ran", "next", "tasks", "writes", "took", "summary"), rows, empty=""
    )
    if history.head.status != "done" or history.cause:
        console().print(Text("\n") + cells.status_mark(history.status), safe_text(history.headline()))


def print_checkpoint(history: History, step: Step) -> None:
    console().print(safe_text(f"Step {cells.step_number(step.step)}: ", "bold") + safe_text(step.summary))
    if step.findings:
        from explorer.display.findings import finding_lines

        console().rule("Findings", align="left", style="dim")
        for line in (line for finding in step.findings for line in finding_lines(finding)):
            console().print(line, soft_wrap=True)
    sections = {
        "Tasks": (task_nodes(step, history), 0),
        "State": (state_nodes(step.state), 1),
        "Checkpoint": (metadata_nodes(step), 0),
    }
    for title, (nodes, depth) in sections.items():
        console().rule(title, align="left", style="dim")
        _print_outline(nodes, depth)


def print_differences(comparison: "Comparison") -> None:
    _print_outline(comparison_nodes(comparison, empty="No value differs."), 0)


def print_changes(history: History, changes: Iterable["Change"]) -> None:
    guess = ""

    def row(change: "Change") -> Sequence[Cell]:
        nonlocal guess
        step, guess = change.step, guess or guess_text(change)
        return (
            history.short_id(step.checkpoint_id),
            cells.step_number(step.step),
            authors_text(change),
            change_text(change),
        )

    print_table(("checkpoint", "step", "written by", "value"), map(row, changes), empty="No step changed it.")
    if guess:
        console().print(Text(guess, "dim italic"))


def print_hits(hits: Iterable["Hit"]) -> bool:
    """Prints each hit as it is found, under its thread. Returns whether there was one."""
    out, place = console(), None
    for hit in hits:
        if place != (hit.thread_id, hit.ns):
            place = (hit.thread_id, hit.ns)
            _print_line(out, (f"{hit.thread_id}", "bold"), (f"  --ns {hit.ns}" if hit.ns else "", "dim"))
        where = f"  {hit.checkpoint_id[:18]}  step {cells.step_number(hit.step)}  "
        _print_line(out, (where, "dim"), (format_path(hit.path), "blue"), (f"  {hit.excerpt}", ""))
    return place is not None


def _print_line(out: Console, *parts: tuple[str, str]) -> None:
    # Console.print would take longer than the search.
    colours = ColorSystem.STANDARD if out.is_terminal and not out.no_color else None
    print("".join(out.get_style(style).render(visible(text), color_system=colours) for text, style in parts))


def _print_outline(nodes: Sequence[Node], depth: int) -> None:
    out = console()
    out.print(
        Text("\n").join(printed(nodes, out.width, depth)),
        no_wrap=True,
        overflow="ellipsis",
        soft_wrap=not out.is_terminal,
    )
