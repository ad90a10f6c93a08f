"""The keys that go into a thing, back out of it, or jump to a step."""

from collections.abc import Awaitable

from explorer.display.outline import Node
from explorer.display.text import safe_text
from explorer.errors import NotFound, Refusal
from explorer.history.tasks import Task
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ChoiceDialog, PromptDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Destination, Selection


def go_in(browser: Browser) -> Awaitable[None] | None:
    if browser.pane != "inspector":
        browser.enter("timeline" if browser.pane == "threads" else "inspector")
        return None
    selection, outline, task = browser.selection, browser.inspector.outline, browser.inspector.selected_task
    if task and outline.node and (namespaces := selection.place.subgraphs.of(selection.place.ns, task)):
        if outline.node.task:
            return _enter_subgraph(browser, selection, namespaces)
        if outline.node.is_trouble:
            _go_to_origin(browser, selection, task)
            return None
    outline.action_toggle_row()
    return None


async def _enter_subgraph(browser: Browser, selection: Selection, namespaces: list[str]) -> None:
    calls = [Node(ns, safe_text(f"call {number}  {ns}"), value=ns) for number, ns in enumerate(namespaces, 1)]
    chosen = calls[0] if len(calls) == 1 else await browser.ask(ChoiceDialog("Which subgraph?", calls))
    if chosen:
        browser.go(Destination(selection.place.thread_id, chosen.value))


def back(browser: Browser) -> None:
    place = browser.timeline.list.place
    if browser.pane == "threads":
        browser.threads.clear_filters()
    elif place and place.ns:
        selection = browser.selection
        browser.loader.run(lambda: _caller(selection), browser.go)
    else:
        browser.enter("timeline" if browser.pane == "inspector" else "threads")


def _caller(selection: Selection) -> Destination:
    place = selection.place
    ns, checkpoint_id = place.subgraphs.parent_of(place.ns, place.reader.read(selection.step).metadata)
    task_id = place.ns.removeprefix(ns).lstrip("|").partition("|")[0].partition(":")[2]
    return Destination(place.thread_id, ns, checkpoint_id, task_id=task_id or None)


def older_step(browser: Browser) -> None:
    browser.timeline.list.action_move(1)


def newer_step(browser: Browser) -> None:
    browser.timeline.list.action_move(-1)


async def go_to_checkpoint(browser: Browser) -> None:
    place, typed, problem = browser.selection.place, "", ""
    while True:
        dialog = PromptDialog("Go to a checkpoint", "Its id, or the beginning of it:", typed=typed, problem=problem)
        if not (typed := await browser.ask(dialog) or ""):
            return None
        try:
            return browser.go(Destination(place.thread_id, place.ns, place.timeline.full_id(typed)))
        except Refusal as refusal:
            problem = refusal.worded(ON_SCREEN)


def go_to_origin(browser: Browser) -> None:
    selection = browser.selection
    selected = browser.inspector.selected_task if browser.pane == "inspector" else None
    task = selected or selection.step.culprit or selection.place.timeline.head.culprit
    if task is None or task.status not in ("failed", "interrupted"):
        raise NotFound("No task has failed or waits here.")
    _go_to_origin(browser, selection, task)


def _go_to_origin(browser: Browser, selection: Selection, task: Task) -> None:
    def find() -> Destination:
        inside = selection.place.subgraphs.origin(selection.place.timeline, task)
        if not inside:
            step = selection.step if task in selection.step.all_tasks else selection.place.timeline.head
            return Destination(selection.place.thread_id, selection.place.ns, step.checkpoint_id, task_id=task.id)
        culprit = inside[-1].head.culprit
        return Destination(selection.place.thread_id, inside[-1].ns, task_id=culprit.id if culprit else None)

    browser.loader.run(find, browser.go)
