"""The palette entry that opens the long-term Store."""

import asyncio

from explorer.tui.browser import Browser
from explorer.tui.features.store.dialog import StoreDialog


async def browse_store(browser: Browser) -> None:
    await browser.ask(StoreDialog(await asyncio.to_thread(browser.database.long_term_store)))
