"""The keys that resume a thread: to its end, for one step, or up to a node."""

from explorer.api.actions import Action, Resume, questions_at, waits_only_for_answers
from explorer.errors import Rejected
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.features.answer.commands import ask_for_answers
from explorer.tui.running.perform import perform, perform_typed, target


async def resume(browser: Browser) -> None:
    selection, head_id = target(browser)
    head = selection.history.head
    if head.status == "done" and not selection.history.ns:
        raise Rejected("This thread is done. p replays it from the selected step, and f forks it.")
    if waits_only_for_answers(selection.history):
        await ask_for_answers(browser, questions_at(selection.history, head), head_id)
    else:
        await perform(browser, Resume(selection.history.thread_id, head_id=head_id))


async def step(browser: Browser) -> None:
    selection, head_id = target(browser)
    await perform(browser, Resume(selection.history.thread_id, head_id=head_id, step=True))


async def run_until(browser: Browser) -> None:
    (selection, head_id), typed = target(browser), ""

    async def ask(problem: str) -> Action | None:
        nonlocal typed
        dialog = PromptDialog("Run until", "Resume, and stop before this node:", typed=typed, problem=problem)
        typed = await browser.ask(dialog) or ""
        return Resume(selection.history.thread_id, head_id=head_id, until=(typed,)) if typed else None

    await perform_typed(browser, ask)
