"""Which of a task's stored answers belongs to which of its parallel calls. LangGraph stores only a list.

The calls of a ToolNode have an order, and so has the list. Where that is not enough, a run stores a record.
"""

from typing import Any

from xxhash import xxh3_64_hexdigest

from ..conventions import RESUME
from ..errors import Refused
from ..graphs.snapshot import Task
from ..remedies import Remedy
from ..saving.content import content
from ..saving.database import Database
from ..saving.rows import rows_of
from .staged_action import StagedAction


def digest(value: Any) -> str:
    return xxh3_64_hexdigest(ascii(content(value)).encode())


def record_of(questions: dict[int, str], answers: list[Any]) -> list[list[str | None]]:
    return [[questions.get(position), digest(answer)] for position, answer in enumerate(answers)]


def recorded_questions(
    database: Database, serde: Any, thread_id: str, task_id: str, answers: list[Any]
) -> dict[int, str]:
    """The digest of each answer's question, by the answer's position, where the record has it."""
    record: list[list[str]] = next(map(serde.loads_typed, rows_of(database).root_writes(thread_id, task_id)), [])
    pairs = enumerate(zip(record, answers, strict=False))
    return {at: question for at, ((question, recorded), answer) in pairs if question and recorded == digest(answer)}


def check_parallel_answers(plan: StagedAction, database: Database) -> None:
    """With threads, the question shown is that of the first unanswered call. In an event loop, the quickest wins."""
    thread = plan.start.thread
    if not plan.runs or plan.action.by_position:
        return
    for task in plan.head.all_tasks():
        if task.output or not (answers := task.stored(RESUME)) or (calls := _tool_calls(task)) < 2:
            continue
        known = len(recorded_questions(database, thread.serde, thread.thread_id, task.id, answers))
        # Of two calls, the one that does not ask now has the answer.
        is_in_doubt = known < len(answers) and (len(answers) - known > 1 or calls - known > 2)
        if is_in_doubt and thread.may_have_run_in_a_loop:
            raise Refused(
                f"{task.label} runs {calls} tool calls at once, and the thread does not say which "
                "of them the earlier answers were for. Answer in the application, or replay this checkpoint to have "
                "every call ask again.",
                Remedy.CALL_ORDER,
            )


def _tool_calls(task: Task) -> int:
    """How many calls it runs at once, if it is a ToolNode."""
    node = getattr(task.snapshot.graph.nodes.get(task.name), "bound", None)
    if not any(kind.__name__ == "ToolNode" for kind in type(node).__mro__):
        return 0
    state = task.send.arg if task.send else task.snapshot.values
    state = state if isinstance(state, dict | list) else getattr(state, "__dict__", {})
    if isinstance(state, dict) and "tool_call" in state:  # a Send for one call
        return 1
    if isinstance(state, list) and all(isinstance(each, dict) and each.get("type") == "tool_call" for each in state):
        return len(state)
    lists = [value for value in state.values() if isinstance(value, list)] if isinstance(state, dict) else [state]
    latest = (next((m.tool_calls for m in reversed(items) if hasattr(m, "tool_calls")), ()) for items in lists)
    return max(map(len, latest), default=0)
