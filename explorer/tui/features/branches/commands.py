"""The keys that replay from a step, and make a step the head."""

import asyncio

from explorer.api.actions import Replay, restoring
from explorer.tui.browser import Browser
from explorer.tui.running.perform import perform, target


async def replay(browser: Browser) -> None:
    selection, head_id = target(browser)
    history, step = selection.history, selection.step
    task = _selected_task(browser)
    # A `@task` call is listed too, but is not a task of the step.
    alone = task if len(step.tasks) > 1 and any(each.id == task for each in step.tasks) else None
    await perform(browser, Replay(history.thread_id, step.checkpoint_id, ns=history.ns, head_id=head_id, task=alone))


def _selected_task(browser: Browser) -> str | None:
    if browser.pane == "inspector" and (task := browser.inspector.selected_task):
        return task.id
    row = browser.timeline.list.row
    return row.task_id if browser.pane == "timeline" and row else None


async def make_head(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(browser, await asyncio.to_thread(restoring, selection.history, selection.step, head_id))
