"""The key that answers questions."""

import json
from functools import partial

from rich.text import Text

from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.display.values import contents
from explorer.errors import NotFound
from explorer.history.step import Step
from explorer.history.tasks import Interrupt, Task
from explorer.runner.actions import Action, Replay, Reply, Resume
from explorer.tui.browser import Browser
from explorer.tui.dialogs.replies import Request
from explorer.tui.running.perform import perform_with_replies, target
from explorer.tui.selection import Selection
from explorer.values.model import ABSENT, Value
from explorer.values.paths import lookup
from explorer.values.preview import counted


async def answer(browser: Browser) -> None:
    selection, head_id = target(browser)
    asked_here = any(task.interrupts for task in selection.step.all_tasks)
    await answer_at(browser, selection, selection.step if asked_here else selection.place.timeline.head, head_id)


async def answer_at(browser: Browser, selection: Selection, at: Step, head_id: str | None) -> None:
    place, is_head = selection.place, at is selection.place.timeline.head
    questions = (
        waiting_questions(at) if is_head else [(task, asked) for task in at.all_tasks for asked in task.interrupts]
    )
    if not questions:
        raise NotFound("No question waits. To change an old answer, select the step that asked.")

    def request(number: int, task: Task, asked: Interrupt) -> Request:
        name = task.name or "A task"
        title = Text.assemble(("? ", "yellow"), safe_text(name, "bold"), " asks")
        caption = Text.assemble(safe_text(f"Answer to {name}", "bold"), ("  any JSON value, or plain text", "dim"))
        node = Node(number, title, lambda width: _unfolded(asked.value, width), is_open=True)
        return Request(asked.id or task.name, node, caption, _suggestion(asked.value))

    def action(answers: tuple[Reply, ...]) -> Action:
        if is_head:
            return Resume(place.thread_id, head_id=head_id, answers=answers)
        return Replay(place.thread_id, at.checkpoint_id, ns=place.ns, head_id=head_id, answers=answers)

    title = f"Answer {counted(len(questions), 'question')}" if is_head else f"Replay step {at.step} with another answer"
    await perform_with_replies(
        browser, title, [request(number, *pair) for number, pair in enumerate(questions)], action
    )


def _suggestion(question: Value) -> str:
    """LangChain's approval middleware takes only one shape of answer, which its question does not show."""
    requests = lookup(question, ["action_requests"])
    return json.dumps({"decisions": [{"type": "approve"}] * len(requests)}) if isinstance(requests, list) else ""


def _unfolded(value: Value, width: int) -> list[Node]:
    """A question is read in full before it is answered."""
    nodes = contents(value, width)
    for node in nodes if len(nodes) <= 20 else ():
        if node.children and node.value is not ABSENT:
            node.is_open, node.children = True, partial(_unfolded, node.value)
    return nodes


def waiting_questions(head: Step) -> list[tuple[Task, Interrupt]]:
    waiting = [(task, asked) for task in head.all_tasks if task.status == "interrupted" for asked in task.interrupts]
    # A functional-API call's question is stored for its entrypoint too.
    return list({asked.id or id(asked): (task, asked) for task, asked in reversed(waiting)}.values())[::-1]
