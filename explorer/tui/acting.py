"""Takes an action from its rehearsal, through the user's decision, to its outcome."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from datetime import timedelta
from functools import partial

from rich.table import Column, Table

from explorer.display.actions import LABEL_WIDTH, outcome_text, rehearsal_lines
from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.runner.actions import Action
from explorer.runner.activity import StillActive
from explorer.runner.candidates import GraphNeeded
from explorer.runner.choices import ChoicesNeeded
from explorer.runner.events import Event, Outcome
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from explorer.tui.place import Destination, Focus
from explorer.tui.run import Run
from explorer.tui.screens.browser import Browser
from explorer.tui.screens.choices import ChoicesDialog
from explorer.tui.screens.dialogs import ErrorDialog, PromptDialog
from explorer.tui.screens.proposal import Decision, Proposal, ProposalDialog


def target(browser: Browser) -> tuple[Focus, str | None]:
    """The selection, and the head of its thread as the user sees it."""
    browser.require_idle()
    focus, listed = browser.selection, browser.threads.list.thread
    if focus.step.is_javascript:
        raise Refusal("LangGraph.js wrote this thread. It can be browsed, but not run.")
    if not focus.place.ns:
        return focus, focus.place.timeline.head.checkpoint_id
    return focus, listed.checkpoint_id if listed and listed.thread_id == focus.place.thread_id else None


def settings_for(browser: Browser, thread_id: str | None) -> Settings:
    settings = browser.launch.settings
    assert settings is not None
    if chosen := browser.last_settings.get(thread_id):
        settings = replace(settings, context=chosen.context, config_choices=chosen.config_choices)
    return replace(settings, graph=browser.chosen_graphs.get(thread_id, settings.graph))


async def perform(browser: Browser, action: Action) -> None:
    if problem := await _attempt(browser, action):
        browser.app.push_screen(ErrorDialog(problem, "Refused: nothing was written"))


async def perform_typed(browser: Browser, ask: Callable[[str], Awaitable[Action | None]]) -> None:
    """`ask` shows a dialog, with the reason why its last action was refused. It comes back until one is carried out."""
    problem: str | None = ""
    while problem is not None and (action := await ask(problem)):
        focus, head_id = target(browser)
        if problem and focus.place.thread_id == action.thread_id:
            action = replace(action, head_id=head_id)  # if the head had moved, the user has now been told
        problem = await _attempt(browser, action)


async def _attempt(browser: Browser, action: Action) -> str | None:
    """None if the action was carried out; else why it was refused, or nothing if the user backed out."""
    while True:
        try:
            return await _rehearse_and_run(browser, action)
        except GraphNeeded as needed:
            if not await choose_graph(browser, needed, action.thread_id):
                return ""
        except Refusal as refusal:
            return str(refusal)


async def choose_graph(browser: Browser, needed: GraphNeeded, thread_id: str | None) -> bool:
    """Asks which graph runs this thread or, without one, all threads. Returns whether the user named one."""
    reasons = [f"✓ {name} fits." for name in needed.fitting]
    reasons += [f"✗ {name}: {why}" for name, why in needed.failures.items()]
    question = "Type module:attr, file.py:attr, or a name from langgraph.json:"
    last_typed = browser.chosen_graphs.pop(thread_id, next(reversed(browser.chosen_graphs.values()), ""))
    title = f"Which graph wrote {'these threads' if thread_id is None else 'this thread'}?"
    dialog = PromptDialog(title, "\n".join([*reasons, "", question]), typed=next(iter(needed.fitting), last_typed))
    if graph := await browser.ask(dialog):
        browser.chosen_graphs[thread_id] = graph
    return bool(graph)


class Choosing:
    """Asks for what a rehearsal left to the user. It remembers what they typed, in case the graph rejects that."""

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._needed: ChoicesNeeded | None = None
        self._typed: dict[Hashable, str] = {}

    async def settle(self, refusal: Refusal, settings: Settings) -> Settings | None:
        """The settings to try again with, or None if the user backs out. Raises any other refusal."""
        if isinstance(refusal, StillActive):
            proposal = Proposal(
                "This thread may be running", safe_text(refusal.reason), [("i", "it has stopped: go on")]
            )
            agreed = await self._browser.ask(ProposalDialog("", lambda _: None, lambda _: proposal))
            return replace(settings, idle=timedelta()) if agreed else None
        if isinstance(refusal, ChoicesNeeded):
            self._needed = refusal
        elif not (self._needed and "--context" in str(refusal)):
            raise refusal
        assert self._needed
        problem = "" if refusal is self._needed else str(refusal)
        return await self._browser.ask(ChoicesDialog(self._needed, settings, self._typed, problem))


async def _rehearse_and_run(browser: Browser, action: Action) -> str | None:
    session = Session(browser.launch.location, action, settings_for(browser, action.thread_id))
    choosing = Choosing(browser)
    try:
        while True:
            waiting = "Importing the graph, and rehearsing on a copy…"
            decision = await browser.ask(
                ProposalDialog(waiting, lambda _: session.rehearse(), partial(_propose, session))
            )
            settings: Settings | None = None
            if isinstance(decision, Refusal):
                settings = await choosing.settle(decision, session.settings)
            elif decision and decision.key == "w":
                settings = replace(session.settings, by_position=not session.settings.by_position)
            elif decision and decision.key == "c":
                browser.last_settings.pop(action.thread_id, None)
                settings = replace(settings_for(browser, action.thread_id), idle=session.settings.idle)
            elif decision:
                browser.last_settings[action.thread_id] = session.settings
                await _run(browser, session, decision)
                return None
            if settings is None:
                return ""
            session.settings = settings
    finally:
        await asyncio.to_thread(session.close)


def _propose(session: Session, rehearsal: Rehearsal) -> Proposal:
    title, *lines = rehearsal_lines(rehearsal)
    table = Table.grid(Column(width=LABEL_WIDTH), Column(overflow="fold"))
    for line in lines:
        table.add_row(line[:LABEL_WIDTH], line[LABEL_WIDTH:])
    choices = [("enter", "run it" if rehearsal.runs else "store it")]
    if rehearsal.stop_before:
        choices.append(("s", "run, but stop before what already ran"))
    if rehearsal.answers:
        choices.append(("w", "only the same question" if session.settings.by_position else "even if reworded"))
    if session.settings.config_choices or session.settings.context:
        choices.append(("c", "choose again"))
    return Proposal(title.plain, table, choices)


async def _run(browser: Browser, session: Session, decision: Decision[Rehearsal]) -> None:
    rehearsal, thread_id = decision.plan, session.action.thread_id
    run = Run[Event](browser, rehearsal_lines(rehearsal)[0].plain, session.cancel)

    def show(event: Event) -> None:
        run.show_event(event)
        if isinstance(event, Outcome):
            if not browser.inspector.run_log.is_on_screen:
                browser.tell(outcome_text(event).plain, is_refusal=not event.ok)
            if event.thread_id != thread_id and event.checkpoint_id:
                browser.go(Destination(event.thread_id))

    browser.go(Destination(thread_id))
    await run.follow(session.run(rehearsal.stop_before if decision.key == "s" else ()), show)
