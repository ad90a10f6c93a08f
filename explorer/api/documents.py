"""The JSON that the reading commands print. Programs rely on these keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from explorer.history.state import State
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.history.threads import ThreadSummary, by_cause
from explorer.storage.packed import packed
from explorer.values.model import ABSENT, Value
from explorer.values.paths import format_path
from explorer.values.plain import to_json
from explorer.worker.conventions import NULL_TASK

if TYPE_CHECKING:
    from explorer.analysis.blame import Change
    from explorer.analysis.comparison import Comparison
    from explorer.analysis.diff import Difference
    from explorer.analysis.search import Hit

Document = dict[str, Value]


def step_document(step: Step, state: State | None = None) -> Document:
    """With `state`, writes have their values."""

    def describe(task: Task) -> Document:
        document = {
            "id": task.id,
            "name": task.name,
            "status": task.status,
            "error": task.error,
            "interrupts": [{"id": asked.id, "value": to_json(asked.value)} for asked in task.interrupts],
            "writes": _writes(task.id, task.writes, state),
            "subgraphs": task.subgraphs,
        }
        if state and (sent := state.input_of(task)) is not ABSENT:
            document["input"] = to_json(sent)
        return document

    # Where `next` is unknown, any rows may be those of a due task.
    tasks, unmatched = (step.tasks, step.unmatched_tasks) if step.complete else (step.all_tasks, [])
    return {
        "checkpoint_id": step.checkpoint_id,
        "parent_checkpoint_id": step.parent_checkpoint_id,
        "step": step.step,
        "source": step.source,
        "created_at": step.created_at,
        "ran": step.ran,
        "summary": step.summary,
        "seconds": step.seconds,
        "next": step.next,
        "tasks": list(map(describe, tasks)),
        "unmatched_tasks": list(map(describe, unmatched)),
        "pending_edits": _writes(NULL_TASK, step.pending_edits, state),
        "problem": step.problem and str(step.problem),
    }


def checkpoint_document(step: Step) -> Document:
    """A step with all its values."""
    state = step.state
    document = step_document(step, state)
    document |= {"values": to_json(state.values), "metadata": to_json(step.metadata), "guessed": step.guessed}
    if run := step.server_run:
        document["run"] = run._asdict() | {"context": to_json(run.context)}
    return document if state.input is ABSENT else document | {"input": to_json(state.input)}


def _writes(task_id: str | None, channels: tuple[str, ...], state: State | None) -> list[Document]:
    if state is None:
        return [{"channel": channel} for channel in channels]
    return [{"channel": write.channel, "value": to_json(write.value)} for write in state.output_of(task_id)]


def change_document(change: "Change") -> Document:
    return {
        "checkpoint_id": change.step.checkpoint_id,
        "step": change.step.step,
        "nodes": change.nodes,
        "value": to_json(change.value),
        "unreadable": change.unreadable and str(change.unreadable),
        "guessed": bool(change.guess),
        "other_branch": change.other_branch,
        "tools": change.tools,
    }


def difference_document(difference: "Difference") -> Document:
    path, kind, before, after = difference
    return {"path": format_path(path), "kind": kind, "before": to_json(before), "after": to_json(after)}


def comparison_documents(comparison: "Comparison") -> Iterator[Document]:
    differences, guessed = comparison.differences, comparison.guessed
    return (difference_document(found) | {"guessed": found.path[0] in guessed} for found in differences)


def hit_document(hit: "Hit") -> object:
    return replace(hit, path=format_path(hit.path))


def cause_documents(
    threads: Iterable[ThreadSummary],
    findings: Mapping[str, str],
    titles_of: Callable[[Sequence[ThreadSummary]], Iterable[str | None]] | None = None,
) -> list[Document]:
    """Programs rely on the groups, so `findings` does not split them. Each thread's code is listed beside its id."""
    return [
        {
            "status": cause.status,
            "node": cause.node,
            "error": cause.error,
            "threads": packed((each.thread_id for each in members), str),
            "findings": [findings.get(each.thread_id) or None for each in members],
        }
        | ({"titles": titles_of(members)} if titles_of else {})
        for cause, members in by_cause(threads)
    ]
