"""The keys that change what the views show: the marked step, secrets, and the zoom."""

from explorer.errors import NotFound
from explorer.tui.browser import Browser


def toggle_mark(browser: Browser) -> None:
    step = browser.selection.step
    browser.timeline.toggle_mark(step)
    browser.inspector.marked = step if browser.timeline.list.marked_id else None
    browser.inspector.show(browser.selection)
    browser.action_view("Diff")


def toggle_zoom(browser: Browser) -> None:
    if browser.inspector.showing is None:
        raise NotFound("No thread is selected.")
    browser.enter("inspector")
    browser.zoom(not browser.inspector.is_zoomed)


def toggle_secrets(browser: Browser) -> None:
    browser.reveals_secrets = not browser.reveals_secrets
    browser.inspector.show(browser.selection)
    has_masks = any(task.unmasked for task in browser.selection.step.all_tasks)
    if not (has_masks and browser.inspector.tab in ("Tasks", "Writes")):
        browser.action_view("Meta")
