"""Answering questions, and supplying the result of a stuck task."""

import asyncio
import json
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from rich.text import Text

from explorer.display.outline import Node, wrapped
from explorer.display.tasks import task_title
from explorer.display.text import safe_text
from explorer.display.values import contents
from explorer.errors import Refusal
from explorer.history.step import Step
from explorer.history.tasks import Interrupt, Task
from explorer.runner.actions import Action, Replay, Reply, Resume
from explorer.tui.acting import perform_typed, target
from explorer.tui.place import Focus
from explorer.tui.screens.browser import Browser
from explorer.tui.screens.replies import RepliesDialog, Request
from explorer.values.model import ABSENT, Value
from explorer.values.paths import lookup
from explorer.values.preview import counted


async def answer(browser: Browser) -> None:
    focus, head_id = target(browser)
    asked_here = any(task.interrupts for task in focus.step.all_tasks)
    await answer_at(browser, focus, focus.step if asked_here else focus.place.timeline.head, head_id)


async def answer_at(browser: Browser, focus: Focus, at: Step, head_id: str | None) -> None:
    place, is_head = focus.place, at is focus.place.timeline.head
    questions = (
        waiting_questions(at) if is_head else [(task, asked) for task in at.all_tasks for asked in task.interrupts]
    )
    if not questions:
        raise Refusal("No question waits. To change an old answer, select the step that asked.")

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
    await _reply(browser, title, [request(number, *pair) for number, pair in enumerate(questions)], action)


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


async def mark_done(browser: Browser) -> None:
    focus, head_id = target(browser)
    head, selected = focus.place.timeline.head, browser.inspector.selected_task if browser.pane == "inspector" else None
    stuck = [task for task in head.tasks if not task.writes or task.status == "failed"]
    if not stuck:
        raise Refusal("No task is unfinished at the head of this thread.")
    state = await asyncio.to_thread(focus.place.reader.read, head)

    def request(task: Task) -> Request:
        caption = Text.assemble(
            safe_text(f"What {task.name} would have returned", "bold"), ("  JSON; {} for no update", "dim")
        )
        node = Node(
            task.id, task_title(task, state), lambda width: wrapped(task.error or "", width, "red"), bool(task.error)
        )
        return Request(task.id or task.name, node, caption)

    def action(results: tuple[Reply, ...]) -> Action:
        return Resume(focus.place.thread_id, head_id=head_id, results=results)

    requests = list(map(request, [selected] if selected in stuck else stuck))
    await _reply(browser, "Mark done without running", requests, action)


async def _reply(
    browser: Browser, title: str, requests: Sequence[Request], action: Callable[[tuple[Reply, ...]], Action]
) -> None:
    typed: dict[Hashable, str] = {}

    async def ask(problem: str) -> Action | None:
        replies = await browser.ask(RepliesDialog(title, requests, typed, problem))
        return action(replies) if replies else None

    await perform_typed(browser, ask)


def waiting_questions(head: Step) -> list[tuple[Task, Interrupt]]:
    waiting = [(task, asked) for task in head.all_tasks if task.status == "interrupted" for asked in task.interrupts]
    # A functional-API call's question is stored for its entrypoint too.
    return list({asked.id or id(asked): (task, asked) for task, asked in reversed(waiting)}.values())[::-1]
