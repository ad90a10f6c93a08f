"""Joins the rows of `writes` to the tasks that are due, and names the rows that belong to none."""

from collections.abc import Iterator, Sequence

from explorer.history import channels
from explorer.history.checkpoint import Checkpoint
from explorer.history.schedule import GraphFacts, Schedule
from explorer.history.task_ids import handler_task_id, is_bookkeeping_id, sent_task_id, triggered_task_id
from explorer.history.tasks import EDIT, Task
from explorer.storage.store import WriteRow
from explorer.values.decode import decode
from explorer.worker.conventions import CONTROL, EDGE_TO, ERROR_HANDLED, INTERRUPT, JOIN, START, handler_names

Rows = dict[str, list[WriteRow]]
"""By task id."""

_TRIGGERED_PATH = "~__pregel_pull, "


def entry_in_rows(checkpoint: Checkpoint, rows: Rows) -> str | None:
    """The node that reads the input, at a checkpoint before any node has run."""
    if START not in checkpoint.filled:
        return None
    for task_id, writes in rows.items():
        if triggered_task_id(checkpoint, START, [START]) == task_id:
            return START
        # The path of a functional-API call holds its caller's, and two more parts for each call.
        callers, found, rest = writes[0].task_path.partition(_TRIGGERED_PATH)
        node = rest.rsplit(", ", 2 * callers.count("~"))[0]
        if found and (callers or triggered_task_id(checkpoint, node, [START]) == task_id):
            return node
    return None


def match_tasks(
    checkpoint: Checkpoint, schedule: Schedule, facts: GraphFacts, rows: Rows, edits: Sequence[str]
) -> tuple[list[Task], list[Task]]:
    """The due tasks, and the rows that are left over, as tasks."""
    tasks = [Task(sent_task_id(checkpoint, node, n), node, send_index=n) for n, node in enumerate(schedule.sends)]
    for node, woken_by in schedule.triggered.items():
        ids = _possible_ids(checkpoint, facts, node, woken_by)
        likeliest = next(ids)
        unconfirmed = likeliest if checkpoint.format > 2 or node == START else None
        tasks.append(Task(likeliest if likeliest in rows else next(filter(rows.__contains__, ids), unconfirmed), node))
    due = {task.id for task in tasks}
    strays = [Task(task_id, None) for task_id in rows if task_id not in due]
    for task in strays:
        task.absorb(rows[str(task.id)])
    if strays:
        names = _other_tasks(checkpoint, facts, tasks, rows, edits)
        for task in strays:
            task.name = names.get(task.id) or _name_in_rows(checkpoint, schedule, rows[str(task.id)])
        was_redirected = not all(map(channels.is_state, edits))
        strays = _adopt(tasks, strays, rows, may_eliminate=schedule.complete and not was_redirected)
    for task in tasks:
        task.absorb(rows.get(str(task.id), ()))
    return tasks, strays


def _possible_ids(
    checkpoint: Checkpoint, facts: GraphFacts, node: str, woken_by: Sequence[str]
) -> Iterator[str | None]:
    """The likeliest first. Releases differ in which of a node's triggers they hash."""
    known = {*woken_by, *facts.triggers.get(node, ())}
    if START not in woken_by:
        known.add(EDGE_TO + node)
    if checkpoint.is_javascript:
        yield triggered_task_id(checkpoint, node, woken_by)
    if checkpoint.format < 3:  # a later release that goes on from here first renames the triggers
        kept = (name for name in known if name.startswith((JOIN, EDGE_TO)) or name == START)
        yield triggered_task_id(checkpoint, node, list(kept))
    for triggers in (known, woken_by, *([name] for name in woken_by)):
        yield triggered_task_id(checkpoint, node, triggers)
    if checkpoint.format == 2:  # a plain edge is a trigger too, and is not stored until it has been taken
        yield from (triggered_task_id(checkpoint, node, {*known, source}) for source in facts.nodes)


def _other_tasks(
    checkpoint: Checkpoint, facts: GraphFacts, tasks: list[Task], rows: Rows, edits: Sequence[str]
) -> dict[str | None, str]:
    """By id, the names of tasks that may run without being due: error handlers, and the targets of a `Command`."""
    names = {}
    for task in tasks:
        if any(row.channel == ERROR_HANDLED for row in rows.get(str(task.id), ())):
            for handler in handler_names(str(task.name)):
                names[handler_task_id(checkpoint, handler, str(task.name), str(task.id))] = handler
    for channel in edits:
        if node := channels.triggered_node(channel):
            names.update(dict.fromkeys(_possible_ids(checkpoint, facts, node, [channel]), node))
    return names


def _name_in_rows(checkpoint: Checkpoint, schedule: Schedule, rows: list[WriteRow]) -> str | None:
    task_id, path = rows[0].task_id, rows[0].task_path
    if is_bookkeeping_id(checkpoint, task_id):
        return EDIT
    if path.startswith(_TRIGGERED_PATH) and ", node_error_handler, " not in path:
        return path.removeprefix(_TRIGGERED_PATH)
    for row in rows:
        is_node = row.channel in schedule.triggered or checkpoint.is_node_channel(row.channel)
        if checkpoint.format < 3 and is_node and row.channel not in CONTROL:
            return row.channel
        if row.channel == INTERRUPT and (asker := _asker(row)):
            return asker
    return None


def _asker(row: WriteRow) -> str | None:
    """Before release 0.6, a question held the `node:task_id` of each task on its way."""
    match decode(row.type, row.data):
        case {"ns": list(path)} | [{"ns": list(path)}, *_]:
            parts = (str(part).rpartition(":") for part in path)
            return next((node for node, _, task_id in parts if task_id == row.task_id), None)
    return None


def _adopt(tasks: list[Task], strays: list[Task], rows: Rows, *, may_eliminate: bool) -> list[Task]:
    """Gives rows to the due tasks whose ids hash a trigger that the file does not name. Returns the other strays."""
    rowless = {task.name: task for task in tasks if task.id not in rows and task.send_index is None}
    nameless = [task for task in strays if task.may_be_any_node and not rows[str(task.id)][0].task_path]
    others = []
    for stray in strays:
        if stray.name in rowless:
            rowless.pop(stray.name).id = stray.id
        else:
            others.append(stray)
    if may_eliminate and len(rowless) == len(nameless) == 1:
        rowless.popitem()[1].id = nameless[0].id
        others.remove(nameless[0])
    return others
