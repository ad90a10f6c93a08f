"""The key that marks a stuck task done."""

import asyncio

from rich.text import Text

from explorer.api.actions import Action, Reply, Resume, stuck_tasks
from explorer.api.history import Task
from explorer.api.values import readable_error
from explorer.display.outline import Node, wrapped
from explorer.display.tasks import task_title
from explorer.display.text import safe_text
from explorer.tui.browser import Browser
from explorer.tui.dialogs.replies import Request
from explorer.tui.running.perform import perform_with_replies, target


async def mark_done(browser: Browser) -> None:
    selection, head_id = target(browser)
    stuck, head = stuck_tasks(selection.history), selection.history.head
    selected = browser.inspector.selected_task if browser.pane == "inspector" else None
    state = await asyncio.to_thread(selection.history.state_of, head)

    def request(task: Task) -> Request:
        caption = Text.assemble(
            safe_text(f"What {task.name} would have returned", "bold"), ("  JSON; {} for no update", "dim")
        )
        error = readable_error(task.error or "")
        node = Node(task.id, task_title(task, state), lambda width: wrapped(error, width, "red"), bool(error))
        return Request(task.id or task.name, node, caption)

    def action(results: tuple[Reply, ...]) -> Action:
        return Resume(selection.history.thread_id, head_id=head_id, results=results)

    requests = list(map(request, [selected] if selected in stuck else stuck))
    await perform_with_replies(browser, "Mark done without running", requests, action)
