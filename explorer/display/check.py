"""The verdicts of a check, grouped by reason."""

import shlex
from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from explorer.display.text import counted, safe_text
from explorer.errors import Wording
from explorer.runner.verdicts import VERDICTS, Group, Verdict

_STYLES = {"breaks": "red", "loses-data": "yellow", "reroutes": "magenta", "unknown": "blue", "fits": "green"}


def heading(group: Group) -> Text:
    verdict = group[0].verdict
    return Text.assemble((f"{verdict:<10}", f"bold {_STYLES[verdict]}"), " ", counted(len(group), "thread"))


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(each.verdict for each in verdicts)
    if counts.keys() <= {"fits"}:
        return {0: "No thread was checked.", 1: "The thread fits."}.get(
            len(verdicts), f"All {len(verdicts):,} threads fit."
        )
    return f"{counted(len(verdicts), 'thread')}: " + " · ".join(
        f"{counts[each]:,} {each}" for each in VERDICTS if counts[each]
    )


def reasons(verdict: Verdict, wording: Wording) -> list[str]:
    """What a fork mends is left to the command that follows."""
    return [each.text if verdict._replace(advice=(each,)).mends else each.worded(wording) for each in verdict.advice]


def place(verdict: Verdict) -> Text:
    """The thread, and the step if it is not the head that is meant."""
    is_step = verdict.verdict == "reroutes" or verdict.ns
    return Text.assemble(
        safe_text(verdict.thread_id), safe_text(f" at {verdict.checkpoint_id}" if is_step else "", "dim")
    )


def fork_command(database: str, group: Group, statuses: Sequence[str] | None, options: Sequence[str] = ()) -> str:
    """With `statuses` it mends the whole group, and without them its first thread."""
    first = group[0]
    threads = [first.thread_id] if statuses is None else ["--all", *(f"--status={status}" for status in statuses)]
    edits = [
        (f"--{option.replace('_', '-')}", f"{text}=VALUE" if option == "set" else text) for option, text in first.mends
    ]
    words = [*threads, *(word for edit in edits for word in edit), "--graph", str(first.graph), *options]
    return f"forge-explorer fork {shlex.join([database, *words])}"


def mend_title(group: Group, statuses: Sequence[str] | None) -> str:
    return "Mend each one like this:" if statuses is None and len(group) > 1 else "Mend with:"
