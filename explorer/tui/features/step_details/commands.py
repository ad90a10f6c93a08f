"""The keys that change what the views show: the marked step, and secrets."""

from explorer.tui.browser import Browser


def toggle_mark(browser: Browser) -> None:
    browser.timeline.toggle_mark(browser.selection.step)
    browser.inspector.show(browser.selection)
    browser.action_view("Diff")


def toggle_secrets(browser: Browser) -> None:
    browser.reveals_secrets = not browser.reveals_secrets
    browser.inspector.show(browser.selection)
    has_masks = any(task.unmasked for task in browser.selection.step.all_tasks)
    if not (has_masks and browser.inspector.tab in ("Tasks", "Writes")):
        browser.action_view("Meta")
