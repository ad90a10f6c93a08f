"""The steps on a branch that changed a value, and who wrote it there."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from explorer.history.channels import NULL_TASK, START
from explorer.history.state import StateReader
from explorer.history.step import Step
from explorer.history.tasks import EDIT
from explorer.values.decode import decode
from explorer.values.model import ABSENT, Opaque, Value, item_id, same
from explorer.values.paths import Path, child, resolve


class Change(NamedTuple):
    step: Step
    nodes: list[str]
    """Empty where the rows that would tell are missing."""
    value: Value
    """ABSENT where the step removed it."""
    path: Path
    """Where the value was at that step: a message moves up when earlier ones are removed."""


class _Sighting(NamedTuple):
    step: Step
    path: Path
    trail: list[Value]
    """The value at each part of the path."""


def blame(
    reader: StateReader, start: Step, path: Path, on_step: Callable[[], object] = lambda: None
) -> Iterator[Change]:
    """Newest first, along the ancestors of `start`. `on_step` may raise to cancel."""
    tree = reader.read(start).tree
    resolve(tree, path)
    ids = _ids_along(tree, path)
    newer: _Sighting | None = None
    for step, value in reader.channel_at(list(reader.timeline.ancestors(start)), str(path[0])):
        on_step()
        if isinstance(value, Opaque) and step.problem:
            continue
        older = _follow(step, value, path, ids)
        if newer and not same(newer.trail[-1], older.trail[-1]):
            yield Change(newer.step, _authors(reader, newer, older), newer.trail[-1], newer.path)
        newer = older
    if newer and newer.trail[-1] is not ABSENT:
        yield Change(newer.step, _authors(reader, newer, None), newer.trail[-1], newer.path)


def previous_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    return next(((change.step, change.path) for change in blame(reader, step, path) if change.step is not step), None)


def next_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    """On the newest branch that goes through `step`."""
    tree = reader.read(step).tree
    value, ids = resolve(tree, path), _ids_along(tree, path)
    for later, channel in reader.channel_at(reader.timeline.descendants(step), str(path[0])):
        sighting = _follow(later, channel, path, ids)
        if not later.problem and not same(sighting.trail[-1], value):
            return later, sighting.path
    return None


def _ids_along(value: Value, path: Path) -> list[object]:
    """For each part of the path, the id by which that list item is followed. `[-1]` means whatever was last."""
    ids: list[object] = []
    for part in path:
        container, value = value, child(value, part)
        found = item_id(value) if isinstance(container, list) and isinstance(part, int) and part >= 0 else None
        is_unique = found is not None and sum(item_id(item) == found for item in container) == 1
        ids.append(found if is_unique else None)
    return ids


def _follow(step: Step, value: Value, path: Path, ids: list[object]) -> _Sighting:
    parts, trail = [path[0]], [value]
    for part, wanted in zip(path[1:], ids[1:], strict=True):
        found = child(value, part)
        if wanted is not None and item_id(found) != wanted:
            items = enumerate(value) if isinstance(value, list) else ()
            part, found = next(((n, item) for n, item in items if item_id(item) == wanted), (part, ABSENT))
        value = found
        parts.append(part)
        trail.append(value)
    return _Sighting(step, tuple(parts), trail)


def _authors(reader: StateReader, newer: _Sighting, older: _Sighting | None) -> list[str]:
    step = _original(reader, newer) if newer.step.source == "fork" else newer.step
    if step.parent_id != (older and older.step.checkpoint_id):
        return ["edit"] if older and step.source == "update" else []
    if step.source == "input":
        return ["input"]
    if step.source in ("update", "fork"):
        return ["edit"]
    # With durability="exit", the steps between the two left no rows.
    if older is None or (older.step.step is not None and step.step != older.step.step + 1):
        return []
    return _writers(reader, newer, older)


def _original(reader: StateReader, copy: _Sighting) -> Step:
    """A copy has its original's parent, and so seems to make the same changes."""
    steps = reader.timeline.load()
    siblings = [step for step in reversed(steps) if step.parent_id == copy.step.parent_id and step.source != "fork"]
    values = reader.channel_at(siblings, str(copy.path[0]))
    return next((step for step, value in values if same(value, copy.trail[0])), copy.step)


def _writers(reader: StateReader, newer: _Sighting, older: _Sighting) -> list[str]:
    parent, channel = older.step, str(newer.path[0])
    # The rows of an edit made here belong to its own branch, and not to this child.
    writers = {task.id: task.name for task in parent.all_tasks if channel in task.writes and task.name != EDIT}
    if channel in parent.edits:
        writers[NULL_TASK] = "edit"
    # A cached task, for one, finishes without storing its output.
    silent = {str(task.name) for task in parent.tasks if task.status == "done" and not task.writes}
    if len(writers) + len(silent) > 1 and len(newer.path) > 1:
        rows = reader.writes_to([parent], channel).get(parent.checkpoint_id, ())
        holding = {row.task_id for row in rows if _holds(decode(row.type, row.data), newer, older)}
        if holding & writers.keys() or silent:
            writers = {task_id: name for task_id, name in writers.items() if task_id in holding}
    names = writers.values() or (silent if len(silent) == 1 else ())
    return list(dict.fromkeys("input" if name == START else name for name in names if name))


def _holds(written: Value, newer: _Sighting, older: _Sighting) -> bool:
    """Whether a task's write is the source of the item, or of the entry, that the path leads through."""
    item = older.trail[1] if newer.trail[1] is ABSENT else newer.trail[1]
    if isinstance(newer.trail[0], list):
        wanted = item_id(item)
        candidates = written if isinstance(written, list) else [written]
        return any(same(one, item) or (wanted is not None and item_id(one) == wanted) for one in candidates)
    entry = child(written, newer.path[1])
    return entry is not ABSENT and (isinstance(entry, dict | list) or newer.trail[1] is ABSENT or same(entry, item))
