"""Takes an action from its rehearsal, through the user's decision, to its outcome."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

from rich.table import Column, Table
from rich.text import Text

from explorer.display.actions import outcome_text, rehearsal_sections, rehearsal_title
from explorer.display.text import safe_text
from explorer.errors import Refusal, Unsupported
from explorer.runner.actions import Action, Reply
from explorer.runner.candidates import GraphNeeded
from explorer.runner.events import Event, Outcome
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ErrorDialog
from explorer.tui.dialogs.proposal import Decision, Proposal, ProposalDialog
from explorer.tui.dialogs.replies import RepliesDialog, Request
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.run import Run
from explorer.tui.running.settings import RunChoices, SettingsPrompt, choose_graph, settings_for
from explorer.tui.selection import Destination, Selection


def target(browser: Browser) -> tuple[Selection, str | None]:
    """The selection, and the head of its thread as the user sees it."""
    browser.require_no_run()
    selection, listed = browser.selection, browser.threads.list.thread
    if selection.step.is_javascript:
        raise Unsupported("LangGraph.js wrote this thread. It can be browsed, but not run.")
    if not selection.place.ns:
        return selection, selection.place.timeline.head.checkpoint_id
    return selection, listed.checkpoint_id if listed and listed.thread_id == selection.place.thread_id else None


async def perform(browser: Browser, action: Action) -> None:
    if problem := await _attempt(browser, action):
        browser.app.push_screen(ErrorDialog(problem, "Refused: nothing was written"))


async def perform_typed(browser: Browser, ask: Callable[[str], Awaitable[Action | None]]) -> None:
    """`ask` shows a dialog, with the reason why its last action was refused. It comes back until one is carried out."""
    problem: str | None = ""
    while problem is not None and (action := await ask(problem)):
        selection, head_id = target(browser)
        if problem and selection.place.thread_id == action.thread_id:
            action = replace(action, head_id=head_id)  # if the head had moved, the user has now been told
        problem = await _attempt(browser, action)


async def perform_with_replies(
    browser: Browser, title: str, requests: Sequence[Request], action: Callable[[tuple[Reply, ...]], Action]
) -> None:
    typed: dict[Hashable, str] = {}

    async def ask(problem: str) -> Action | None:
        replies = await browser.ask(RepliesDialog(title, requests, typed, problem))
        return action(replies) if replies else None

    await perform_typed(browser, ask)


async def _attempt(browser: Browser, action: Action) -> str | None:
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
    session = Session(browser.options.location, action, settings_for(browser, action.thread_id))
    prompt = SettingsPrompt(browser)
    try:
        while True:
            waiting = "Importing the graph, and rehearsing on a copy…"
            decision = await browser.ask(
                ProposalDialog(waiting, lambda _: session.rehearse(), partial(_propose, session))
            )
            settings: Settings | None = None
            if isinstance(decision, Refusal):
                settings = await prompt.settle(decision, session.settings)
            elif decision and decision.key == "w":
                settings = replace(session.settings, by_position=not session.settings.by_position)
            elif decision and decision.key == "c":
                browser.remembered(RunChoices).settings.pop(action.thread_id, None)
                settings = replace(settings_for(browser, action.thread_id), idle=session.settings.idle)
            elif decision:
                browser.remembered(RunChoices).settings[action.thread_id] = session.settings
                await _run(browser, session, decision)
                return None
            if settings is None:
                return ""
            session.settings = settings
    finally:
        await asyncio.to_thread(session.close)


def _propose(session: Session, rehearsal: Rehearsal) -> Proposal:
    table = Table.grid(Column(width=11, style="dim"), Column(overflow="fold"))
    for label, lines in rehearsal_sections(rehearsal, ON_SCREEN):
        table.add_row(label, Text("\n").join(lines))
    choices = [("enter", "run it" if rehearsal.runs else "store it")]
    if rehearsal.stop_before:
        choices.append(("s", "run, but stop before what already ran"))
    if rehearsal.answers:
        choices.append(("w", "only the same question" if session.settings.by_position else "even if reworded"))
    if session.settings.config_choices or session.settings.context:
        choices.append(("c", "choose again"))
    return Proposal(safe_text(rehearsal_title(rehearsal)).plain, table, choices)


async def _run(browser: Browser, session: Session, decision: Decision[Rehearsal]) -> None:
    rehearsal, thread_id = decision.plan, session.action.thread_id
    run = Run[Event](browser, safe_text(rehearsal_title(rehearsal)).plain, session.cancel)

    def show(event: Event) -> None:
        run.show_event(event)
        if isinstance(event, Outcome):
            if not browser.inspector.run_log.is_on_screen:
                browser.tell(outcome_text(event, ON_SCREEN).plain, is_refusal=not event.ok)
            if event.thread_id != thread_id and event.checkpoint_id:
                browser.go(Destination(event.thread_id))

    browser.go(Destination(thread_id))
    await run.follow(session.run(rehearsal.stop_before if decision.key == "s" else ()), show)
