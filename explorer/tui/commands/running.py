"""The keys that run or edit a thread. Each builds an action, which `acting` rehearses and carries out."""

import asyncio
from itertools import islice

from explorer.analysis.diff import diff
from explorer.errors import Refusal
from explorer.history.state import State
from explorer.history.step import Step
from explorer.runner.actions import Action, Fork, Replay, Restore, Resume
from explorer.tui.acting import perform, perform_typed, target
from explorer.tui.commands.replying import answer_at, waiting_questions
from explorer.tui.place import Focus
from explorer.tui.screens.browser import Browser
from explorer.tui.screens.dialogs import PromptDialog
from explorer.tui.screens.fork import Draft, ForkDialog
from explorer.values.messages import is_conversation
from explorer.values.paths import Path


async def resume(browser: Browser) -> None:
    focus, head_id = target(browser)
    head = focus.place.timeline.head
    if head.status == "done" and not focus.place.ns:
        raise Refusal("This thread is done. p replays it from the selected step, and f forks it.")
    if waiting_questions(head) and all(task.status in ("done", "interrupted") for task in head.tasks):
        await answer_at(browser, focus, head, head_id)
    else:
        await perform(browser, Resume(focus.place.thread_id, head_id=head_id))


async def step(browser: Browser) -> None:
    focus, head_id = target(browser)
    await perform(browser, Resume(focus.place.thread_id, head_id=head_id, step=True))


async def run_until(browser: Browser) -> None:
    (focus, head_id), typed = target(browser), ""

    async def ask(problem: str) -> Action | None:
        nonlocal typed
        dialog = PromptDialog("Run until", "Resume, and stop before this node:", typed=typed, problem=problem)
        typed = await browser.ask(dialog) or ""
        return Resume(focus.place.thread_id, head_id=head_id, until=(typed,)) if typed else None

    await perform_typed(browser, ask)


async def replay(browser: Browser) -> None:
    focus, head_id = target(browser)
    await perform(browser, Replay(focus.place.thread_id, focus.step.checkpoint_id, ns=focus.place.ns, head_id=head_id))


async def make_head(browser: Browser) -> None:
    focus, head_id = target(browser)
    if focus.place.ns:
        raise Refusal("Only a checkpoint of the thread itself can be its head. Escape leads there.")
    chosen: Step | None = focus.step
    if focus.step is focus.place.timeline.head:  # on the head, this is the undo
        rows = zip(focus.place.timeline.steps[1:], browser.timeline.list.lanes.rows[1:], strict=False)
        chosen = next((older for older, lane in rows if lane.is_tip), None)
    if chosen is None:
        raise Refusal("This thread has no other branch. Select the step that should be the head.")
    await perform(browser, Restore(focus.place.thread_id, chosen.checkpoint_id, head_id=head_id))


async def fork(browser: Browser) -> None:
    focus, head_id = target(browser)
    place, selected = focus.place, browser.inspector.path if browser.pane == "inspector" else None
    state = await asyncio.to_thread(place.reader.read, focus.step)
    path = selected or await asyncio.to_thread(_first_change, focus, state)
    action = Fork(place.thread_id, focus.step.checkpoint_id, ns=place.ns, head_id=head_id, run=True)
    draft = Draft(action, path, is_typing=selected is not None)
    title = f"Fork {place.thread_id} at step {focus.step.step}"
    await perform_typed(browser, lambda problem: browser.ask(ForkDialog(title, state, draft, problem)))


def _first_change(focus: Focus, state: State) -> Path | None:
    """What this step wrote is the likeliest thing to correct."""
    parent = focus.place.timeline.get(focus.step.parent_checkpoint_id)
    changes = diff(focus.place.reader.read(parent).values if parent else {}, state.tree)
    paths = [found.path for found in islice(changes, 50) if found.kind != "removed"]
    return min(paths, key=lambda path: is_conversation(state.tree.get(str(path[0]))), default=None)


def cancel(browser: Browser) -> None:
    if browser.run is None:
        raise Refusal("Nothing is running.")
    browser.run.cancel()
