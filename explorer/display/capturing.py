"""What is said of a captured step, and of its test when that fails."""

import difflib
import shlex
from collections.abc import Iterable, Iterator

from explorer.analysis.diff import Difference
from explorer.display.text import name_counts, visible
from explorer.installing import NAME, own_requirement
from explorer.runner.capturing.session import Captured
from explorer.values.model import ABSENT, Value
from explorer.values.paths import format_path
from explorer.values.plain import to_text
from explorer.worker.installing import install_command

_OUTCOMES = {
    "failed": "{} failed, so the test fails until the code is fixed.",
    "tool error": "A tool of {} reported an error, so the test fails until the code is fixed.",
    "finished": "The test holds the output and the route of {}.",
    "asked": "The test holds the question of {}.",
    "unfinished": "No result of {} is on record, so the test checks only that it runs.",
}
_DIFFERENCES, _LINES = 10, 30


def captured_lines(captured: Captured) -> list[str]:
    lines = [f"Wrote {captured.test} and {captured.data}."]
    for outcome, sentence in _OUTCOMES.items():
        if names := [name for name, found in captured.tasks if found == outcome]:
            lines.append(sentence.format(name_counts(names)))
    tools = "tools really run" if captured.tools == "live" else "so are the tools' results"
    lines += [f"The model's replies are the recorded ones, and {tools}. The network is off.", *captured.notes]
    lines.append("The data file holds the thread's state. Read it before you commit it.")
    if captured.missing:
        wanted = (word for name in captured.missing for word in (own_requirement() if name == NAME else [name]))
        install = install_command(captured.python, *wanted)
        lines.append(f"The test needs {' and '.join(captured.missing)} in the application's environment: {install}")
    return list(map(visible, [*lines, f"Run it with: pytest {shlex.quote(str(captured.test))}"]))


def differences_text(title: str, differences: Iterable[Difference]) -> str:
    found, lines = list(differences), [f"{title} (- recorded, + now):"]
    for each in found[:_DIFFERENCES]:
        changed = list(_changed_lines(each.before, each.after))
        more = [f"… and {len(changed) - _LINES} more lines"] if len(changed) > _LINES else []
        lines += [f"  {format_path(each.path)}", *(f"    {line}" for line in [*changed[:_LINES], *more])]
    lines += [f"  … and {len(found) - _DIFFERENCES} more"] if len(found) > _DIFFERENCES else []
    return "\n".join(map(visible, lines))


def _changed_lines(before: Value, after: Value) -> Iterator[str]:
    old, new = ([] if side is ABSENT else to_text(side).split("\n") for side in (before, after))
    if old == new:  # as with 1 and "1"
        old, new = [repr(before)], [repr(after)]
    for line in list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]:
        yield "…" if line.startswith("@@") else f"{line[0]} {line[1:]}"
