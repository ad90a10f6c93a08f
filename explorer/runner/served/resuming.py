"""The actions that only start a run: resume, answer, replay and send."""

from typing import Any

from explorer.errors import BadInput, Rejected, Remedy
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.runner.answer_shapes import check_answer
from explorer.runner.served.graph import ServedGraph
from explorer.runner.served.proposal import Proposal, not_through_api, planned
from explorer.runner.served.thread import ServedThread
from explorer.values.messages import is_conversation, tool_calls_of
from explorer.worker import protocol
from explorer.worker.assigning import assign
from explorer.worker.conventions import START

_REPLAY = "Replay that step: its node then runs again."


def mark_of(task: Task) -> protocol.Mark | None:
    if task.status == "done":
        return "finished"
    return "failed" if task.error else "asks" if task.interrupts else None


def resume(thread: ServedThread, graph: ServedGraph, action: protocol.Action) -> Proposal:
    if thread.head.status == "done":
        raise Rejected("The thread is done: no task is left. Replay or fork an earlier checkpoint.")
    for each in thread.tasks:
        # LangGraph takes such a task for finished, and would end the run without its route.
        may_route = "/" in each.label or not graph.nodes or graph.targets(each.name, conditional=True)
        if each.task.writes and each.task.error and (each.task.status == "failed" or may_route):
            raise not_through_api(f"Going on after {each.label}, whose router may have failed,", _REPLAY)
    questions = thread.questions
    answered = [
        each.label for each in thread.tasks if each.task.interrupts and each.task.status in ("failed", "unknown")
    ]
    if action.answers and answered and not questions:
        raise not_through_api(
            f"Replacing the answer that {answered[0]} holds", "Replay that step, so that it asks again."
        )
    answers = assign(action.answers, questions)
    unfinished = [each for each in thread.tasks if not each.task.writes]
    if questions and not answers and all(each.task.status == "interrupted" for each in unfinished):
        names = ", ".join(f"{question.id[:8]} ({question.task.label})" for question in questions)
        raise Rejected(f"The thread waits for an answer to {names}.", Remedy.ANSWER)
    proposal = Proposal(run={"command": {"resume": {q.id: answer for q, answer in answers.items()}}} if answers else {})
    for question, answer in answers.items():
        check_answer(question.task.label, question.value, question.schema, answer)
        proposal.answers.append((question.task.label, question.value, answer))
    for each in unfinished:
        is_answered = any(question.task is each for question in answers)
        mark = "asked" if is_answered else mark_of(each.task) or "unknown"
        proposal.tasks.append(
            planned(each.label, None if each.step.source == "update" and mark == "unknown" else mark, each.task.id)
        )
    proposal.reused = [planned(each.label, None, each.task.id) for each in thread.tasks if each.task.writes]
    for label in answered:
        proposal.note(f"{label} may hold an answer already, and then gets that one again.")
    proposal.unchecked += ["that the node still asks the same question"] if answers else []
    return _from(thread.head, proposal)


def replay(thread: ServedThread, start: Step, action: protocol.Action) -> Proposal:
    if action.task:
        raise not_through_api("Replaying one task of a step", "Replay the whole step.")
    if action.answers:
        raise not_through_api("Answering in a replay", "Replay the step, and answer when it asks again.")
    if start.next == []:
        raise Rejected("Nothing is left to run at this checkpoint.", Remedy.TRY_EARLIER)
    proposal = Proposal(run={"checkpoint": {"checkpoint_ns": "", "checkpoint_id": start.checkpoint_id}})
    proposal.tasks = [planned(str(task.name), mark_of(task), task.id) for task in start.tasks]
    return _from(start, proposal)


def _from(start: Step, proposal: Proposal) -> Proposal:
    proposal.next_after = start.next or []
    proposal.unchecked += [] if start.complete else ["which node is due, since the server leaves out a join's"]
    return proposal


def send(thread: ServedThread | None, graph: ServedGraph, action: protocol.Action) -> Proposal:
    values = thread.values_at(thread.head) if thread else {}
    keys = graph.fields("input") or graph.fields("state")
    given = action.input if action.text is None else _input_for(action.text, keys or {key: {} for key in values})
    if keys and not isinstance(given, dict):
        raise Rejected(f"The graph's input is an object, with any of the keys {', '.join(keys)}.")
    if keys and (dropped := [key for key in given if key not in keys]):
        raise Rejected(
            f"The graph would ignore {', '.join(map(repr, dropped))} in its input. It takes {', '.join(keys)}."
        )
    if given == {}:
        raise BadInput("The input is empty.")
    proposal = Proposal(run={"input": given}, after={START: given}, unchecked=["that the graph takes this input"])
    first = [] if graph.targets(START, conditional=True) else sorted(graph.targets(START, conditional=False))
    proposal.tasks, proposal.next_after = list(map(planned, first)), first
    if thread:
        _note_discarded(thread, values, proposal)
    return proposal


def _input_for(text: str, keys: dict[str, Any]) -> dict[str, Any]:
    if "messages" in keys:
        return {"messages": [{"role": "user", "content": text}]}
    if len(keys) == 1 and next(iter(keys.values())).get("type") == "string":
        return dict.fromkeys(keys, text)
    takes = f" It takes {', '.join(keys)}." if keys else ""
    raise Rejected(f"The server shows no messages in the graph's input, to add this text to.{takes}", Remedy.GIVE_INPUT)


def _note_discarded(thread: ServedThread, values: dict[str, Any], proposal: Proposal) -> None:
    kinds = {"interrupted": "the question that waits in", "done": "the result of"}
    lost: dict[str, list[str]] = {}
    for each in thread.tasks:
        lost.setdefault(kinds.get(each.task.status, "the unfinished work of"), []).append(each.label)
    for what, labels in lost.items():
        proposal.note(f"The new input discards {what} {', '.join(dict.fromkeys(labels))}.")
    last = (value[-1] for value in values.values() if is_conversation(value) and isinstance(value[-1], dict))
    if calls := [call.name for message in last for call in tool_calls_of(message)]:
        proposal.note(f"The call of {', '.join(calls)} is left without a result. Most providers reject that.")
