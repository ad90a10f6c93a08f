"""Answers the runner's requests. A `Run` carries out exactly what the last `Rehearse` worked out."""

import functools
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

from .errors import Refused
from .graphs.choosing import choose_graph
from .graphs.context import settle_context
from .graphs.context_reads import guarding_context
from .graphs.loading import Loader
from .graphs.run_config import settle_config
from .graphs.snapshot import Snapshot
from .protocol import (
    Action,
    CaptureTry,
    Check,
    CheckReport,
    ChoicesReport,
    KeepTry,
    ReadSaver,
    RehearsalReport,
    Rehearse,
    RehearseTry,
    Reply,
    Request,
    Run,
    RunReport,
    RunSettings,
    RunTry,
    Target,
    TryReport,
)
from .rehearsing.actions import StagedAction, has_routers, reads_settings, rehearse
from .rehearsing.report import report
from .remedies import Remedy
from .running.answering import intercept_questions, intercept_tool_calls
from .running.halting import Halt
from .running.run import carry_out
from .saving.database import Database, open_database
from .scripts import files, persistence, stopping
from .wire import Wire

if TYPE_CHECKING:
    from .trying.staging import StagedTry


@functools.cache
def patch_libraries() -> None:
    """Call it before other libraries or the user's code are imported, which bind the names that it wraps."""
    intercept_questions()
    for guarded in (files, stopping, persistence):
        guarded.guard()


class Service:
    def __init__(self, wire: Wire) -> None:
        patch_libraries()
        self._wire = wire
        self._loader = Loader()
        self._database: Database | None = None
        self._kept_open: str | None = None
        self._staged: StagedAction | None = None
        self._tried: StagedTry | None = None

    def answer(self, request: Request) -> Reply:
        staged, self._staged = self._staged, None
        match request:
            case Rehearse():
                return self._rehearse(request)
            case Run():
                return self._run(request, staged)
            case RehearseTry():
                return self._rehearse(request)
            case RunTry() | KeepTry():
                return self._try(request)
            case ReadSaver():
                from .reading_saver import read_saver

                return read_saver(request, self._loader, self._wire)
            case Check():
                return self._check(request)
            case CaptureTry() if self._tried:
                from .capturing.gathering import gather

                return gather(self._tried)
        raise NotImplementedError(f"The worker has no answer to {type(request).__name__}")

    def _open(self, target: Target, action: Action | None = None) -> tuple[Database, Snapshot, RunSettings]:
        """Loads the graph that fits the target's checkpoint, and gives it the run's config and context."""
        if self._tried:
            self._tried.patches.close()
        self._tried = None
        if self._database is None or self._kept_open != target.location:
            self.close()
            self._database = open_database(target.backend, target.location)
        # Closing a SQLite file after each thread of a batch would take longer than the fork.
        self._kept_open = target.location if action and action.batch else None
        start = choose_graph(self._loader, self._database, target, action)
        intercept_tool_calls()
        settings = RunSettings(
            *settle_config(start.thread, target.config),
            *settle_context(start.thread, target),
            target.config.missing_secrets,
        )
        return self._database, start, settings

    def _rehearse(self, request: Rehearse | RehearseTry) -> RehearsalReport | ChoicesReport:
        database, start, settings = self._open(request.target, request.action)
        if not reads_settings(start, request.action):
            settings = settings._replace(conflicts=[], context_fields=[], missing_secrets=())
        try:
            with guarding_context(Halt) if start.thread.is_context_unknown else nullcontext():
                if isinstance(request, RehearseTry):
                    from .trying.staging import report_try, stage_try  # only a try needs LangChain's models and tools

                    self._tried = stage_try(start, request, database)
                    return report_try(self._tried, settings)
                staged = rehearse(start, request.action, database)
                described = report(staged, settings)
        except Halt as place:
            cause = f"{place} reads the context, which LangGraph does not store."
            raise Refused(cause, Remedy.GIVE_CONTEXT_OR_NONE, kind="SetupProblem") from None
        except Refused as refusal:
            # A router may have failed only because it lacks what the user has yet to give.
            in_users_code = refusal.__cause__ or refusal.__context__
            if in_users_code and has_routers(start) and settings.is_open:
                return ChoicesReport(settings)
            raise
        self._staged = staged
        return described

    def _try(self, request: RunTry | KeepTry) -> TryReport:
        from .trying.attempts import attempt, kept

        if self._tried is None:
            raise Refused("The try must be rehearsed before it runs.", kind="BadInput")
        if isinstance(request, RunTry):
            return attempt(self._tried, request, self._wire)
        self._staged = kept(self._tried, request.attempt)
        return TryReport([])

    def _check(self, request: Check) -> CheckReport:
        from .checking.fleet import Fleet

        with closing(open_database(request.target.backend, request.target.location)) as database:
            return Fleet(self._loader, database, request, self._wire).check()

    def _run(self, request: Run, staged: StagedAction | None) -> RunReport:
        if staged is None or self._database is None:
            raise Refused("The action must be rehearsed before it runs.", kind="BadInput")
        with nullcontext() if self._kept_open else closing(self._database):
            return carry_out(staged, self._database, request, self._wire)

    def close(self) -> None:
        if self._database:
            self._database.close()
