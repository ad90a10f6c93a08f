"""The palette's entry that keeps a step as a test. A try's result leads here too."""

import re
from dataclasses import replace

from explorer.api.actions import Settings
from explorer.api.capturing import Captured, CapturePlan, paths_for
from explorer.api.plan import GraphNeeded
from explorer.api.trying import Try
from explorer.display.capturing import captured_lines
from explorer.display.text import safe_text
from explorer.errors import Refusal, Rejected, Remedy
from explorer.tui.background import clean_up
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.perform import target
from explorer.tui.running.settings import SettingsPrompt, choose_graph, settings_for

_TITLE = "Keep this step as a test"
_QUESTION = "The new pytest file. Its data goes beside it, and no node runs now:"


async def capture_step(browser: Browser) -> None:
    step = target(browser)[0].step
    if step.next == []:
        raise Rejected("Nothing is due at this step, so there is nothing to capture.", Remedy.TRY_EARLIER)
    task = browser.inspector.selected_task if browser.pane == "inspector" else None
    task = task if task in step.tasks and len(step.tasks) > 1 else None
    request = Try(step.thread_id, step.checkpoint_id, ns=step.ns, task=task.id if task else None)
    name = task.name if task else next(iter(step.next or ()), None)
    await capture(browser, request, settings_for(browser, step.thread_id), name or "step")


async def capture(browser: Browser, request: Try, settings: Settings | None, name: str) -> None:
    if not (settings and (to := await _free_path(browser, name))):
        return
    prompt, plan = SettingsPrompt(browser), CapturePlan(browser.database.store, request, settings)

    def write(_: object) -> Captured:
        plan.rehearse(settings)
        return plan.write(to)

    try:
        while settings:
            refusal = await browser.ask(ProposalDialog("Importing the graph…", write, _written))
            if not isinstance(refusal, Refusal):
                return
            if not isinstance(refusal, GraphNeeded):
                settings = await prompt.settle(refusal, settings)
            elif await choose_graph(browser, refusal, request.thread_id):
                settings = replace(settings, graph=settings_for(browser, request.thread_id).graph)
            else:
                return
    finally:
        await clean_up(plan.close)


def _written(captured: Captured) -> Proposal:
    return Proposal("The step is now a test", safe_text("\n".join(captured_lines(captured)), multiline=True), [], True)


async def _free_path(browser: Browser, name: str) -> str | None:
    typed, problem = "tests/test_" + re.sub(r"\W+", "_", name)[:60] + ".py", ""
    while typed := await browser.ask(PromptDialog(_TITLE, _QUESTION, typed=typed, problem=problem)) or "":
        try:
            paths_for(typed)
        except Refusal as refusal:
            problem = refusal.worded(ON_SCREEN)
        else:
            return typed
    return None
