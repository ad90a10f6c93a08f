"""The keys that follow one value through the history."""

from collections.abc import Callable

from explorer.analysis.blame import next_change, previous_change
from explorer.errors import BadInput
from explorer.history.state_reader import StateReader
from explorer.history.step import Step
from explorer.tui.browser import Browser
from explorer.tui.features.blame.dialog import BlameDialog
from explorer.tui.selection import Destination, Selection
from explorer.values.paths import Path, format_path


async def blame_value(browser: Browser) -> None:
    if chosen := await browser.ask(BlameDialog(*_selected_value(browser))):
        browser.go(chosen.value)


def go_to_previous_change(browser: Browser) -> None:
    _go_to_change(browser, previous_change, "earlier")


def go_to_next_change(browser: Browser) -> None:
    _go_to_change(browser, next_change, "later")


def _go_to_change(
    browser: Browser, find: Callable[[StateReader, Step, Path], tuple[Step, Path] | None], direction: str
) -> None:
    selection, path = _selected_value(browser)

    def arrive(found: tuple[Step, Path] | None) -> None:
        if found:
            browser.go(Destination(selection.place.thread_id, selection.place.ns, found[0].checkpoint_id, found[1]))
        else:
            browser.tell(f"{format_path(path)} has no {direction} change on this branch.", is_refusal=True)

    browser.loader.run(lambda: find(selection.place.reader, selection.step, path), arrive)


def _selected_value(browser: Browser) -> tuple[Selection, Path]:
    selection, path = browser.selection, browser.inspector.path
    if path is None:
        raise BadInput("Select a value first: press 2 for the state, then Tab to move into it.")
    return selection, path
