"""The key that forks."""

import asyncio

from explorer.api.actions import Fork
from explorer.tui.browser import Browser
from explorer.tui.features.fork.dialog import Draft, ForkDialog
from explorer.tui.running.perform import perform_typed, target


async def fork(browser: Browser) -> None:
    selection, head_id = target(browser)
    history, selected = selection.history, browser.inspector.path if browser.pane == "inspector" else None
    state = await asyncio.to_thread(history.state_of, selection.step)
    path = selected or await asyncio.to_thread(history.first_change, selection.step)
    action = Fork(history.thread_id, selection.step.checkpoint_id, ns=history.ns, head_id=head_id, run=True)
    draft = Draft(action, path, is_typing=selected is not None)
    title = f"Fork {history.thread_id} at step {selection.step.step}"
    await perform_typed(browser, lambda problem: browser.ask(ForkDialog(title, state, draft, problem)))
