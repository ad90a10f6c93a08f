"""Where the bytes are, with bars, and what a prune, a vacuum or an export will do and did."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from explorer.display.cells import status_mark
from explorer.display.outline import Node, note, paged
from explorer.display.text import safe_text, visible
from explorer.housekeeping.export import Exported, ExportPlan
from explorer.housekeeping.prune.delete import Pruned
from explorer.housekeeping.prune.plan import PrunePlan
from explorer.housekeeping.prune.vacuum import VacuumPlan
from explorer.housekeeping.size import KeySize, SizeReport
from explorer.housekeeping.thread_sizes import ThreadSize
from explorer.housekeeping.units import byte_size, spelled_span
from explorer.values.preview import counted

_BAR, _NAME, LISTED = 16, 36, 10
_EIGHTHS = " ▏▎▍▌▋▊▉"
_KEPT = {
    "failed": "failed",
    "interrupted": "interrupted",
    "pending": "pending",
    "unknown": "of unknown status",
    "recent": "more recent",
    "minimal": "with nothing to spare",
    "unreadable": "changing or not fully readable",
}


def size_nodes(report: SizeReport, top: int | None = None, age_label: str = "older than") -> list[Node]:
    """A thread's node has its id as `value`. `top` limits how many threads are listed."""
    checkpoints = sum(thread.checkpoints for thread in report.threads)
    summary = Text.assemble(
        (byte_size(report.bytes), "bold"),
        f" in {counted(len(report.threads), 'thread')} and {counted(checkpoints, 'checkpoint')}",
        (f", {byte_size(report.disk_bytes)} on disk", "dim"),
    )
    sections = {
        "By state key": lambda _: _key_nodes(report),
        "A prune would free": lambda _: _estimate_nodes(report, age_label),
        "By thread": lambda _: _thread_nodes(report.threads, top),
    }
    shown = sections.items() if report.threads else ()
    totals = [Node("total", summary)]
    if report.leftovers:
        size, threads = byte_size(sum(report.leftovers.values())), counted(len(report.leftovers), "deleted thread")
        totals.append(Node("left", Text(f"{size} more in late writes of {threads}, which a prune frees", "yellow")))
    if report.store:
        size, items = byte_size(report.store["bytes"]), counted(report.store["items"], "item")
        totals.append(Node("store", Text(f"{size} more in {items} of the long-term Store")))
    if report.stray_bytes:
        totals.append(
            Node("stray", Text(f"{byte_size(report.stray_bytes)} of it in writes without a checkpoint", "dim"))
        )
    return [*totals, *(Node(title, Text(title, "bold"), inside, True) for title, inside in shown)]


def _key_nodes(report: SizeReport) -> list[Node]:
    width = _width([key.key for key in report.keys])

    def node(position: int) -> Node:
        key: KeySize = report.keys[position]
        detail = f"{byte_size(key.in_writes)} of it in writes"
        return Node(key.key, bar_row(key.bytes, report.bytes, safe_text(key.key, "blue"), width, detail))

    other = bar_row(report.other_bytes, report.bytes, Text("(other)", "dim"), width, "metadata, inputs, scheduling")
    return [*paged(range(len(report.keys)), node), Node(None, other)]


def _estimate_nodes(report: SizeReport, age_label: str) -> list[Node]:
    def label(older_than: str) -> Text:
        return Text(f"{age_label} {older_than}")

    return [
        Node(
            s.older_than, bar_row(s.bytes, report.bytes, label(s.older_than), 16, counted(s.threads, "thread"), "green")
        )
        for s in report.prune
    ]


def _thread_nodes(threads: Sequence[ThreadSize], top: int | None) -> list[Node]:
    shown, largest = threads[:top], threads[0].bytes
    width = _width([thread.thread_id for thread in shown[:1000]]) + 2

    def node(position: int) -> Node:
        thread = shown[position]

        def label() -> Text:
            name = Text.assemble(status_mark(thread.status), " ", safe_text(thread.thread_id))
            spare = f", {byte_size(thread.prunable_bytes)} prunable" if thread.prunable_bytes else ""
            return bar_row(thread.bytes, largest, name, width, counted(thread.checkpoints, "checkpoint") + spare)

        def keys(_: int) -> list[Node]:
            return [Node(k, bar_row(size, thread.bytes, safe_text(k, "blue"))) for k, size in thread.keys.items()]

        return Node(thread.thread_id, label, keys if thread.keys else None, value=thread.thread_id)

    # The largest stay in view, and only the long tail is folded into pages.
    first = min(len(shown), 100)
    nodes = [*map(node, range(first)), *paged(range(first, len(shown)), node, first)]
    if rest := threads[len(shown) :]:
        nodes.append(note(f"and {len(rest):,} more, with {byte_size(sum(thread.bytes for thread in rest))}"))
    return nodes


def _width(labels: Sequence[str]) -> int:
    return min(max(cell_len(visible(name)) for name in (*labels, "(other)")), _NAME)


def bar_row(size: int, whole: int, name: Text, width: int = 0, detail: str = "", colour: str = "cyan") -> Text:
    full, eighths = divmod(max(round(size / (whole or 1) * _BAR * 8), size > 0), 8)
    bar = ("█" * full + _EIGHTHS[eighths]).ljust(_BAR)[:_BAR]
    gap = " " * (max(width - name.cell_len, 0) + 2) if detail else ""
    return Text.assemble(f"{byte_size(size):>8} ", (bar, colour), " ", name, gap, (detail, "dim"))


def prune_lines(plan: PrunePlan) -> list[Text]:
    if plan.older_than is None and plan.keep is None:
        return []
    age = "" if plan.older_than is None else spelled_span(plan.older_than)
    threads, last = counted(len(plan.threads), "thread"), "final state"
    which, nothing = f" done for {age} or longer", f"no thread that has been done for {age} holds more than its {last}"
    if plan.keep:
        last, which = f"last {counted(plan.keep, 'checkpoint')}", age and f" quiet for {age} or longer"
        nothing = f"no thread{which} holds more than is needed for its {last}"
    lines = [Text(f"Nothing to prune: {nothing}.")]
    if plan.threads:
        going = (f"{counted(plan.checkpoints, 'checkpoint')}, {byte_size(plan.bytes)}", "bold")
        lines = [Text.assemble("Deletes ", going, f", from {threads}{which}:")]
        listed = plan.threads[:LISTED]
        width = _width([thread.thread_id for thread in listed])
        for thread in listed:
            detail = f"{thread.checkpoints:,} of {counted(thread.version.checkpoints, 'checkpoint')}"
            detail = detail if thread.checkpoints else "rows that no checkpoint uses"
            lines.append(bar_row(thread.bytes, listed[0].bytes, safe_text(thread.thread_id), width, detail, "red"))
        if len(plan.threads) > LISTED:
            lines.append(Text(f"  and {len(plan.threads) - LISTED:,} more", "dim"))
        if any(thread.version.checkpoints for thread in plan.threads):
            kept = "Each keeps its final state and takes new input. Its history is gone for good."
            if plan.keep:
                kept = f"Each keeps its state, its {last} and those that they need. The rest is gone for good."
            lines.append(Text(kept, "yellow"))
    if plan.deferred_bytes:
        deferred = f"Their old values, {byte_size(plan.deferred_bytes)}, go with the next prune"
        lines.append(Text(f"{deferred}: a replay that is running now may still need them."))
    if kept := ", ".join(f"{plan.kept[cause]:,} {words}" for cause, words in _KEPT.items() if cause in plan.kept):
        lines.append(Text(f"Left as they are: {kept}."))
    if plan.folded:
        why = "a DeltaChannel, such as Deep Agents' messages, is computed from all steps since its last snapshot"
        lines.append(Text(f"Older checkpoints stay in {counted(plan.folded, 'thread')}: {why}."))
    return lines


def pruned_text(pruned: Pruned) -> Text:
    text = Text(
        f"Deleted {counted(pruned.checkpoints, 'checkpoint')}, {byte_size(pruned.bytes)},"
        f" from {counted(pruned.threads, 'thread')}."
    )
    if pruned.moved:
        text.append(safe_text(f" Skipped {counted(len(pruned.moved), 'thread')} that moved meanwhile: "))
        text.append(names(pruned.moved))
    if pruned.protected:
        text.append(f"\nThe database kept the rows of {counted(len(pruned.protected), 'thread')}: ", "red")
        text.append(names(pruned.protected))
        text.append(" Row-level security, a rule or a trigger does not let this role delete them.")
    if pruned.error:
        text.append("\n").append(safe_text(f"The prune did not finish. {pruned.error}", "red"))
    return text


def names(thread_ids: Sequence[str]) -> Text:
    return safe_text(", ".join(thread_ids[:LISTED]) + (", …" if len(thread_ids) > LISTED else "."))


def vacuum_lines(plan: VacuumPlan) -> list[Text]:
    if plan.command:
        advice = "Postgres reuses freed space by itself. To give it back to the disk, run this; it locks the tables:"
        return [Text(advice), Text(f"  {plan.command}", "bold")]
    needs = " and ".join(
        f"{byte_size(room.needed_bytes)} in {room.folder} ({byte_size(room.free_bytes)} free)" for room in plan.rooms
    )
    return [
        Text("The vacuum rewrites the file and blocks writers meanwhile: LangGraph's fail after 5 seconds.", "yellow"),
        safe_text(f"It needs about {needs}."),
    ]


def vacuumed_lines(pruned: Pruned) -> list[Text]:
    if pruned.vacuum_error:
        return [safe_text(f"The vacuum failed. {pruned.vacuum_error}", "red")]
    return [] if pruned.disk_bytes is None else [Text(f"The file now takes {byte_size(pruned.disk_bytes)}.")]


def export_lines(plan: ExportPlan) -> list[Text]:
    secrets = "kept" if plan.keep_secrets else "left out"
    return [
        safe_text(f"Copies {counted(plan.checkpoints, 'checkpoint')} of {plan.thread_id} into {plan.path}."),
        Text(f"Metadata that looks like a secret is {secrets}. The state is copied as it is."),
    ]


def exported_text(exported: Exported) -> Text:
    amount = f"{counted(exported.checkpoints, 'checkpoint')} of {exported.thread_id}, {byte_size(exported.bytes)}"
    left_out = f" Left out of the metadata: {', '.join(exported.left_out)}." if exported.left_out else ""
    return safe_text(f"Wrote {amount}, to {exported.path}.{left_out}")
