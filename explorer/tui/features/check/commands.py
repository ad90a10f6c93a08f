"""The palette's entry that checks threads against today's code."""

from explorer.api.plan import GraphNeeded
from explorer.tui.browser import Browser
from explorer.tui.features.check.dialog import CheckDialog
from explorer.tui.running.settings import choose_graph, settings_for


async def check_threads(browser: Browser) -> None:
    while True:
        result = await browser.ask(CheckDialog(browser.database, browser.threads.chosen, settings_for(browser, None)))
        if not isinstance(result, GraphNeeded):
            break
        if not await choose_graph(browser, result, None):
            return
    if result:
        browser.go(result)
