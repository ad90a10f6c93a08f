"""Who made a change that blame has found: a node, a tool, an edit or the input."""

from typing import NamedTuple

from explorer.history import delta
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.tasks import EDIT
from explorer.values.decode import decode
from explorer.values.files import FILES, holds_files
from explorer.values.messages import role_of
from explorer.values.model import ABSENT, Value, item_id, same
from explorer.values.paths import Path, child
from explorer.worker.conventions import NULL_TASK, START


class Sighting(NamedTuple):
    step: Step
    path: Path
    trail: list[Value]
    """The value at each part of the path."""


def writing_tools(reader: StateReader, newer: Sighting, older: Sighting) -> tuple[str, ...]:
    """A tool's task writes the file together with the tool's result, which has its name."""
    files, results = (
        reader.writes_to([older.step], channel).get(older.step.checkpoint_id, ()) for channel in (FILES, "messages")
    )
    writers = {row.task_id for row in files if len(newer.path) == 1 or _holds(decode(row.type, row.data), newer, older)}
    names: list[str] = []
    for written in (decode(row.type, row.data) for row in results if row.task_id in writers):
        messages = written if isinstance(written, list) else [written]
        found = [str(one["name"]) for one in messages if role_of(one) == "tool" and one.get("name")]
        if len(found) != 1:  # a node that ran several tools does not say which of them wrote
            return ()
        names += found
    return tuple(dict.fromkeys(names))


def authors_with_leaks(
    reader: StateReader, newer: Sighting, older: Sighting
) -> tuple[list[str], tuple[str, ...]] | None:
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


def authors(reader: StateReader, newer: Sighting, older: Sighting | None) -> list[str]:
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


def _original(reader: StateReader, copy: Sighting) -> Step:
    """A copy has its original's parent, and so seems to make the same changes."""
    steps = reader.timeline.load()
    siblings = [
        step
        for step in reversed(steps)
        if step.parent_checkpoint_id == copy.step.parent_checkpoint_id and step.source != "fork"
    ]
    values = reader.channel_at(siblings, str(copy.path[0]))
    return next((step for step, value in values if same(value, copy.trail[0])), copy.step)


def _writers(reader: StateReader, newer: Sighting, older: Sighting) -> list[str]:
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


def _holds(written: Value, newer: Sighting, older: Sighting) -> bool:
    """Whether a task's write is the source of the item, or of the entry, that the path leads through."""
    if delta.is_unfolded(newer.trail[0]):
        return len(newer.path) < 3 or newer.path[1] != "writes" or same(written, newer.trail[2])
    if newer.path[0] == FILES and holds_files(written):  # a subagent hands back every file, changed or not
        return newer.path[1] in written and (
            written[newer.path[1]] is None if newer.trail[1] is ABSENT else same(written[newer.path[1]], newer.trail[1])
        )
    item = older.trail[1] if newer.trail[1] is ABSENT else newer.trail[1]
    if isinstance(newer.trail[0], list):
        wanted = item_id(item)
        candidates = written if isinstance(written, list) else [written]
        return any(same(one, item) or (wanted is not None and item_id(one) == wanted) for one in candidates)
    entry = child(written, newer.path[1])
    return entry is not ABSENT and (isinstance(entry, dict | list) or newer.trail[1] is ABSENT or same(entry, item))
