"""The key that forks."""

import asyncio
from itertools import islice

from explorer.analysis.diff import diff
from explorer.history.state import State
from explorer.runner.actions import Fork
from explorer.tui.browser import Browser
from explorer.tui.features.fork.dialog import Draft, ForkDialog
from explorer.tui.running.perform import perform_typed, target
from explorer.tui.selection import Selection
from explorer.values.messages import is_conversation
from explorer.values.paths import Path


async def fork(browser: Browser) -> None:
    selection, head_id = target(browser)
    place, selected = selection.place, browser.inspector.path if browser.pane == "inspector" else None
    state = await asyncio.to_thread(place.reader.read, selection.step)
    path = selected or await asyncio.to_thread(_first_change, selection, state)
    action = Fork(place.thread_id, selection.step.checkpoint_id, ns=place.ns, head_id=head_id, run=True)
    draft = Draft(action, path, is_typing=selected is not None)
    title = f"Fork {place.thread_id} at step {selection.step.step}"
    await perform_typed(browser, lambda problem: browser.ask(ForkDialog(title, state, draft, problem)))


def _first_change(selection: Selection, state: State) -> Path | None:
    """What this step wrote is the likeliest thing to correct."""
    parent = selection.place.timeline.get(selection.step.parent_checkpoint_id)
    changes = diff(selection.place.reader.read(parent).values if parent else {}, state.tree)
    paths = [found.path for found in islice(changes, 50) if found.kind != "removed"]
    return min(paths, key=lambda path: is_conversation(state.tree.get(str(path[0]))), default=None)
