"""The key that carries a thread, or all that are listed, over a deploy."""

from collections.abc import Sequence
from uuid import uuid4

from rich.text import Text

from explorer.api.actions import Fork, Settings
from explorer.api.plan import BatchPlan, GraphChanged, GraphNeeded, Mend, Rehearsal, mends_in
from explorer.display.fork_groups import fork_all_lines
from explorer.display.text import safe_text
from explorer.display.thread_rows import titled
from explorer.errors import Advice, Refusal
from explorer.tui.background import clean_up
from explorer.tui.browser import Browser
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.features.deploy.dialog import CarryOverDialog, Draft
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.batches import Switch, perform_batch
from explorer.tui.running.perform import attempt, target
from explorer.tui.running.settings import choose_graph, settings_for


class _Compared(Refusal):
    """Closes the dialog in which the user waits, since there is nothing to decide in it."""

    def __init__(self, rehearsal: Rehearsal) -> None:
        super().__init__("")
        self.advice = tuple(drift.advice for drift in rehearsal.drifts if drift.effect != "none" or drift.stalls)


async def carry_over(browser: Browser) -> None:
    selection, head_id = target(browser)
    pattern = Fork(selection.history.thread_id, head_id=head_id)
    if (changes := await _changes(browser, pattern)) is None:
        return
    draft = Draft([Mend(option, f"{text}=" if option == "set" else text) for option, text in mends_in(changes)])
    said = safe_text("\n".join(each.text for each in changes) or "Today's graph fits this thread.", multiline=True)
    others = f"every thread {'that the filter leaves' if browser.threads.chosen else 'in the database'}"
    title, problem = f"Carry {pattern.thread_id} over a deploy", Text()
    while typed := await browser.ask(CarryOverDialog(title, said + problem, draft, others)):
        draft = typed
        try:
            fork = draft.fork(pattern)
            refused = await (_fork_all(browser, fork) if draft.for_all else attempt(browser, fork))
        except Refusal as refusal:
            refused = refusal.worded(ON_SCREEN)
        if refused is None:
            return
        problem = safe_text(f"\n{refused}".rstrip(), "red", multiline=True)


async def _changes(browser: Browser, fork: Fork) -> Sequence[Advice] | None:
    """A fork with no edits is rehearsed, only to compare. None if the user backs out."""
    while True:
        plan = browser.database.prepare(fork, settings_for(browser, fork.thread_id))
        try:
            waiting = "Importing the graph, and comparing it with the thread…"
            found = await browser.ask(ProposalDialog(waiting, lambda _, plan=plan: _Compared(plan.rehearse()), _never))  # type: ignore[misc]
        finally:
            await clean_up(plan.close)
        if not isinstance(found, Refusal):
            return None
        if isinstance(found, _Compared | GraphChanged) or mends_in(found.advice):
            return found.advice
        if not isinstance(found, GraphNeeded):
            return []  # the rehearsal itself will raise it again, and ask what it needs
        if not await choose_graph(browser, found, fork.thread_id):
            return None


def _never(_: object) -> Proposal:
    raise AssertionError("a refusal closes the dialog")


async def _fork_all(browser: Browser, fork: Fork) -> str | None:
    chosen, again = browser.threads.chosen, Switch("n", "repeat", "only once")
    name = uuid4().hex

    def prepare(settings: Settings) -> BatchPlan:
        return browser.database.prepare_fork_all(settings, fork, chosen, batch=name if again.is_on else "")

    settings = settings_for(browser, fork.thread_id)
    ran = await perform_batch(browser, titled("Fork all", chosen), settings, prepare, fork_all_lines, [again])
    return None if ran else ""
