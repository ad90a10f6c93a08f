"""Orders a fork's edits, so that each applies to the value that the user saw."""

from explorer.api.actions import Edit
from explorer.api.values import format_path, parse_path
from explorer.errors import BadInput


def in_safe_order(edits: list[Edit]) -> tuple[Edit, ...]:
    """Each path is as it is shown, so no edit may move the item of a later one: inner ones first, last item first."""
    replaced = {parse_path(edit.path) for edit in edits if edit.operation == "set"}
    for path in (parse_path(edit.path) for edit in edits):
        if outer := next((path[:depth] for depth in range(1, len(path)) if path[:depth] in replaced), None):
            raise BadInput(
                f"Setting {format_path(outer)} would undo the edit of {format_path(path)}. Keep one of them."
            )
    return tuple(sorted(edits, key=_order))


def _order(edit: Edit) -> tuple[int, bool, int]:
    path, removes = parse_path(edit.path), edit.operation == "remove"
    return -len(path), removes, -path[-1] if removes and isinstance(path[-1], int) else 0
