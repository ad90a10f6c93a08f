"""The key that marks a stuck task done."""

import asyncio
from collections.abc import Iterator

from explorer.api.actions import Action, Reply, Resume, stuck_tasks
from explorer.api.history import State, Task
from explorer.api.talking import ToolCall, call_text, calls_to_answer
from explorer.api.values import readable_error
from explorer.display.outline import Node, wrapped
from explorer.display.tasks import task_title
from explorer.display.text import safe_text
from explorer.errors import BadInput
from explorer.tui.browser import Browser
from explorer.tui.dialogs.forms import RAW, Field, Form, Values
from explorer.tui.running.perform import perform_with_forms, target


async def mark_done(browser: Browser) -> None:
    selection, head_id = target(browser)
    stuck, head = stuck_tasks(selection.history), selection.history.head
    selected = browser.inspector.selected_task if browser.pane == "inspector" else None
    tasks = [selected] if selected in stuck else stuck
    state = await asyncio.to_thread(selection.history.state_of, head)
    calls = await asyncio.to_thread(lambda: [calls_to_answer(head, task) for task in tasks])

    def action(filled: list[Values]) -> Action:
        results = tuple(reply for each in zip(tasks, calls, filled, strict=True) for reply in _results(*each))
        if not results:
            raise BadInput("Type a result first.")
        return Resume(selection.history.thread_id, head_id=head_id, results=results)

    forms = [_form(task, its_calls, state) for task, its_calls in zip(tasks, calls, strict=True)]
    await perform_with_forms(browser, "Mark done without running", forms, action)


def _form(task: Task, calls: list[ToolCall], state: State) -> Form:
    error = readable_error(task.error or "")
    about = Node(0, task_title(task, state), lambda width: wrapped(error, width, "red"), bool(task.error))
    update = f"what {task.name} would have returned, as JSON; {{}} for no update"
    if not calls:
        return Form([about, Field("update", "Update", update)])
    parts: list[Node | Field] = [about]
    for number, call in enumerate(calls):
        if task.send_index is None or len(calls) > 1:  # else the task's title shows the call
            parts.append(Node(0, safe_text(f"  → {call_text(call)}", "bold yellow")))
        parts.append(Field(number, "Result", f"what {call.name} would have returned, as the model is to read it"))
    return Form(parts, Field(RAW, "Update", update))


def _results(task: Task, calls: list[ToolCall], values: Values) -> Iterator[Reply]:
    for key, text in values.items():
        if isinstance(key, int):
            yield Reply(text, calls[key].id if len(calls) > 1 else task.id or task.name)
        else:
            yield Reply.typed(text, task.id or task.name)
