"""The key that tries a step, and the palette's entry that tries a node on its recorded calls."""

import asyncio
from dataclasses import replace
from functools import partial

from explorer.api.actions import Settings
from explorer.api.history import History, Location, Step
from explorer.api.plan import GraphNeeded, Rehearsal
from explorer.api.trying import FileWatch, NodeRehearsal, Try, TryAllPlan, TryPlan
from explorer.display import trying as words
from explorer.display.actions import outcome_text
from explorer.display.text import safe_text
from explorer.errors import Refusal, Rejected, Remedy
from explorer.tui.background import clean_up
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import ConfirmDialog, PromptDialog
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.features.capture.commands import capture
from explorer.tui.features.trying.choices import LastModes, changed, following, proposal
from explorer.tui.features.trying.dialog import Again, Capture, Keep, TryDialog
from explorer.tui.features.trying.looping import Loop, LoopDialog, refused
from explorer.tui.features.trying.progress import Progress
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.perform import target
from explorer.tui.running.settings import RunChoices, SettingsPrompt, choose_graph, settings_for

_WAITING = "Importing the graph, and rehearsing on a copy…"


async def try_step(browser: Browser) -> None:
    step, modes = target(browser)[0].step, browser.remembered(LastModes)
    if step.next == []:  # the run ended here, so the step that ended it is meant
        step = _before(step) or step
    if step.next == []:
        raise Rejected("Nothing is due at this step, so there is nothing to try.", Remedy.TRY_EARLIER)
    task = browser.inspector.selected_task if browser.pane == "inspector" else None
    only = task.id if task and task in step.tasks and len(step.tasks) > 1 else None
    request = Try(step.thread_id, step.checkpoint_id, ns=step.ns, task=only, model=modes.model, tools=modes.tools)
    files = FileWatch(browser.database.store.location)
    try:
        await _try_in_a_loop(browser, request, step, Loop(files))
    finally:
        await clean_up(files.close)


def _before(step: Step) -> Step | None:
    """The checkpoint whose tasks made this one."""
    return step.history.get(step.parent_checkpoint_id) if step.ran and isinstance(step.history, History) else None


async def _try_in_a_loop(browser: Browser, request: Try, step: Step, loop: Loop) -> None:
    settings: Settings | None = settings_for(browser, step.thread_id)
    title = None
    while settings:
        loop.files.begin()
        wanted, loop.wants_pdb = replace(request, pdb=True, repeat=1) if loop.wants_pdb else request, False
        asks, loop.wants_rehearsal = title is None or loop.wants_rehearsal, False
        plan = browser.database.prepare_try(wanted, settings)  # a new one, so that it runs the code as it is now
        try:
            try:
                choice = await _agree(browser, plan, step, asks=asks)
            except Refusal as refusal:
                if title is None:
                    raise
                wish = await browser.ask(LoopDialog(title, refused(refusal), plan.check_keepable, loop))
                settings = settings if isinstance(wish, Again) else None
                continue
            request, settings = request if wanted.pdb else plan.request, plan.settings
            title = words.try_title(plan.rehearsal) if choice else None
            if choice != "enter" or not await _follow(browser, plan, loop):
                settings = None
        finally:
            await clean_up(plan.close)
        if choice == "a":
            await _try_all(browser, plan.rehearsal.tasks[0].name, replace(request, task=None))


async def _settled(
    browser: Browser, prompt: SettingsPrompt, refusal: Refusal, settings: Settings, thread_id: str | None
) -> Settings | None:
    if not isinstance(refusal, GraphNeeded):
        return await prompt.settle(refusal, settings)
    is_named = await choose_graph(browser, refusal, thread_id)
    return replace(settings, graph=settings_for(browser, thread_id).graph) if is_named else None


async def _agree(browser: Browser, plan: TryPlan, step: Step, *, asks: bool) -> str | None:
    """The key with which the user left the rehearsal. Without `asks`, they have agreed to this try before."""
    prompt, thread_id = SettingsPrompt(browser), plan.request.thread_id
    settings: Settings | None = plan.settings
    while step.checkpoint_id != plan.request.checkpoint and (before := _before(step)):  # after an earlier `b`
        step = before
    while settings:
        dialog = _Rehearsing(_WAITING, partial(_rehearse, plan, settings), partial(_propose, plan, step))
        dialog.is_agreed = not asks
        decision = await browser.ask(dialog)
        if decision is None:
            break
        if isinstance(decision, GraphNeeded) and not (asks or decision.fitting):
            raise decision  # it fitted a moment ago, so it needs mending and not another name
        if isinstance(decision, Refusal):
            settings = await _settled(browser, prompt, decision, settings, thread_id)
        elif decision.key in ("enter", "a"):
            browser.remembered(RunChoices).settings[thread_id] = settings
            _remember_modes(browser, plan.request)
            return decision.key
        elif decision.key == "b" and (before := _before(step)):
            step, plan.request = before, replace(plan.request, checkpoint=before.checkpoint_id, task=None)
        elif decision.key == "o":
            plan.request = replace(plan.request, task=following([None, *(t.id for t in step.tasks)], plan.request.task))
        else:
            plan.request = changed(plan.request, decision.key)
    return None


class _Rehearsing(ProposalDialog[Rehearsal]):
    is_agreed = False

    def _show(self, plan: Rehearsal | Refusal) -> None:
        super()._show(plan)
        if self.is_agreed and self.decisions:
            self.finish(self.decisions["enter"])


def _rehearse(plan: TryPlan, settings: Settings, _: object) -> Rehearsal:
    return plan.rehearse(settings)


def _propose(plan: TryPlan, step: Step, rehearsal: Rehearsal) -> Proposal:
    more = [("b", "step before")] if step.ran else []
    more += [("o", "one task")] if len(step.tasks) > 1 else []
    more += [("a", "all its calls")] if len({task.name for task in rehearsal.tasks}) == 1 else []
    return proposal(words.try_title(rehearsal), words.try_sections(plan.request, rehearsal, ON_SCREEN), more)


def _remember_modes(browser: Browser, request: Try) -> None:
    modes = browser.remembered(LastModes)
    modes.model, modes.tools = request.model, request.tools


async def _follow(browser: Browser, plan: TryPlan, loop: Loop) -> bool:
    """Runs the try and shows its result. Returns whether the user wants it again."""
    progress, title = loop.start(browser.app, plan), words.try_title(plan.rehearsal)
    while isinstance(wish := await browser.ask(LoopDialog(title, progress, plan.check_keepable, loop)), Keep | Capture):
        if isinstance(wish, Capture):
            await capture(browser, plan.request, plan.settings, wish.name)
        elif await _keep(browser, plan, wish.attempt):
            return False
    return isinstance(wish, Again)


async def _keep(browser: Browser, plan: TryPlan, attempt: int) -> bool:
    if not await browser.ask(ConfirmDialog("Keep this result as a fork", safe_text(words.KEEPING), "store it")):
        return False
    settings: Settings | None = plan.settings
    while settings:
        try:
            outcome = await asyncio.to_thread(plan.keep, attempt, settings)
        except Refusal as refusal:
            settings = await SettingsPrompt(browser).settle(refusal, settings)
        else:
            browser.tell(outcome_text(outcome, ON_SCREEN).plain, is_refusal=not outcome.ok)
            await browser.timeline.catch_up()
            browser.go(Location(outcome.thread_id, "", outcome.checkpoint_id))
            return True
    return False


async def try_node(browser: Browser) -> None:
    browser.require_no_run()
    step, modes = browser.timeline.list.step, browser.remembered(LastModes)
    likeliest = next(iter((step.next or step.ran) if step else ()), "")
    dialog = PromptDialog("Try a node", "Run today's code on the recorded calls of this node:", typed=likeliest)
    if node := await browser.ask(dialog):
        await _try_all(browser, node, Try("", model=modes.model, tools=modes.tools))


async def _try_all(browser: Browser, node: str, template: Try) -> None:
    """In the threads that the list shows."""
    prompt, thread_id = SettingsPrompt(browser), template.thread_id or None
    settings: Settings | None = settings_for(browser, thread_id)
    while settings:
        plan = browser.database.prepare_try_all(node, template, settings, browser.threads.chosen)
        try:
            decision = await browser.ask(_rehearsing_all(plan))
            if decision is None:
                return
            if isinstance(decision, Refusal):
                settings = await _settled(browser, prompt, decision, settings, thread_id)
            elif decision.key != "enter":
                template = changed(template, decision.key)
            else:
                _remember_modes(browser, template)
                progress = Progress(plan.stream(), plan.cancel, total=len(decision.plan.calls))
                wish = await browser.ask(TryDialog(words.try_all_title(decision.plan), progress))
                if isinstance(wish, Location):
                    browser.go(wish)
                if not isinstance(wish, Again):
                    return
        finally:
            await clean_up(plan.close)


def _rehearsing_all(plan: TryAllPlan) -> ProposalDialog[NodeRehearsal]:
    return ProposalDialog(
        "Finding the node's calls, and rehearsing each…",
        lambda report: plan.rehearse(progress=lambda done, total: report(f"{done:,} of {total:,}")),
        lambda found: proposal(words.try_all_title(found), words.try_all_sections(plan.request, found, ON_SCREEN)),
    )
