"""Takes an action on many threads from its rehearsal, through the user's decision, to the outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from rich.text import Text

from explorer.api.actions import IDLE, Settings
from explorer.api.plan import BatchPlan, BatchRehearsal, GraphNeeded, Outcome, Skipped
from explorer.display.actions import result_text
from explorer.errors import Refusal, Wording
from explorer.tui.background import clean_up
from explorer.tui.browser import Browser
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run
from explorer.tui.running.settings import SettingsPrompt, choose_graph, settings_for

Lines = Callable[[BatchRehearsal, Wording], list[Text]]


@dataclass
class Switch:
    """A key in the rehearsal that changes which threads take part."""

    key: str
    turn_on: str
    turn_off: str
    is_on: bool = False


async def perform_batch(
    browser: Browser,
    title: str,
    settings: Settings,
    prepare: Callable[[Settings], BatchPlan],
    lines: Lines,
    switches: Sequence[Switch],
) -> bool:
    """Returns whether it was carried out. The title begins with the verb, as in "Resume all"."""
    active = Switch("i", "include recently active", "skip recently active", is_on=not settings.idle)
    switches, usual_idle, prompt = [*switches, active], settings.idle or IDLE, SettingsPrompt(browser)
    while True:
        batch = prepare(replace(settings, idle=usual_idle * (not active.is_on)))
        try:
            decision = await browser.ask(_dialog(batch, title, lines, switches))
            if decision is None:
                return False
            if isinstance(decision, GraphNeeded):
                if not await choose_graph(browser, decision, None):
                    return False
                settings = replace(settings, graph=settings_for(browser, None).graph)
            elif isinstance(decision, Refusal):
                if not (settled := await prompt.settle(decision, settings)):
                    return False
                settings = settled
            elif decision.key == "enter":
                await _run(browser, batch, f"{title.split()[0]} all", len(decision.plan.to_run))
                return True
            else:
                next(each for each in switches if each.key == decision.key).is_on ^= True
        finally:
            await clean_up(batch.close)


def _dialog(batch: BatchPlan, title: str, lines: Lines, switches: Sequence[Switch]) -> ProposalDialog[BatchRehearsal]:
    def propose(plan: BatchRehearsal) -> Proposal:
        go = [("enter", f"{title.split()[0].lower()} {len(plan.to_run):,}")] if plan.to_run else []
        choices = [(each.key, each.turn_off if each.is_on else each.turn_on) for each in switches]
        return Proposal(title, Text("\n").join(lines(plan, ON_SCREEN)), go + choices)

    return ProposalDialog(
        "Rehearsing each thread…",
        lambda report: batch.rehearse(progress=lambda done, total: report(f"{done:,} of {total:,}")),
        propose,
    )


async def _run(browser: Browser, batch: BatchPlan, title: str, total: int) -> None:
    run, ended = Run[Outcome | Skipped](browser, title, batch.cancel), count(1)

    def show(result: Outcome | Skipped) -> None:
        browser.inspector.run_log.add_line(result_text(result, ON_SCREEN))
        run.report(f"{next(ended):,} of {total:,} have ended")

    browser.enter("inspector")
    await run.follow(batch.stream(), show)
