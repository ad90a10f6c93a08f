"""Tries of today's code on recorded steps, and their JSON."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from explorer.api.actions import Edit, as_json
from explorer.api.documents import Document, difference_document
from explorer.api.plan import ClosingPlan, location_to_try
from explorer.history.choosing import ThreadFilter
from explorer.progress import ProgressCallback, no_progress
from explorer.runner.batch import Skipped
from explorer.runner.events import Outcome
from explorer.runner.rehearsal import Rehearsal
from explorer.runner.sessions import JOBS
from explorer.runner.settings import Settings
from explorer.runner.trying.batch import CALLS, NodeRehearsal, RecordedCall, TriedCall, TryAll
from explorer.runner.trying.request import MODELS, TOOLS, Try
from explorer.runner.trying.results import ModelCall, TaskResult, TryOutcome
from explorer.runner.trying.session import TryEvent, TrySession
from explorer.runner.trying.watching import Change, FileWatch, changes_since
from explorer.storage.store import Store
from explorer.values.model import ABSENT
from explorer.values.plain import to_json
from explorer.worker.protocol import ModelMode, ToolMode

__all__ = [
    "CALLS",
    "MODELS",
    "TOOLS",
    "Change",
    "FileWatch",
    "ModelCall",
    "ModelMode",
    "NodeRehearsal",
    "RecordedCall",
    "TaskResult",
    "ToolMode",
    "TriedCall",
    "Try",
    "TryAllPlan",
    "TryEvent",
    "TryOutcome",
    "TryPlan",
    "changes_since",
]


class TryPlan(ClosingPlan):
    """`rehearsal` says what will run. After `run`, the worker stays until `keep` or `close`."""

    rehearsal: Rehearsal

    def __init__(self, store: Store, request: Try, settings: Settings) -> None:
        self.after_keep: Callable[[], object] = lambda: None
        self._session = TrySession(location_to_try(store, "A try"), request, settings)
        super().__init__(self._session)

    @property
    def request(self) -> Try:
        """It may be replaced before another rehearsal, which does not import the graph again."""
        return self._session.request

    @request.setter
    def request(self, request: Try) -> None:
        self._session.request, self._session.action = request, request.branch()

    @property
    def checkpoint_id(self) -> str:
        """The one that was rehearsed, in full."""
        return self._session.checkpoint_id

    def rehearse(self, settings: Settings | None = None) -> Rehearsal:
        """Runs no node. After `GraphNeeded` or `ChoicesNeeded`, call it again with other settings."""
        self._session.settings = settings or self.settings
        self.rehearsal = self._session.rehearse()
        return self.rehearsal

    def stream(self) -> Iterator[TryEvent]:
        """Runs, and yields what happens, the `TryOutcome` last. Leaving the loop early kills the run."""
        return self._session.attempts()

    def run(self) -> TryOutcome:
        return next(event for event in self.stream() if isinstance(event, TryOutcome))

    def check_keepable(self, attempt: int = 1) -> None:
        """Raises the `Refusal` that `keep` would for this result."""
        self._session.check_keepable(attempt)

    def keep(self, attempt: int = 1, settings: Settings | None = None) -> Outcome:
        """Stores the result as a fork, which becomes the thread's head. Nothing runs again."""
        self._session.settings = settings or self.settings
        outcome = self._session.keep(attempt)
        self.after_keep()
        self.close()
        return outcome


class TryAllPlan(ClosingPlan):
    """A node on its recorded calls. `rehearsal.calls` are those that will be made."""

    rehearsal: NodeRehearsal

    def __init__(
        self, store: Store, node: str, template: Try, chosen: ThreadFilter, settings: Settings, jobs: int | None
    ) -> None:
        self.request = template
        location = location_to_try(store, "A try")
        self._batch = TryAll(location, node, template, chosen, settings, JOBS if jobs is None else jobs)
        super().__init__(self._batch)

    def rehearse(self, settings: Settings | None = None, progress: ProgressCallback = no_progress) -> NodeRehearsal:
        self._batch.settings = settings or self.settings
        self.rehearsal = self._batch.plan(progress)
        return self.rehearsal

    def stream(self) -> Iterator[TriedCall | Skipped]:
        """A result for each call, as it ends."""
        return self._batch.run(self.rehearsal)

    def run(self) -> list[TriedCall | Skipped]:
        with self:
            return list(self.stream())


def setting(values: Mapping[str, Any] | None) -> tuple[Edit, ...]:
    return tuple(Edit("set", path, as_json(value, path)) for path, value in (values or {}).items())


def result_document(result: TaskResult) -> Document:
    plain = "thread_id checkpoint_id task_id name verdict error traceback next ns attempt step reason seconds"
    return {
        **{key: getattr(result, key) for key in plain.split()},
        "differences": list(map(difference_document, result.differences)),
        "output": None if result.output is ABSENT else to_json(result.output),
        "recorded_error": result.recorded_error,
        "questions": to_json(list(result.questions)),
        "model_calls": list(map(_call_document, result.model_calls)),
        "tool_calls": [to_json(call._asdict()) for call in result.tool_calls],
    }


def _call_document(call: ModelCall) -> Document:
    read, written = call.tokens or (None, None)
    return {**to_json(call._asdict()), "system": call.system, "input_tokens": read, "output_tokens": written}
