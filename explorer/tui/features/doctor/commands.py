"""The keys that list findings, and that mend them."""

import asyncio
from dataclasses import replace

from explorer.api.findings import Finding, ProgressCallback
from explorer.api.history import History, Location
from explorer.api.mending import repair_of
from explorer.api.values import parse_path
from explorer.display.findings import mend_all_lines
from explorer.display.thread_rows import titled
from explorer.tui.browser import Browser
from explorer.tui.features.doctor.dialog import MEND, FindingsDialog
from explorer.tui.running.batches import perform_batch
from explorer.tui.running.perform import perform, target
from explorer.tui.running.settings import settings_for


async def list_findings(browser: Browser) -> None:
    thread_id = browser.selection.history.thread_id

    def find(progress: ProgressCallback) -> list[Finding]:
        return browser.database.history_or_outermost(thread_id).examine(on_step=lambda: progress(0, 0))

    dialog = FindingsDialog(f"Findings in {thread_id}", find, many=False, can_write=browser.options.can_write)
    if chosen := await browser.ask(dialog):
        await mend(browser) if chosen.key == MEND else _go(browser, chosen.value)


async def list_all_findings(browser: Browser) -> None:
    wanted = browser.threads.chosen

    def find(progress: ProgressCallback) -> list[Finding]:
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
    await perform_batch(
        browser,
        "Mend all",
        settings_for(browser, None),
        lambda settings: browser.database.prepare_mend_all(settings, findings),
        lambda plan, wording: mend_all_lines(plan, findings, wording),
        switches=[],
    )
