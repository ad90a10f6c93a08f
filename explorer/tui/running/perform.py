"""Takes an action from its rehearsal, through the user's decision, to its outcome."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from rich.table import Column, Table
from rich.text import Text

from explorer.api.actions import Action, SendInput, Settings, require_runnable
from explorer.api.history import Location
from explorer.api.plan import Event, GraphNeeded, Outcome, Plan, Rehearsal
from explorer.display.actions import outcome_text, rehearsal_sections, rehearsal_title
from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.tui.background import clean_up
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ErrorDialog
from explorer.tui.dialogs.forms import Form, FormDialog, Values
from explorer.tui.dialogs.proposal import Decision, Proposal, ProposalDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run
from explorer.tui.running.settings import RunChoices, SettingsPrompt, choose_graph, settings_for
from explorer.tui.selection import Selection


def target(browser: Browser) -> tuple[Selection, str | None]:
    """The selection, and the head of its thread as the user sees it."""
    browser.require_no_run()
    selection, listed = browser.selection, browser.threads.list.thread
    require_runnable(selection.step)
    if not selection.history.ns:
        return selection, selection.history.head.checkpoint_id
    return selection, listed.checkpoint_id if listed and listed.thread_id == selection.history.thread_id else None


async def perform(browser: Browser, action: Action) -> None:
    if problem := await attempt(browser, action):
        browser.app.push_screen(ErrorDialog(problem, "Refused: nothing was written"))


async def perform_typed(browser: Browser, ask: Callable[[str], Awaitable[Action | None]]) -> None:
    """`ask` shows a dialog, with the reason why its last action was refused. It comes back until one is carried out."""
    problem: str | None = ""
    while problem is not None and (action := await ask(problem)):
        browser.require_no_run()
        if problem and (shown := browser.timeline.list.history) and shown.thread_id == action.thread_id:
            action = replace(action, head_id=target(browser)[1])  # if the head had moved, the user has now been told
        problem = await attempt(browser, action)


async def perform_with_forms(
    browser: Browser, title: str, forms: Sequence[Form], action: Callable[[list[Values]], Action]
) -> None:
    typed: dict[Hashable, str] = {}
    await perform_typed(browser, lambda problem: browser.ask(FormDialog(title, forms, action, typed, problem)))


async def attempt(browser: Browser, action: Action) -> str | None:
    """None if the action was carried out; else why it was refused, or nothing if the user backed out."""
    while True:
        try:
            return await _rehearse_and_run(browser, action)
        except GraphNeeded as needed:
            if not await choose_graph(browser, needed, action.thread_id):
                return ""
        except Refusal as refusal:
            return refusal.worded(ON_SCREEN)


async def _rehearse_and_run(browser: Browser, action: Action) -> str | None:
    plan = browser.database.prepare(action, settings_for(browser, action.thread_id))
    prompt, remembered = SettingsPrompt(browser), browser.remembered(RunChoices).settings
    settings: Settings | None = plan.settings
    try:
        while settings:
            decision = await browser.ask(_rehearsal_dialog(browser, plan, settings))
            if decision is None:
                break
            if isinstance(decision, Refusal):
                settings = await prompt.settle(decision, settings)
            elif decision.key == "w":
                settings = replace(settings, by_position=not settings.by_position)
            elif decision.key == "c":
                remembered.pop(action.thread_id, None)
                settings = replace(settings_for(browser, action.thread_id), idle=settings.idle)
            else:
                remembered[action.thread_id] = settings
                await _run(browser, plan, decision)
                return None
        return ""
    finally:
        await clean_up(plan.close)


def _rehearsal_dialog(browser: Browser, plan: Plan, settings: Settings) -> ProposalDialog[Rehearsal]:
    is_served = browser.database.store.runs_graphs
    waiting = "Asking the server…" if is_served else "Importing the graph, and rehearsing on a copy…"
    return ProposalDialog(waiting, lambda _: plan.rehearse(settings), partial(_propose, settings))


def _propose(settings: Settings, rehearsal: Rehearsal) -> Proposal:
    table = Table.grid(Column(width=11, style="dim"), Column(overflow="fold"))
    for label, lines in rehearsal_sections(rehearsal, ON_SCREEN):
        table.add_row(label, Text("\n").join(lines))
    choices = [("enter", "run it" if rehearsal.runs else "store it")]
    if rehearsal.stop_before:
        choices.append(("s", "run, but stop before what already ran"))
    if rehearsal.answers and rehearsal.python:  # a server cannot compare the wording
        choices.append(("w", "only the same question" if settings.by_position else "even if reworded"))
    if settings.config_choices or settings.context:
        choices.append(("c", "choose again"))
    return Proposal(safe_text(rehearsal_title(rehearsal)).plain, table, choices)


async def _run(browser: Browser, plan: Plan, decision: Decision[Rehearsal]) -> None:
    rehearsal, thread_id = decision.plan, plan.action.thread_id
    is_new = isinstance(plan.action, SendInput) and plan.action.create
    run = Run[Event](browser, safe_text(rehearsal_title(rehearsal)).plain, plan.cancel)

    def show(event: Event) -> None:
        run.show_event(event)
        if isinstance(event, Outcome):
            if not browser.inspector.run_log.is_on_screen:
                browser.tell(outcome_text(event, ON_SCREEN).plain, is_refusal=not event.ok)
            if (is_new or event.thread_id != thread_id) and event.checkpoint_id:
                browser.go(Location(event.thread_id))

    if not is_new:
        browser.go(Location(thread_id))
    await run.follow(plan.stream(rehearsal.stop_before if decision.key == "s" else ()), show)
