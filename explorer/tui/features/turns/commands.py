"""The keys that fold the timeline, and jump between its turns."""

from explorer.api.history import Location
from explorer.errors import NotFound
from explorer.tui.browser import Browser


def toggle_folding(browser: Browser) -> None:
    selection, timeline = browser.selection, browser.timeline
    timeline.folds = not timeline.folds
    timeline.jump(Location(selection.history.thread_id, selection.history.ns, selection.step.checkpoint_id))


def previous_turn(browser: Browser) -> None:
    _go_to_turn(browser, later=False)


def next_turn(browser: Browser) -> None:
    _go_to_turn(browser, later=True)


def _go_to_turn(browser: Browser, *, later: bool) -> None:
    history, step = browser.selection.history, browser.selection.step

    def find() -> Location:
        if (start := history.turn_near(step, later=later)) is None:
            raise NotFound(f"There is no {'later' if later else 'earlier'} turn on this branch.")
        return Location(history.thread_id, history.ns, start.checkpoint_id)

    browser.look_up(find, browser.timeline.jump)
