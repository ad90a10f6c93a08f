"""`try --watch`: asks once, and tries again at each save."""

import time
from dataclasses import replace

import click
from rich.text import Text

from explorer.api.actions import Settings
from explorer.api.database import Database
from explorer.api.plan import GraphNeeded
from explorer.api.trying import FileWatch, Try, TryOutcome, TryPlan, changes_since
from explorer.cli.actions.prompts import Prompter, cancelling, lasting_console
from explorer.cli.remedies import OPTIONS
from explorer.cli.trying.performing import follow, print_outcome, settled
from explorer.display import trying as words
from explorer.display.outline import printed
from explorer.display.text import safe_text
from explorer.display.watching import SINCE, change_nodes, restless_text, saved_text
from explorer.errors import Cancelled, Refusal


class Watching:
    def __init__(self, database: Database, request: Try, settings: Settings, prompter: Prompter, *, with_prompts: bool):
        self._database, self._request, self._settings = database, request, settings
        self._prompter, self._with_prompts = prompter, with_prompts
        self._is_agreed = self._is_ok = self._is_interrupted = False
        self._last: TryOutcome | None = None
        self._log = lasting_console(stderr=True)

    def run(self) -> None:
        """Ctrl-C ends it, with the exit status of the last try."""
        with FileWatch(self._database.store.location) as files:
            try:
                while True:
                    self._try_once(files)
                    if self._is_interrupted:
                        break
                    for path in files.restless:
                        self._log.print(restless_text(path), soft_wrap=True)
                    if not files.saved():
                        self._log.print(Text("\nWatching for a save. Ctrl-C ends it.", "dim"))
                    saved = saved_text(files.wait())
                    self._log.print(Text(f"\n── {time.strftime('%X')} ", "dim") + saved, soft_wrap=True)
            except KeyboardInterrupt:
                if not self._is_agreed:
                    raise
        click.get_current_context().exit(0 if self._is_ok else 1)

    def _try_once(self, files: FileWatch) -> None:
        self._is_ok = False
        files.begin()
        with self._database.prepare_try(self._request, self._settings) as plan:
            try:
                if is_first := not self._is_agreed:
                    self._agree(plan)
                    if files.saved():  # while the question was waiting
                        return
                with files.superseding(plan.cancel):
                    if not is_first:
                        settled(plan.rehearse, plan.settings, self._prompter)
                    self._settings = plan.settings
                    with cancelling(lambda: self._interrupt(plan), "Stopping."):
                        outcome = follow(plan)
            except Refusal as refusal:
                can_be_mended = isinstance(refusal, GraphNeeded) and not refusal.fitting and files.has_code
                if not (self._is_agreed or can_be_mended):
                    raise
                if not isinstance(refusal, Cancelled):
                    self._log.print(safe_text(_without_advice(refusal), "red", multiline=True), soft_wrap=True)
                return
        if outcome.cancelled:
            self._log.print(Text("Cancelled." if self._is_interrupted else "Superseded by a save.", "yellow"))
        else:
            self._show(outcome)

    def _agree(self, plan: TryPlan) -> None:
        rehearsal = settled(plan.rehearse, plan.settings, self._prompter)
        title = f"{words.try_title(rehearsal)}, and again at each save"
        self._prompter.show(words.section_lines(title, words.try_sections(plan.request, rehearsal, OPTIONS)))
        self._prompter.confirm()
        self._is_agreed, self._settings = True, plan.settings
        self._request = replace(self._request, checkpoint=plan.checkpoint_id)  # the head may move on meanwhile

    def _interrupt(self, plan: TryPlan) -> None:
        self._is_interrupted = True
        plan.cancel()

    def _show(self, outcome: TryOutcome) -> None:
        as_json = self._prompter.as_json
        print_outcome(outcome, as_json=as_json, with_prompts=self._with_prompts)
        if self._last and outcome.results:
            out = lasting_console(stderr=as_json)
            out.print(Text(f"\n{SINCE}", "bold underline"))
            for line in printed(change_nodes(changes_since(self._last.results, outcome.results)), out.width - 2, 3):
                out.print(line, soft_wrap=True)
        self._is_ok, self._last = outcome.ok, outcome if outcome.results else self._last


def _without_advice(refusal: Refusal) -> str:
    """A graph that fitted a moment ago needs mending, and not another name."""
    return refusal.cause if isinstance(refusal, GraphNeeded) and not refusal.fitting else refusal.worded(OPTIONS)
