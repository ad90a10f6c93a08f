"""The keys that follow one value through the history."""

from explorer.api.history import Location
from explorer.api.values import Path, format_path
from explorer.errors import BadInput
from explorer.tui.browser import Browser
from explorer.tui.features.blame.dialog import BlameDialog
from explorer.tui.selection import Selection


async def blame_value(browser: Browser) -> None:
    if chosen := await browser.ask(BlameDialog(*_selected_value(browser))):
        browser.go(chosen.value)


def go_to_previous_change(browser: Browser) -> None:
    _go_to_change(browser, later=False)


def go_to_next_change(browser: Browser) -> None:
    _go_to_change(browser, later=True)


def _go_to_change(browser: Browser, *, later: bool) -> None:
    selection, path = _selected_value(browser)

    def arrive(found: Location | None) -> None:
        if found:
            browser.timeline.jump(found)
            browser.enter("inspector")
        else:
            direction = "later" if later else "earlier"
            browser.tell(f"{format_path(path)} has no {direction} change on this branch.", is_refusal=True)

    browser.look_up(lambda: selection.history.change_near(selection.step, path, later=later), arrive)


def _selected_value(browser: Browser) -> tuple[Selection, Path]:
    selection, path = browser.selection, browser.inspector.path
    if path is None:
        raise BadInput("Select a value first: press 2 for the state, then Tab to move into it.")
    return selection, path
