"""Findings and their repairs, as lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich.text import Text

from explorer.analysis.findings.finding import Finding
from explorer.display.text import counted, safe_text
from explorer.errors import Wording
from explorer.worker.conventions import node_names

if TYPE_CHECKING:
    from explorer.runner.batch import BatchRehearsal

_EXAMPLES = 3


def code_text(finding: Finding) -> Text:
    inside = f" in {' › '.join(node_names(finding.ns))}" if finding.ns else ""
    return Text(finding.code, "bold red" if finding.blocks else "bold yellow") + safe_text(inside, "dim")


def finding_lines(finding: Finding) -> Iterator[Text]:
    """What is wrong, the arguments that `show` takes to get there, and the repair."""
    place = finding.checkpoint_id + (f" --ns '{finding.ns}'" if finding.ns else "")
    yield Text.assemble(code_text(finding), safe_text(f"  at {place}", "dim"))
    yield safe_text(f"  {finding.message}")
    if finding.repair:
        yield Text("  Repair: ", "dim") + safe_text(finding.repair, "green")


def by_thread_lines(findings: Iterable[Finding]) -> Iterator[Text]:
    for thread_id, own in groupby(findings, lambda finding: finding.thread_id):
        yield safe_text(thread_id, "bold")
        yield from (Text("  ") + line for finding in own for line in finding_lines(finding))


def totals(findings: Sequence[Finding]) -> str:
    threads = {finding.thread_id for finding in findings}
    codes = ", ".join(f"{count:,} {code}" for code, count in Counter(each.code for each in findings).most_common())
    return f"{counted(len(findings), 'finding')} in {counted(len(threads), 'thread')}: {codes}."


def mend_all_lines(plan: "BatchRehearsal", findings: Sequence[Finding], wording: Wording) -> list[Text]:
    """The planned repairs by code, with a few examples of each, and the threads that are skipped."""
    from explorer.display.actions import skipped_lines

    planned = {thread.thread_id for thread, _ in plan.to_run}
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.repair and finding.thread_id in planned:
            by_code.setdefault(finding.code, []).append(finding)
    lines = [Text(f"Repair {counted(len(planned), 'thread')}", "bold")]
    for code, found in by_code.items():
        lines.append(Text(f"  {len(found):,} × {code}", "yellow"))
        examples = Counter((each.thread_id, str(each.repair)) for each in found)
        shown = list(examples.items())[:_EXAMPLES]
        for (thread_id, repair), times in shown:
            lines.append(safe_text(f"    {thread_id}  ", "bold") + safe_text(repair + f" (×{times})" * (times > 1)))
        if rest := len(found) - sum(times for _, times in shown):
            lines.append(Text(f"    … and {rest:,} more", "dim"))
    if planned:
        running = sum(rehearsal.runs for _, rehearsal in plan.to_run)
        then = f"{running:,} of them then run" if running else "No node runs"
        lines.append(Text(f"Each repair is a fork, which a restore of the old head undoes. {then}.", "dim"))
        notes = Counter(note.worded(wording) for _, rehearsal in plan.to_run for note in rehearsal.notes)
        lines += [safe_text(note, "yellow") for note, _ in notes.most_common(_EXAMPLES)]
    return lines + skipped_lines(plan, wording)
