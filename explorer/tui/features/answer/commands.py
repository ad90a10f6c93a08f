"""The key that answers questions."""

from functools import partial

from rich.text import Text

from explorer.api.actions import Question, Questions, questions_at
from explorer.api.values import ABSENT, Value
from explorer.display.outline import Node
from explorer.display.text import counted, safe_text
from explorer.display.values import contents
from explorer.tui.browser import Browser
from explorer.tui.dialogs.replies import Request
from explorer.tui.running.perform import perform_with_replies, target


async def answer(browser: Browser) -> None:
    selection, head_id = target(browser)
    await ask_for_answers(browser, questions_at(selection.history, selection.step), head_id)


async def ask_for_answers(browser: Browser, questions: Questions, head_id: str | None) -> None:
    if questions.are_waiting:
        title = f"Answer {counted(len(questions.asked), 'question')}"
    else:
        title = f"Replay step {questions.step.step} with another answer"
    requests = [_request(number, question) for number, question in enumerate(questions.asked)]
    await perform_with_replies(browser, title, requests, lambda answers: questions.answered(answers, head_id))


def _request(number: int, question: Question) -> Request:
    name = question.task.name or "A task"
    title = Text.assemble(("? ", "yellow"), safe_text(name, "bold"), " asks")
    caption = Text.assemble(safe_text(f"Answer to {name}", "bold"), ("  any JSON value, or plain text", "dim"))
    node = Node(number, title, lambda width: _unfolded(question.interrupt.value, width), is_open=True)
    return Request(question.target, node, caption, question.suggestion)


def _unfolded(value: Value, width: int) -> list[Node]:
    """Opens every level, so that the whole question is in sight."""
    nodes = contents(value, width)
    for node in nodes if len(nodes) <= 20 else ():
        if node.children and node.value is not ABSENT:
            node.is_open, node.children = True, partial(_unfolded, node.value)
    return nodes
