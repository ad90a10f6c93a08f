"""The keys that measure, export, prune and delete."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import TypeVar

from rich.text import Text

from explorer.api.choosing import ThreadFilter
from explorer.api.deleting import DeletePlan
from explorer.api.history import Location
from explorer.api.housekeeping import ProgressCallback, PrunePlan
from explorer.display import sizes
from explorer.display.deleting import delete_lines, deleted_lines
from explorer.display.moving import move_lines, moved_lines
from explorer.display.thread_rows import titled
from explorer.errors import BadInput, Cancelled, Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.dialogs.proposal import Decision, Proposal, ProposalDialog, Report
from explorer.tui.features.housekeeping.size_dialog import SizeDialog, percent
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run
from explorer.tui.running.settings import settings_for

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


async def export_listed(browser: Browser) -> None:
    browser.require_no_run()
    chosen = browser.threads.chosen
    plan = await _agreed_plan(
        browser,
        titled("Export", chosen),
        ("A new SQLite file, or a postgresql:// URL:", "threads.db"),
        lambda typed, _: browser.database.export(os.path.expanduser(typed), chosen),  # noqa: PTH111
        lambda plan: move_lines(plan, "The command `export --keep-secrets` copies them."),
    )
    if plan:
        await _carry_out(browser, "Export", lambda progress: Text("\n").join(moved_lines(plan, plan.run(progress))))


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


async def trim(browser: Browser) -> None:
    browser.require_no_run()
    chosen = browser.threads.chosen

    def make_plan(typed: str, progress: ProgressCallback) -> PrunePlan:
        if not typed.strip().isdecimal():
            raise BadInput("Give a whole number, such as 20.")
        return browser.database.prune(keep=int(typed), ids=chosen.ids, progress=progress)

    prompt = ("How many of its last checkpoints each thread keeps:", "20")
    plan = await _agreed_plan(browser, titled("Trim", chosen), prompt, make_plan, sizes.prune_lines)
    if plan and plan.threads:
        await _carry_out(browser, "Trim", lambda progress: sizes.pruned_text(plan.run(progress)))


async def delete_thread(browser: Browser) -> None:
    await _delete(browser, "Delete", ThreadFilter(ids=[browser.selection.history.thread_id]))


async def delete_filtered(browser: Browser) -> None:
    if not (chosen := browser.threads.chosen):
        raise BadInput("Filter the list first: / takes text, or metadata such as user_id=42.")
    await _delete(browser, titled("Delete", chosen), chosen)


async def _delete(browser: Browser, title: str, chosen: ThreadFilter) -> None:
    browser.require_no_run()
    idle = settings_for(browser, None).idle

    def prepare(report: Report) -> DeletePlan:
        return browser.database.delete(chosen, idle=idle, progress=lambda done, total: report(percent(done, total)))

    def propose(plan: DeletePlan) -> Proposal:
        lines = delete_lines(plan, "wait, or reopen with --idle 0")
        return Proposal(title, Text("\n").join(lines), [("y", "delete")] if plan.threads else [])

    decision: Decision[DeletePlan] | Refusal | None = await browser.ask(ProposalDialog("Planning…", prepare, propose))
    if isinstance(decision, Refusal):
        raise decision
    if not decision:
        return
    plan, shown, outcome = decision.plan, browser.timeline.requested, Text()

    def erase(progress: ProgressCallback) -> Text:
        return outcome.append(Text("\n").join(deleted_lines(plan, plan.run(progress))))

    if shown and any(thread.rows.thread_id == shown.thread_id for thread in plan.threads):
        browser.timeline.open(None)  # or reading it again would fail
    await _carry_out(browser, "Delete", erase)
    browser.tell(outcome.plain)  # the log gives way to the next thread, or to an empty list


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
