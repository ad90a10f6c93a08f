"""Search, blame and the mark."""

from collections.abc import Callable

from explorer.analysis.blame import next_change, previous_change
from explorer.errors import Refusal
from explorer.history.state import StateReader
from explorer.history.step import Step
from explorer.tui.place import Destination, Focus
from explorer.tui.screens.browser import Browser
from explorer.tui.screens.findings import BlameDialog, SearchDialog
from explorer.values.paths import Path, format_path


async def filter_or_search(browser: Browser) -> None:
    if browser.pane == "threads":
        await browser.threads.start_filter()
    else:
        await _search(browser, browser.selection.place.thread_id)


async def search_everything(browser: Browser) -> None:
    await _search(browser, None)


async def _search(browser: Browser, thread_id: str | None) -> None:
    dialog = SearchDialog(browser.store, thread_id, browser.last_search)
    chosen = await browser.ask(dialog)
    browser.last_search = dialog.input.value
    if chosen:
        browser.go(chosen.value)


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
    focus, path = _selected_value(browser)

    def arrive(found: tuple[Step, Path] | None) -> None:
        if found:
            browser.go(Destination(focus.place.thread_id, focus.place.ns, found[0].checkpoint_id, found[1]))
        else:
            browser.tell(f"{format_path(path)} has no {direction} change on this branch.", is_refusal=True)

    browser.lane.run(lambda: find(focus.place.reader, focus.step, path), arrive)


def _selected_value(browser: Browser) -> tuple[Focus, Path]:
    focus, path = browser.selection, browser.inspector.path
    if path is None:
        raise Refusal("Select a value first: press 2 for the state, then Tab to move into it.")
    return focus, path


def toggle_mark(browser: Browser) -> None:
    browser.timeline.toggle_mark(browser.selection.step)
    browser.inspector.show(browser.selection)
    browser.action_view("Diff")
