"""The palette's entries that copy and save a report."""

import asyncio
import os
import re
from pathlib import Path

from explorer.tui.browser import Browser
from explorer.tui.clipboard import copy_text
from explorer.tui.dialogs.basic import PromptDialog

_QUESTION = "The new file. A name that ends in .html gives a page, and any other gives Markdown:"


async def copy_report(browser: Browser) -> None:
    copy_text(browser.app, await _report(browser, browser.selection.history.thread_id, html=False))


async def save_report(browser: Browser) -> None:
    thread_id = browser.selection.history.thread_id
    typed, problem = re.sub(r"[^\w.-]+", "-", thread_id)[:80] + ".html", ""
    while typed := await browser.ask(PromptDialog("Report", _QUESTION, typed=typed, problem=problem)) or "":
        path = Path(os.path.expanduser(typed))  # noqa: PTH111
        text = await _report(browser, thread_id, html=path.suffix.lower() in (".html", ".htm"))
        try:
            with path.open("xb") as file:
                file.write(text.encode())
        except OSError as error:
            problem = f"{typed} cannot be written: {error.strerror}."
        else:
            browser.tell(f"Wrote the report to {path}.")
            return


async def _report(browser: Browser, thread_id: str, *, html: bool) -> str:
    return await asyncio.to_thread(lambda: browser.database.thread(thread_id).report(html=html))
