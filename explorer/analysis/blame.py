"""The steps on a branch that changed a value, and who wrote it there."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from explorer.history import delta
from explorer.history.channels import NULL_TASK, START
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.tasks import EDIT
from explorer.values.decode import decode
from explorer.values.model import ABSENT, Opaque, Value, is_unreadable, item_id, same
from explorer.values.paths import Path, child, resolve


class Change(NamedTuple):
    step: Step
    nodes: list[str]
    """Empty where the rows that would tell are missing."""
    value: Value
    """ABSENT where the step removed it."""
    path: Path
    """Where the value was at that step: a message moves up when earlier ones are removed."""
    unreadable: Opaque | None = None
    """What hides the value here or just before, so that the step may have left it as it was."""
    guess: str = ""
    """The caveat of a DeltaChannel whose value, here or just before, depends on its reducer."""
    other_branch: tuple[str, ...] = ()
    """Those of `nodes` that wrote on another branch. Some releases of LangGraph let that leak into a DeltaChannel."""


class _Sighting(NamedTuple):
    step: Step
    path: Path
    trail: list[Value]
    """The value at each part of the path."""


def blame(
    reader: StateReader, start: Step, path: Path, on_step: Callable[[], object] = lambda: None
) -> Iterator[Change]:
    """Newest first, along the ancestors of `start`. `on_step` may raise to cancel."""
    tree = reader.readable(start).tree
    resolve(tree, path)
    ids = _ids_along(tree, path)
    newer: _Sighting | None = None
    skipped: list[Change] = []
    for step, value in reader.channel_at(list(reader.timeline.ancestors(start)), str(path[0])):
        on_step()
        if isinstance(value, Opaque) and step.problem:
            skipped.append(Change(step, [], value, path, value))
            continue
        older = _follow(step, value, path, ids)
        if newer and not same(newer.trail[-1], older.trail[-1]):
            yield _change(reader, newer, older, skipped)
        yield from skipped
        newer, skipped = older, []
    if newer and newer.trail[-1] is not ABSENT:
        yield _change(reader, newer, None, skipped)
    yield from skipped


def previous_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    return next(((change.step, change.path) for change in blame(reader, step, path) if change.step is not step), None)


def next_change(reader: StateReader, step: Step, path: Path) -> tuple[Step, Path] | None:
    """On the newest branch that goes through `step`."""
    tree = reader.readable(step).tree
    value, ids = resolve(tree, path), _ids_along(tree, path)
    for later, channel in reader.channel_at(reader.timeline.descendants(step), str(path[0])):
        sighting = _follow(later, channel, path, ids)
        if not same(sighting.trail[-1], value):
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
        if is_unreadable(value):
            found = value
        elif wanted is not None and item_id(found) != wanted:
            items = enumerate(value) if isinstance(value, list) else ()
            part, found = next(((n, item) for n, item in items if item_id(item) == wanted), (part, ABSENT))
        value = found
        parts.append(part)
        trail.append(value)
    return _Sighting(step, tuple(parts), trail)


def _change(reader: StateReader, newer: _Sighting, older: _Sighting | None, skipped: list[Change]) -> Change:
    sides, channel = [newer, older] if older else [newer], str(newer.path[0])
    around = [side.trail[-1] for side in sides] + [change.value for change in skipped]
    # A value that appears or goes has changed, even if it cannot be read.
    is_certain = not skipped and (older is None or any(value is ABSENT for value in around))
    unreadable = None if is_certain else next(filter(is_unreadable, around), None)
    guess = next((delta.caveat(side.trail[0]) for side in sides if reader.guessed_writes(side.step, channel)), "")
    nodes, leaked = (older and _with_leaks(reader, newer, older)) or (_authors(reader, newer, older), ())
    return Change(newer.step, nodes, newer.trail[-1], newer.path, unreadable, guess, leaked)


def _with_leaks(reader: StateReader, newer: _Sighting, older: _Sighting) -> tuple[list[str], tuple[str, ...]] | None:
    """A DeltaChannel takes in every write at the parent, also those of its other children. None if there are none."""
    step, parent, channel = newer.step, older.step, str(newer.path[0])
    if (
        channel in step.filled
        or step.parent_checkpoint_id != parent.checkpoint_id
        or not reader.guessed_writes(step, channel)
    ):
        return None
    tasks = {task.id: task for task in parent.all_tasks if channel in task.writes}
    edits = {task_id for task_id, task in tasks.items() if task.name == EDIT}
    if step.source == "loop":
        foreign = edits
    elif step.source == "update":
        # An edit that counts as made by a due node is stored under that node's task, unless the node has run.
        went_on = any(
            one.parent_checkpoint_id == step.parent_checkpoint_id and one.source == "loop"
            for one in reader.timeline.steps
        )
        foreign = tasks.keys() - edits if edits or went_on else set()
    else:
        is_copy = step.source == "fork" and step.next != parent.next  # which stands in for a child of the parent
        foreign = set() if is_copy else set(tasks)
    if not foreign:
        return None
    rows = [row for row in reader.writes_to([parent], channel).get(parent.checkpoint_id, ()) if row.task_id in tasks]
    holding = [row for row in rows if len(newer.path) > 1 and _holds(decode(row.type, row.data), newer, older)]
    names = {row.task_id: _author(tasks[row.task_id].name) for row in holding or rows if tasks[row.task_id].name}
    leaked = (name for task_id, name in names.items() if task_id in foreign)
    return list(dict.fromkeys(names.values())), tuple(dict.fromkeys(leaked))


def _author(task_name: str | None) -> str:
    return {START: "input", EDIT: "edit"}.get(str(task_name), str(task_name))


def _authors(reader: StateReader, newer: _Sighting, older: _Sighting | None) -> list[str]:
    step = _original(reader, newer) if newer.step.source == "fork" else newer.step
    if step.parent_checkpoint_id != (older and older.step.checkpoint_id):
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
    siblings = [
        step
        for step in reversed(steps)
        if step.parent_checkpoint_id == copy.step.parent_checkpoint_id and step.source != "fork"
    ]
    values = reader.channel_at(siblings, str(copy.path[0]))
    return next((step for step, value in values if same(value, copy.trail[0])), copy.step)


def _writers(reader: StateReader, newer: _Sighting, older: _Sighting) -> list[str]:
    parent, channel = older.step, str(newer.path[0])
    # The rows of an edit made here belong to its own branch, and not to this child.
    writers = {task.id: task.name for task in parent.all_tasks if channel in task.writes and task.name != EDIT}
    if channel in parent.pending_edits:
        writers[NULL_TASK] = "edit"
    # A cached task, for one, finishes without storing its output.
    silent = {str(task.name) for task in parent.tasks if task.status == "done" and not task.writes}
    if len(writers) + len(silent) > 1 and len(newer.path) > 1:
        rows = reader.writes_to([parent], channel).get(parent.checkpoint_id, ())
        holding = {row.task_id for row in rows if _holds(decode(row.type, row.data), newer, older)}
        if holding & writers.keys() or silent:
            writers = {task_id: name for task_id, name in writers.items() if task_id in holding}
    names = writers.values() or (silent if len(silent) == 1 else ())
    return list(dict.fromkeys(_author(name) for name in names if name))


def _holds(written: Value, newer: _Sighting, older: _Sighting) -> bool:
    """Whether a task's write is the source of the item, or of the entry, that the path leads through."""
    if delta.is_unfolded(newer.trail[0]):
        return len(newer.path) < 3 or same(written, newer.trail[2])
    item = older.trail[1] if newer.trail[1] is ABSENT else newer.trail[1]
    if isinstance(newer.trail[0], list):
        wanted = item_id(item)
        candidates = written if isinstance(written, list) else [written]
        return any(same(one, item) or (wanted is not None and item_id(one) == wanted) for one in candidates)
    entry = child(written, newer.path[1])
    return entry is not ABSENT and (isinstance(entry, dict | list) or newer.trail[1] is ABSENT or same(entry, item))
