"""The rehearsal of one fork on many threads, in which threads with the same outcome stand together."""

from collections.abc import Hashable
from itertools import islice

from rich.text import Text

from explorer.display.actions import change_lines, schedule_lines, skipped_lines
from explorer.display.text import safe_text
from explorer.errors import Wording
from explorer.runner.batch import BatchRehearsal
from explorer.runner.rehearsal import Rehearsal
from explorer.values.preview import counted

_EXAMPLES, _CHANGES = 3, 12


def fork_all_lines(plan: BatchRehearsal, wording: Wording) -> list[Text]:
    groups: dict[Hashable, list[Rehearsal]] = {}
    for _, rehearsal in plan.to_run:
        groups.setdefault(_outcome(rehearsal), []).append(rehearsal)
    lines = [Text(f"Fork {counted(len(plan.to_run), 'thread')}", "bold")]
    for group in sorted(groups.values(), key=len, reverse=True):
        first, ids = group[0], [each.action.thread_id for each in group]
        names = ", ".join(ids[:_EXAMPLES]) + (", …" if ids[_EXAMPLES:] else "")
        lines.append(Text.assemble(f"  {counted(len(ids), 'thread')}  ", safe_text(f"{names}  {first.graph}", "dim")))
        details = [
            *islice(change_lines(first), _CHANGES),
            *(Text("next: ", "dim") + line for line in schedule_lines(first)),
        ]
        details += [Text("It runs.", "yellow")] if first.runs else []
        details += [safe_text(note.worded(wording), "yellow") for note in first.notes]
        lines += [Text("    ") + line for line in details]
    if plan.to_run:
        lines.append(Text("Each fork becomes its thread's head, and the old head can be restored.", "dim"))
    return lines + skipped_lines(plan, wording)


def _outcome(rehearsal: Rehearsal) -> Hashable:
    """The values and the places in lists differ from thread to thread, and the first one's are shown."""
    changes = {(each.kind, *(part for part in each.path if isinstance(part, str))) for each in rehearsal.differences}
    schedule = frozenset(rehearsal.next_before), frozenset(rehearsal.next_after), rehearsal.as_node, rehearsal.runs
    return rehearsal.graph, frozenset(rehearsal.carried), frozenset(changes), schedule, rehearsal.notes
