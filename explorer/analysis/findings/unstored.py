"""A step whose tasks all finished, but whose checkpoint was never stored. LangGraph keeps no error for it."""

from collections.abc import Iterator
from itertools import pairwise

from explorer.analysis.findings.finding import Finding
from explorer.analysis.findings.scope import Scope
from explorer.history.channels import is_state
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.threads import name_counts
from explorer.history.timeline import Timeline
from explorer.values.decode import decode
from explorer.values.model import Value, is_unreadable, same
from explorer.values.paths import format_path

_EVIDENCE = 24  # how many earlier steps are asked whether a key has a reducer


def unstored_step(scope: Scope) -> Iterator[Finding]:
    if scope.is_over or not all_finished(scope.head):
        return
    yield from _nul_bytes(scope)
    for key, tasks in shared_keys(scope.head).items():
        is_named = f"At key '{key}'" in ((scope.caller and scope.caller.error) or "").replace("\\", "")
        values = [w.value for task in tasks for w in scope.state.output_of(task.id) if w.channel == key]
        has_reducer = False if is_named else _has_reducer(scope, key)
        # Most lists and dicts that parallel tasks write have a reducer. Then the run was only killed.
        if has_reducer or (has_reducer is None and any(_may_be_merged(value) for value in values)):
            continue
        text = (
            f"{writers(tasks)} wrote {format_path([key])} in one step, and it has no reducer, "
            "so LangGraph raised InvalidUpdateError."
        )
        repair = "Run them again. First give the key a reducer, or let only one of them write it."
        details = {"path": format_path([key]), "repair": repair, "rerun": True, "blocks": True, "subject": key}
        yield scope.found("conflicting-writes", text, likely=has_reducer is None, task_id=tasks[0].id, **details)


def keys_in_doubt(timeline: Timeline) -> list[str]:
    """Those that several of the head's tasks wrote, with no sign of a reducer. That is too little for a finding."""
    scope = Scope(StateReader(timeline), Subgraphs(()), _EVIDENCE)
    return [key for key in shared_keys(scope.head) if key != "messages" and not _has_reducer(scope, key)]


def all_finished(head: Step) -> bool:
    return head.status == "pending" and bool(head.tasks) and all(task.writes for task in head.tasks)


def shared_keys(step: Step) -> dict[str, list[Task]]:
    """The keys of the state that several of the step's tasks wrote."""
    tasks: dict[str, list[Task]] = {}
    for task in step.tasks:
        for key in filter(is_state, dict.fromkeys(task.writes)):
            tasks.setdefault(key, []).append(task)
    return {key: found for key, found in tasks.items() if len(found) > 1}


def writers(tasks: list[Task]) -> str:
    names = sorted(str(task.name) for task in tasks)
    return f"{names[0]} and {names[1]} both" if len(set(names)) == len(names) == 2 else f"{name_counts(names)} all"


def _may_be_merged(value: Value) -> bool:
    return isinstance(value, list | dict) or is_unreadable(value)


def _has_reducer(scope: Scope, key: str) -> bool | None:
    """Reducers are not stored, but earlier steps may show one at work, or show a write replace a value."""
    if key in scope.timeline.delta_channels:
        return True
    steps = scope.branch[:_EVIDENCE]
    rows, replaced = scope.reader.writes_to(steps[1:], key), None
    for (step, after), (parent, before) in pairwise(scope.reader.channel_at(steps, key)):
        written = rows.get(parent.checkpoint_id, [])
        is_next = step.source == "loop" and parent.step is not None and step.step == parent.step + 1
        if not written or not is_next or len(parent.all_tasks) != len(parent.tasks) or parent.pending_edits:
            continue
        if len(written) > 1 or not same(after, decode(written[0].type, written[0].data)):
            return True
        if isinstance(before, list | dict) and before and isinstance(after, type(before)):
            replaced = replaced or not _contains(after, before)
    return False if replaced else None


def _contains(after: Value, before: Value) -> bool:
    """A reducer that merges would also have given this."""
    return all(item in after for item in before)


def _nul_bytes(scope: Scope) -> Iterator[Finding]:
    """Postgres keeps a key's plain text in a JSON column, which cannot hold a NUL. Deeper text is in a blob."""
    if scope.timeline.store.kind != "postgres":
        return
    for task in scope.head.tasks:
        for write in scope.state.output_of(task.id):
            if isinstance(write.value, str) and "\0" in write.value and is_state(write.channel):
                path = format_path([write.channel])
                text = (
                    f"{scope.place_of(task.name)} wrote a NUL byte into {path}, at character "
                    f"{write.value.index(chr(0)) + 1:,}, and Postgres cannot store that."
                )
                repair = "Run it again. First make the node leave the NUL out."
                details = {"path": path, "repair": repair, "rerun": True, "blocks": True, "subject": str(task.name)}
                yield scope.found("nul-byte", text, task_id=task.id, **details)
