"""The keys that search."""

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


async def _search(browser: Browser, thread_id: str | None) -> None:
    dialog = SearchDialog(browser.database, thread_id, browser.remembered(_LastSearch).text)
    chosen = await browser.ask(dialog)
    browser.remembered(_LastSearch).text = dialog.input.value
    if chosen:
        browser.go(chosen.value)
