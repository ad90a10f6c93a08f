"""Watching in words: what was saved, and what it changed."""

import os
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from explorer.display.differences import difference_nodes
from explorer.display.outline import Node, note
from explorer.display.text import error_line, safe_text
from explorer.runner.trying.watching import Change

SINCE = "Since the last try"


def saved_text(files: Sequence[Path]) -> Text:
    names = ", ".join(os.path.relpath(file) for file in files[:3])
    return safe_text(f"{names}{f' and {len(files) - 3} more' if files[3:] else ''} changed", "bold")


def restless_text(file: str) -> Text:
    return safe_text(
        f"{os.path.relpath(file)} changes during every try, so only a save between tries counts.", "yellow"
    )


def change_nodes(changes: Sequence[Change]) -> list[Node]:
    def node(n: int, change: Change) -> Node:
        inner = difference_nodes([*change.prompt, *change.output])
        return Node(("since", n), _change_line(change), (lambda _: inner) if inner else None, True)

    return [node(*each) for each in enumerate(changes)] or [note("Nothing came out differently.")]


def _change_line(change: Change) -> Text:
    before, after = change.before, change.after
    result = after or before
    assert result
    if before is None or after is None:
        said = "runs now" if after else "no longer runs"
    elif before.verdict != after.verdict:
        said = f"{before.verdict} → {after.verdict}"
    elif before.error != after.error:
        said = f"another error; it was {error_line(before.error or '')}"
    else:
        parts = [name for name, found in (("prompt", change.prompt), ("output", change.output)) if found]
        said = f"another {' and '.join(parts)}" if parts else "stopped for another reason"
    return safe_text(result.name, "bold") + safe_text(f"  {said}")
