"""Gathers what a test of a staged try needs. No node runs."""

import importlib.util
import os
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.messages import ToolMessage

from ..conventions import ERROR, INTERRUPT
from ..graphs.snapshot import Task
from ..protocol import CaptureReport
from ..rehearsing.branching import owners_of
from ..rehearsing.routers import lacks_route
from ..trying.record import Rows, all_tasks, parts_in, routes, updates
from ..trying.staging import StagedTry
from .document import Json, saver_json, task_json
from .encoding import encode
from .store_items import store_items, texts_in_code


def gather(staged: StagedTry) -> CaptureReport:
    plan, setup = staged.plan, staged.setup
    thread = plan.start.thread
    names = thread.serde.names.all
    encoded = partial(encode, modules=dict.fromkeys(names, names[0]))
    owners = owners_of(plan.start)
    tasks = [_compared(plan.origins.get(task.id, task), owners) for task in staged.tasks]
    answered = {task.id for task in all_tasks(setup.recorded) if task.answers}
    unneeded = {owner.id for owner in owners} - {task.id for task in tasks} - answered
    in_code = texts_in_code(thread.graph)
    items, notes = store_items(thread, [*(owner.snapshot for owner in owners), plan.start], in_code)
    outcomes = {
        due.id: _outcome(task, encoded, was_answered=task.id in answered)
        for due, task in zip(staged.tasks, tasks, strict=True)
    }
    # A failure cuts its siblings short, perhaps before a model's reply. They could never pass.
    has_failed = any(each["outcome"] == "failed" for each in outcomes.values())
    cut_short = [id for id, each in outcomes.items() if has_failed and each["outcome"] == "unfinished"]
    notes += [
        f"A step that fails stores no model reply. If {due.label} calls a model, give the test one with replies=[…]."
        for due in staged.tasks
        if outcomes[due.id]["outcome"] == "failed" and _may_lack_reply(due)
    ][:1]
    document = {
        "tasks": [each for id, each in outcomes.items() if id not in cut_short],
        "record": [task_json(task, encoded, unneeded) for task in setup.recorded],
        "checkpoints": saver_json(thread.saver, encoded),
        "store": None if items is None else [{**item, "value": encoded(item["value"])} for item in items],
        "start": {
            "levels": setup.levels,
            "enclosing": list(setup.enclosing),
            "held": [*setup.held, *cut_short],
            "async": thread.loop is not None,
        },
    }
    return CaptureReport(document, dict(os.environ), sorted(in_code & os.environ.keys()), _missing(), notes)


def _may_lack_reply(task: Task) -> bool:
    """Tools seldom call a model, and a subgraph stores its own steps."""
    node = task.snapshot.graph.nodes.get(task.name)
    return not task.calls and not any(
        kind.__name__ == "ToolNode" for kind in type(getattr(node, "bound", None)).__mro__
    )


def _compared(task: Task, owners: list[Task]) -> Task:
    """A hand-off stores nothing in its subgraph. Its output is that of the task around it."""
    hands_over = not task.rows and task.snapshot.is_head and owners and owners[-1].output
    return owners[-1] if hands_over else task


def _outcome(task: Task, encoded: Any, *, was_answered: bool) -> Json:
    found: Json = {"id": task.id, "name": task.name, "label": task.label}
    # LangGraph stores a CancelledError for the siblings of a task that failed.
    errors = [text for text in map(str, task.stored(ERROR)) if not text.startswith("CancelledError(")]
    if task.output and not (errors and lacks_route(task)):
        if not was_answered and (failed := tool_errors(task.output)):  # a reviewer's rejection looks the same
            return found | {"outcome": "tool error", "error": failed[0]}
        return found | {"outcome": "finished", "route": routes(task.output)}
    if errors:
        return found | {"outcome": "failed", "error": errors[0]}
    if questions := task.stored(INTERRUPT):
        return found | {"outcome": "asked", "questions": [encoded(question.value) for question in questions]}
    return found | {"outcome": "unfinished"}


def tool_errors(rows: Rows) -> list[str]:
    """What tools have just told the model of their failures. An error that the model has answered is history."""
    found: list[str] = []
    for part in parts_in([value for _, value in updates(rows)]):
        if isinstance(part, ToolMessage):
            found += [str(part.text)] if part.status == "error" else []
        elif not isinstance(part, dict):
            found = []
    return found


def _missing() -> list[str]:
    """The packages that the test needs and this environment lacks."""
    ours = importlib.util.find_spec("explorer")
    has_ours = ours and any(Path(folder, "testing.py").exists() for folder in ours.submodule_search_locations or ())
    wanted = {"forge-explorer": has_ours, "pytest": importlib.util.find_spec("pytest")}
    return [name for name, is_there in wanted.items() if not is_there]
