"""The key that resumes every pending thread."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from itertools import count

from rich.text import Text

from explorer.api.actions import IDLE
from explorer.api.choosing import ThreadFilter
from explorer.api.plan import BatchPlan, BatchRehearsal, GraphNeeded, Outcome, Skipped
from explorer.display.actions import batch_lines, result_text
from explorer.display.thread_rows import titled
from explorer.errors import Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run
from explorer.tui.running.settings import SettingsPrompt, choose_graph, settings_for


async def resume_all(browser: Browser) -> None:
    browser.require_no_run()
    settings = settings_for(browser, None)
    chosen = browser.threads.chosen
    failed = browser.threads.status == "failed"
    usual_idle, prompt = settings.idle or IDLE, SettingsPrompt(browser)
    while True:
        batch = browser.database.prepare_resume_all(settings, chosen, failed=failed)
        try:
            decision = await browser.ask(_batch_dialog(batch, chosen, failed=failed, idle=settings.idle))
            if isinstance(decision, GraphNeeded):
                if await choose_graph(browser, decision, None):
                    settings = replace(settings, graph=settings_for(browser, None).graph)
                    continue
                return None
            if isinstance(decision, Refusal):
                if not (settled := await prompt.settle(decision, settings)):
                    return None
                settings = settled
                continue
            if decision is None:
                return None
            if decision.key == "enter":
                return await _run_batch(browser, batch, decision.plan)
        finally:
            await asyncio.to_thread(batch.close)
        if decision.key == "f":
            failed = not failed
        else:
            settings = replace(settings, idle=usual_idle - settings.idle)


def _batch_dialog(
    batch: BatchPlan, chosen: ThreadFilter, *, failed: bool, idle: timedelta
) -> ProposalDialog[BatchRehearsal]:
    def propose(plan: BatchRehearsal) -> Proposal:
        choices = [
            ("f", f"{'skip' if failed else 'include'} failed"),
            ("i", f"{'include' if idle else 'skip'} recently active"),
        ]
        go = [("enter", f"resume {len(plan.to_run):,}")] if plan.to_run else []
        return Proposal(titled("Resume all", chosen), Text("\n").join(batch_lines(plan, ON_SCREEN)), go + choices)

    return ProposalDialog(
        "Rehearsing each unfinished thread…",
        lambda report: batch.rehearse(progress=lambda done, total: report(f"{done:,} of {total:,}")),
        propose,
    )


async def _run_batch(browser: Browser, batch: BatchPlan, plan: BatchRehearsal) -> None:
    run, ended = Run[Outcome | Skipped](browser, "Resume all", batch.cancel), count(1)

    def show(result: Outcome | Skipped) -> None:
        browser.inspector.run_log.add_line(result_text(result, ON_SCREEN))
        run.report(f"{next(ended):,} of {len(plan.to_run):,} have ended")

    browser.enter("inspector")
    await run.follow(batch.stream(), show)
