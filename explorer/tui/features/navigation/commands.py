"""The keys that go into a thing, back out of it, or jump to a step."""

from collections.abc import Awaitable, Sequence

from explorer.api.history import Location
from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ChoiceDialog, PromptDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Selection


def go_in(browser: Browser) -> Awaitable[None] | None:
    if browser.pane != "inspector":
        browser.enter("timeline" if browser.pane == "threads" else "inspector")
        return None
    selection, outline, task = browser.selection, browser.inspector.outline, browser.inspector.selected_task
    if task and task.subgraphs and outline.node:
        if outline.node.task:
            return _enter_subgraph(browser, selection, task.subgraphs)
        if outline.node.is_trouble:
            go_to_origin(browser)
            return None
    outline.action_toggle_row()
    return None


async def _enter_subgraph(browser: Browser, selection: Selection, namespaces: Sequence[str]) -> None:
    calls = [Node(ns, safe_text(f"call {number}  {ns}"), value=ns) for number, ns in enumerate(namespaces, 1)]
    chosen = calls[0] if len(calls) == 1 else await browser.ask(ChoiceDialog("Which subgraph?", calls))
    if chosen:
        browser.go(Location(selection.history.thread_id, chosen.value))


def back(browser: Browser) -> None:
    history = browser.timeline.list.history
    if browser.pane == "threads":
        browser.threads.clear_filters()
    elif history and history.ns:
        selection = browser.selection
        browser.look_up(lambda: selection.history.caller(selection.step), browser.go)
    else:
        browser.enter("timeline" if browser.pane == "inspector" else "threads")


def older_step(browser: Browser) -> None:
    browser.timeline.list.action_move(1)


def newer_step(browser: Browser) -> None:
    browser.timeline.list.action_move(-1)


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
