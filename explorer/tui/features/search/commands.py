"""The keys that search."""

from explorer.api.history import Location
from explorer.tui.browser import Browser
from explorer.tui.features.search.dialog import SearchDialog


class _LastSearch:
    text = ""


async def filter_or_search(browser: Browser) -> None:
    if browser.pane == "threads":
        await browser.threads.start_filter()
    else:
        await _search(browser, browser.selection.history.thread_id)


async def search_everything(browser: Browser) -> None:
    await _search(browser, None)


async def search_metadata(browser: Browser) -> None:
    if chosen := await browser.ask(SearchDialog(browser.database, None, "", metadata=True)):
        browser.go(Location(*chosen.value[:3]))
        browser.action_view("Meta")


async def _search(browser: Browser, thread_id: str | None) -> None:
    dialog = SearchDialog(browser.database, thread_id, browser.remembered(_LastSearch).text)
    chosen = await browser.ask(dialog)
    browser.remembered(_LastSearch).text = dialog.input.value
    if chosen:
        browser.go(chosen.value)
