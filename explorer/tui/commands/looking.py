"""Filters, the clipboard, help and quitting."""

from rich.text import Text

from explorer.errors import Refusal
from explorer.tui.clipboard import copy_text
from explorer.tui.screens.browser import Browser
from explorer.tui.screens.dialogs import ConfirmDialog
from explorer.tui.screens.help import HelpDialog
from explorer.tui.widgets.inspector import LOG
from explorer.values.model import ABSENT
from explorer.values.paths import format_path
from explorer.values.plain import to_text

_LONGEST_COPY = 1_000_000


def cycle_status(browser: Browser) -> None:
    browser.threads.cycle_status()
    browser.enter("threads")


def toggle_groups(browser: Browser) -> None:
    browser.threads.toggle_groups()
    browser.enter("threads")


def copy(browser: Browser) -> None:
    if browser.pane == "threads":
        value = browser.selection.place.thread_id
    elif browser.pane == "timeline":
        value = browser.selection.step.checkpoint_id
    else:
        value = browser.inspector.run_log.text if browser.inspector.tab == LOG else browser.inspector.value
    if value is ABSENT:
        raise Refusal("This line has no value to copy.")
    browser.lane.run(lambda: to_text(value), lambda text: _copy(browser, text))


def copy_path(browser: Browser) -> None:
    if (path := browser.inspector.path) is None:
        raise Refusal("Select a value in the State, Diff or Messages view first.")
    _copy(browser, format_path(path))


def _copy(browser: Browser, text: str) -> None:
    if len(text) > _LONGEST_COPY:
        browser.tell("That is too long for a terminal's clipboard. `show --json` prints it.", is_refusal=True)
    else:
        copy_text(browser.app, text)


def toggle_secrets(browser: Browser) -> None:
    browser.reveals_secrets = not browser.reveals_secrets
    browser.inspector.show(browser.selection)
    if not (browser.selection.step.secrets and browser.inspector.tab in ("Tasks", "Writes")):
        browser.action_view("Meta")


def show_help(browser: Browser) -> None:
    browser.app.push_screen(HelpDialog(can_write=browser.launch.can_write))


async def leave(browser: Browser) -> None:
    warning = Text("A run is going on. Quitting kills it; its thread can be resumed afterwards.")
    if not browser.run or await browser.ask(ConfirmDialog("Quit?", warning, "kill it and quit")):
        browser.app.exit()
