"""The keys that replay from a step, and make a step the head."""

from explorer.errors import NotFound, Rejected
from explorer.history.step import Step
from explorer.runner.actions import Replay, Restore
from explorer.tui.browser import Browser
from explorer.tui.running.perform import perform, target


async def replay(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(
        browser, Replay(selection.place.thread_id, selection.step.checkpoint_id, ns=selection.place.ns, head_id=head_id)
    )


async def make_head(browser: Browser) -> None:
    selection, head_id = target(browser)
    if selection.place.ns:
        raise Rejected("Only a checkpoint of the thread itself can be its head. Escape leads there.")
    chosen: Step | None = selection.step
    if selection.step is selection.place.timeline.head:  # on the head, this is the undo
        rows = zip(selection.place.timeline.steps[1:], browser.timeline.list.lanes.rows[1:], strict=False)
        chosen = next((older for older, lane in rows if lane.is_tip), None)
    if chosen is None:
        raise NotFound("This thread has no other branch. Select the step that should be the head.")
    await perform(browser, Restore(selection.place.thread_id, chosen.checkpoint_id, head_id=head_id))
