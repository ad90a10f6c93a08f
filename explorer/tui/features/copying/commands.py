"""The keys that copy."""

from explorer.api.values import ABSENT, format_path, to_text
from explorer.errors import BadInput, NotFound
from explorer.tui.browser import Browser
from explorer.tui.clipboard import copy_text
from explorer.tui.tabs import LOG

_LONGEST_COPY = 1_000_000


def copy(browser: Browser) -> None:
    if browser.pane == "threads":
        value = browser.selection.history.thread_id
    elif browser.pane == "timeline":
        value = browser.selection.step.checkpoint_id
    else:
        value = browser.inspector.run_log.text if browser.inspector.tab == LOG else browser.inspector.value
    if value is ABSENT:
        raise NotFound("This line has no value to copy.")
    browser.look_up(lambda: to_text(value), lambda text: _copy(browser, text))


def copy_path(browser: Browser) -> None:
    if (path := browser.inspector.path) is None:
        raise BadInput("Select a value in the State, Diff or Messages view first.")
    _copy(browser, format_path(path))


def _copy(browser: Browser, text: str) -> None:
    if len(text) > _LONGEST_COPY:
        browser.tell("That is too long for a terminal's clipboard. `show --json` prints it.", is_refusal=True)
    else:
        copy_text(browser.app, text)
