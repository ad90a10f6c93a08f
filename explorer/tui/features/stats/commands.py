"""The key that shows stats."""

from explorer.api.choosing import ThreadFilter
from explorer.display.text import counted
from explorer.tui.browser import Browser
from explorer.tui.features.stats.dialog import Scope, StatsDialog


async def show_stats(browser: Browser) -> None:
    """In a filtered list it starts with what the filter leaves, and elsewhere with the selected thread."""
    filtered, thread_id = browser.threads.chosen, browser.threads.list.thread_id
    scopes = [Scope("all threads" if filtered.ids is None else counted(len(filtered.ids), "filtered thread"), filtered)]
    if thread_id is not None:
        scopes.insert(
            int(bool(filtered) and browser.pane == "threads"),
            Scope("this thread", ThreadFilter(ids=[thread_id]), thread_id),
        )
    await browser.ask(StatsDialog(browser.database, scopes))
