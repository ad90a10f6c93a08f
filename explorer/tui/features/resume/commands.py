"""The keys that resume a thread: to its end, for one step, or up to a node."""

from explorer.errors import Rejected
from explorer.runner.actions import Action, Resume
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.features.answer.commands import answer_at, waiting_questions
from explorer.tui.running.perform import perform, perform_typed, target


async def resume(browser: Browser) -> None:
    selection, head_id = target(browser)
    head = selection.place.timeline.head
    if head.status == "done" and not selection.place.ns:
        raise Rejected("This thread is done. p replays it from the selected step, and f forks it.")
    if waiting_questions(head) and all(task.status in ("done", "interrupted") for task in head.tasks):
        await answer_at(browser, selection, head, head_id)
    else:
        await perform(browser, Resume(selection.place.thread_id, head_id=head_id))


async def step(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(browser, Resume(selection.place.thread_id, head_id=head_id, step=True))


async def run_until(browser: Browser) -> None:
    (selection, head_id), typed = target(browser), ""

    async def ask(problem: str) -> Action | None:
        nonlocal typed
        dialog = PromptDialog("Run until", "Resume, and stop before this node:", typed=typed, problem=problem)
        typed = await browser.ask(dialog) or ""
        return Resume(selection.place.thread_id, head_id=head_id, until=(typed,)) if typed else None

    await perform_typed(browser, ask)
