"""The palette entry that opens the long-term Store."""

from explorer.tui.browser import Browser
from explorer.tui.features.store.dialog import StoreDialog


async def browse_store(browser: Browser) -> None:
    await browser.ask(StoreDialog(browser.database))
