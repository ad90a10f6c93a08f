"""Orders a fork's edits, so that each applies to the value that the user saw."""

import re

from explorer.api.actions import Edit
from explorer.api.values import Path, parse_path
from explorer.errors import BadInput

_UP_TO = re.compile(r"(.*)\[:(\d+)\]")


def in_safe_order(edits: list[Edit]) -> tuple[Edit, ...]:
    """Each path is as it is shown, so no edit may move the item of a later one: inner ones first, last item first."""
    for edit in edits:
        for other in edits:
            if other is not edit and _undoes(other, _path(edit)):
                verb = "Setting" if other.operation == "set" else "Removing"
                raise BadInput(f"{verb} {other.path} would undo the edit of {edit.path}. Keep one of them.")
    return tuple(sorted(edits, key=_order))


def _path(edit: Edit) -> Path:
    """For a range, that of its last item."""
    ranged = _UP_TO.fullmatch(edit.path)
    return (*parse_path(ranged[1]), int(ranged[2]) - 1) if ranged else parse_path(edit.path)


def _undoes(edit: Edit, path: Path) -> bool:
    outer = _path(edit)
    if _UP_TO.fullmatch(edit.path):
        return any(path[: len(outer)] == (*outer[:-1], index) for index in range(int(outer[-1]) + 1))
    return edit.operation == "set" and len(path) > len(outer) and path[: len(outer)] == outer


def _order(edit: Edit) -> tuple[int, bool, int]:
    path, moves = _path(edit), edit.operation in ("insert", "remove")
    return -len(path), moves, -path[-1] if moves and isinstance(path[-1], int) else 0
