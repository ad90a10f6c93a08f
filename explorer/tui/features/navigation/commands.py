"""The keys that go into a thing, back out of it, or jump to a step."""

import asyncio
from collections.abc import Awaitable

from rich.text import Text

from explorer.api.history import Location, Task
from explorer.display.outline import Node
from explorer.display.summaries import subagent_line
from explorer.errors import Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ChoiceDialog, PromptDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Selection

_CHOICE_WIDTH = 68


def go_in(browser: Browser) -> Awaitable[None] | None:
    if browser.pane == "timeline" and (row := browser.timeline.list.row) and not row.is_step:
        if row.ns is None:
            browser.inspector.switch("Tasks")
            browser.enter("inspector")
        else:
            browser.go(Location(browser.selection.history.thread_id, row.ns))
        return None
    if browser.pane != "inspector":
        browser.enter("timeline" if browser.pane == "threads" else "inspector")
        return None
    selection, outline, task = browser.selection, browser.inspector.outline, browser.inspector.selected_task
    if task and task.subgraphs and outline.node:
        if outline.node.task:
            return _enter_subgraph(browser, selection, task)
        if outline.node.is_trouble:
            go_to_origin(browser)
            return None
    outline.action_toggle_row()
    return None


async def _enter_subgraph(browser: Browser, selection: Selection, task: Task) -> None:
    ns = task.subgraphs[0]
    if len(task.subgraphs) > 1:
        subagents = await asyncio.to_thread(selection.history.subagents, task)
        calls = [
            Node(each.ns, Text.assemble((f"{n}  ", "dim"), subagent_line(each, _CHOICE_WIDTH)), value=each.ns)
            for n, each in enumerate(subagents, 1)
        ]
        if not (chosen := await browser.ask(ChoiceDialog("Which subgraph?", calls))):
            return
        ns = chosen.value
    browser.go(Location(selection.history.thread_id, ns))


def back(browser: Browser) -> None:
    history = browser.timeline.list.history
    if browser.inspector.is_zoomed:
        browser.zoom(False)
    elif browser.pane == "threads":
        browser.threads.clear_filters()
    elif history and history.ns:
        selection = browser.selection
        browser.look_up(lambda: selection.history.caller(selection.step), browser.go)
    else:
        browser.enter("timeline" if browser.pane == "inspector" else "threads")


def older_step(browser: Browser) -> None:
    browser.timeline.list.move_by_step(1)


def newer_step(browser: Browser) -> None:
    browser.timeline.list.move_by_step(-1)


async def go_to_checkpoint(browser: Browser) -> None:
    history, typed, problem = browser.selection.history, "", ""
    while True:
        dialog = PromptDialog("Go to a checkpoint", "Its id, or the beginning of it:", typed=typed, problem=problem)
        if not (typed := await browser.ask(dialog) or ""):
            return None
        try:
            return browser.go(Location(history.thread_id, history.ns, history.full_id(typed)))
        except Refusal as refusal:
            problem = refusal.worded(ON_SCREEN)


def go_to_origin(browser: Browser) -> None:
    selection = browser.selection
    selected = browser.inspector.selected_task if browser.pane == "inspector" else None
    browser.look_up(lambda: selection.history.origin(selection.step, selected), browser.go)
