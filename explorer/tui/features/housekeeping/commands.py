"""The keys that measure, export and prune."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from rich.text import Text

from explorer.api.history import Location
from explorer.api.housekeeping import ProgressCallback
from explorer.display import sizes
from explorer.display.thread_rows import titled
from explorer.errors import Cancelled, Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.dialogs.proposal import Decision, Proposal, ProposalDialog, Report
from explorer.tui.features.housekeeping.size_dialog import SizeDialog, percent
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run

T = TypeVar("T")


async def size(browser: Browser) -> None:
    if chosen := await browser.ask(SizeDialog(browser.database)):
        browser.go(Location(chosen.value))


async def export(browser: Browser) -> None:
    browser.require_no_run()
    thread_id = browser.selection.history.thread_id
    plan = await _agreed_plan(
        browser,
        "Export",
        ("The new SQLite file:", re.sub(r"[^\w.-]+", "-", thread_id)[:80] + ".db"),
        lambda typed, _: browser.database.thread(thread_id).export(os.path.expanduser(typed)),  # noqa: PTH111
        sizes.export_lines,
    )
    if plan:
        await _carry_out(browser, "Export", lambda progress: sizes.exported_text(plan.run(progress)))


async def prune(browser: Browser) -> None:
    browser.require_no_run()
    chosen = browser.threads.chosen
    plan = await _agreed_plan(
        browser,
        titled("Prune", chosen),
        ("Reduce threads to their final checkpoint if they have been done for:", "30d"),
        lambda typed, progress: browser.database.prune(typed, ids=chosen.ids, progress=progress),
        sizes.prune_lines,
    )
    if plan and plan.threads:
        await _carry_out(browser, "Prune", lambda progress: sizes.pruned_text(plan.run(progress)))


async def _agreed_plan(
    browser: Browser,
    title: str,
    prompt: tuple[str, str],
    make_plan: Callable[[str, ProgressCallback], T],
    describe: Callable[[T], list[Text]],
) -> T | None:
    (question, typed), problem = prompt, ""

    def prepare(report: Report) -> T:
        return make_plan(typed, lambda done, total: report(percent(done, total)))

    def propose(plan: T) -> Proposal:
        # Not Enter, which the prompt has just taken: a second press must not delete anything.
        return Proposal(title, Text("\n").join(describe(plan)), [("y", title.split()[0].lower())])

    while typed := await browser.ask(PromptDialog(title, question, typed=typed, problem=problem)) or "":
        decision: Decision[T] | Refusal | None = await browser.ask(ProposalDialog("Planning…", prepare, propose))
        if not isinstance(decision, Refusal):
            return decision.plan if decision else None
        problem = decision.worded(ON_SCREEN)
    return None


async def _carry_out(browser: Browser, title: str, work: Callable[[ProgressCallback], Text]) -> None:
    cancelled = threading.Event()
    run = Run[Text](browser, title, cancelled.set)

    def progress(done: int, total: int) -> None:
        if cancelled.is_set():
            raise Cancelled(f"{title} was stopped.")
        browser.call_later(run.report, percent(done, total))

    def outcome() -> Iterator[Text]:
        yield work(progress)

    browser.enter("inspector")
    try:
        await run.follow(outcome(), browser.inspector.run_log.add_line)
    finally:
        cancelled.set()
