"""The keys that replay from a step, and make a step the head."""

import asyncio

from explorer.api.actions import Replay, restoring
from explorer.tui.browser import Browser
from explorer.tui.running.perform import perform, target


async def replay(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(
        browser,
        Replay(selection.history.thread_id, selection.step.checkpoint_id, ns=selection.history.ns, head_id=head_id),
    )


async def make_head(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(browser, await asyncio.to_thread(restoring, selection.history, selection.step, head_id))
