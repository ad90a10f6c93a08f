"""The keys that list findings, and that mend them."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from itertools import count

from rich.text import Text

from explorer.api.actions import IDLE
from explorer.api.findings import Finding, Progress
from explorer.api.history import History, Location
from explorer.api.mending import repair_of
from explorer.api.plan import BatchPlan, BatchRehearsal, GraphNeeded, Outcome, Skipped
from explorer.api.values import parse_path
from explorer.display.actions import result_text
from explorer.display.findings import mend_all_lines
from explorer.display.thread_rows import titled
from explorer.errors import Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.features.doctor.dialog import MEND, FindingsDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.perform import perform, target
from explorer.tui.running.run import Run
from explorer.tui.running.settings import SettingsPrompt, choose_graph, settings_for


async def list_findings(browser: Browser) -> None:
    thread_id = browser.selection.history.thread_id

    def find(progress: Progress) -> list[Finding]:
        return browser.database.history_or_outermost(thread_id).examine(on_step=lambda: progress(0, 0))

    dialog = FindingsDialog(f"Findings in {thread_id}", find, many=False, can_write=browser.options.can_write)
    if chosen := await browser.ask(dialog):
        await mend(browser) if chosen.key == MEND else _go(browser, chosen.value)


async def list_all_findings(browser: Browser) -> None:
    wanted = browser.threads.chosen

    def find(progress: Progress) -> list[Finding]:
        return browser.database.findings(wanted, progress=progress)

    dialog = FindingsDialog(titled("Findings", wanted), find, many=True, can_write=browser.options.can_write)
    if chosen := await browser.ask(dialog):
        await _mend_all(browser, dialog.findings) if chosen.key == MEND else _go(browser, chosen.value)


def _go(browser: Browser, finding: Finding) -> None:
    # A task's write is not in the state yet, so its task shows it.
    path = parse_path(finding.path) if finding.path and not finding.task_id else None
    browser.go(Location(finding.thread_id, finding.ns, finding.checkpoint_id, path, finding.task_id))


async def mend(browser: Browser) -> None:
    selection, head_id = target(browser)
    root = await asyncio.to_thread(History, browser.database.store, selection.history.thread_id)
    repair = await asyncio.to_thread(lambda: repair_of(root, root.findings))
    await perform(browser, replace(repair, head_id=head_id))


async def _mend_all(browser: Browser, findings: list[Finding]) -> None:
    browser.require_no_run()
    settings, prompt = settings_for(browser, None), SettingsPrompt(browser)
    usual_idle = settings.idle or IDLE
    while True:
        batch = browser.database.prepare_mend_all(settings, findings)
        try:
            decision = await browser.ask(_batch_dialog(batch, findings, settings.idle))
            if isinstance(decision, GraphNeeded):
                if not await choose_graph(browser, decision, None):
                    return
                settings = replace(settings, graph=settings_for(browser, None).graph)
            elif isinstance(decision, Refusal):
                if not (settled := await prompt.settle(decision, settings)):
                    return
                settings = settled
            elif decision and decision.key == "i":
                settings = replace(settings, idle=usual_idle - settings.idle)
            else:
                if decision:
                    await _store(browser, batch, len(decision.plan.to_run))
                return
        finally:
            await asyncio.to_thread(batch.close)


def _batch_dialog(batch: BatchPlan, findings: list[Finding], idle: timedelta) -> ProposalDialog[BatchRehearsal]:
    def propose(plan: BatchRehearsal) -> Proposal:
        go = [("enter", f"mend {len(plan.to_run):,}")] if plan.to_run else []
        choices = [*go, ("i", f"{'include' if idle else 'skip'} recently active")]
        return Proposal("Mend all", Text("\n").join(mend_all_lines(plan, findings, ON_SCREEN)), choices)

    return ProposalDialog(
        "Rehearsing each repair…",
        lambda report: batch.rehearse(progress=lambda done, total: report(f"{done:,} of {total:,}")),
        propose,
    )


async def _store(browser: Browser, batch: BatchPlan, total: int) -> None:
    run, ended = Run[Outcome | Skipped](browser, "Mend all", batch.cancel), count(1)

    def show(result: Outcome | Skipped) -> None:
        browser.inspector.run_log.add_line(result_text(result, ON_SCREEN))
        run.report(f"{next(ended):,} of {total:,} have ended")

    browser.enter("inspector")
    await run.follow(batch.stream(), show)
