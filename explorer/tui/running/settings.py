"""The settings that a run needs, and the dialogs that ask for missing ones."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import timedelta

from explorer.api.actions import Settings
from explorer.api.plan import ChoicesNeeded, ContextRejected, GraphNeeded, StillActive
from explorer.display.text import safe_text
from explorer.errors import Refusal
from explorer.tui.browser import Browser
from explorer.tui.dialogs.basic import PromptDialog
from explorer.tui.dialogs.proposal import Proposal, ProposalDialog
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.running.choices_dialog import ChoicesDialog


@dataclass
class RunChoices:
    """What the user has chosen so far, by thread id. None stands for all threads."""

    graphs: dict[str | None, str] = field(default_factory=dict)
    settings: dict[str | None, Settings] = field(default_factory=dict)
    """What each thread was last run with, so that stepping through it asks for its context only once."""


def settings_for(browser: Browser, thread_id: str | None) -> Settings:
    settings = browser.options.settings
    assert settings is not None
    if chosen := browser.remembered(RunChoices).settings.get(thread_id):
        settings = replace(settings, context=chosen.context, config_choices=chosen.config_choices)
    return replace(settings, graph=browser.remembered(RunChoices).graphs.get(thread_id, settings.graph))


async def choose_graph(browser: Browser, needed: GraphNeeded, thread_id: str | None) -> bool:
    """Asks which graph runs this thread or, without one, all threads. Returns whether the user named one."""
    reasons = [f"✓ {name} fits." for name in needed.fitting]
    reasons += [f"✗ {name}: {why}" for name, why in needed.failures.items()]
    question = "Type module:attr, file.py:attr, or a name from langgraph.json:"
    graphs = browser.remembered(RunChoices).graphs
    last_typed = graphs.pop(thread_id, next(reversed(graphs.values()), ""))
    title = f"Which graph wrote {'these threads' if thread_id is None else 'this thread'}?"
    dialog = PromptDialog(title, "\n".join([*reasons, "", question]), typed=next(iter(needed.fitting), last_typed))
    if graph := await browser.ask(dialog):
        graphs[thread_id] = graph
    return bool(graph)


class SettingsPrompt:
    """Asks for what a rehearsal left to the user. It remembers what they typed, in case the graph rejects that."""

    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._needed: ChoicesNeeded | None = None
        self._typed: dict[Hashable, str] = {}

    async def settle(self, refusal: Refusal, settings: Settings) -> Settings | None:
        """The settings to try again with, or None if the user backs out. Raises any other refusal."""
        if isinstance(refusal, StillActive):
            proposal = Proposal(
                "This thread may be running", safe_text(refusal.cause), [("i", "it has stopped: go on")]
            )
            agreed = await self._browser.ask(ProposalDialog("", lambda _: None, lambda _: proposal))
            return replace(settings, idle=timedelta()) if agreed else None
        if isinstance(refusal, ChoicesNeeded) and refusal.secrets:
            key = refusal.secrets[0]
            why = f"The last run was given its own {key}, which is not stored.\nType it again, or null to run without:"
            text = await self._browser.ask(PromptDialog("A secret is needed", why, hidden=True))
            return (
                replace(settings, config={**settings.config, key: None if text == "null" else text}) if text else None
            )
        if isinstance(refusal, ChoicesNeeded):
            self._needed = refusal
        elif not (self._needed and isinstance(refusal, ContextRejected)):
            raise refusal
        assert self._needed
        problem = "" if refusal is self._needed else refusal.worded(ON_SCREEN)
        return await self._browser.ask(ChoicesDialog(self._needed, settings, self._typed, problem))
