"""One action, from its rehearsal to its outcome. The calls block; `cancel` and `close` may come from any thread."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, Self

from explorer import errors
from explorer.analysis.subagents import read_subagent
from explorer.errors import Advice, BadInput, Cancelled, NotFound, Refusal, Remedy, SetupProblem, Unsupported
from explorer.history.subgraphs import Subgraphs
from explorer.history.timeline import Timeline, missing_thread
from explorer.runner.actions import Action, Resume, SendInput, for_worker, shown_values, starting_point
from explorer.runner.activity import check_activity
from explorer.runner.answer_shapes import check_answer
from explorer.runner.blockers import blocker, warning
from explorer.runner.candidates import Candidates, GraphNeeded, candidates_for
from explorer.runner.choices import ChoicesNeeded, ContextRejected
from explorer.runner.drift import GraphChanged
from explorer.runner.encrypted import ciphertext_for
from explorer.runner.events import Event, Outcome, Question, RunEvent
from explorer.runner.locking import claim
from explorer.runner.process import Worker, Workers
from explorer.runner.project import Project, read_project
from explorer.runner.rehearsal import Rehearsal, ran_after, read_choices, read_rehearsal, value_of
from explorer.runner.secrets import secrets_in, shell_variables, without
from explorer.runner.settings import Settings
from explorer.runner.stored_config import absent_keys, is_context_recorded, stored_config
from explorer.storage import open_store
from explorer.storage.store import Capability, Store, require
from explorer.values.plain import to_json
from explorer.values.secrets import looks_secret
from explorer.worker import protocol
from explorer.worker.conventions import REPLACED_SECRETS, WITHHELD, node_names

CANCELLED = "Cancelled. Nothing was written."


def refusal_of(report: protocol.RefusalReport) -> Refusal:
    if report.drifts:
        return GraphChanged(report.drifts)
    kind = ContextRejected if report.type == "ContextRejected" else getattr(errors, report.type)
    return kind(*report.advice)


class Session:
    _needs = Capability.RUN

    def __init__(self, location: str, action: Action, settings: Settings, workers: Workers | None = None) -> None:
        """Without `workers`, the graph is imported anew, so that it runs as its code is now."""
        self.location, self.action, self.settings = location, action, settings
        self._workers, self._owns_workers = workers or Workers(), workers is None
        self._worker: Worker | None = None
        self._busy = self._running = self._rehearsed = self._cancelled = False
        self._secrets: list[str] = []
        self._unstored: dict[str, Any] = {}
        """The secret keys of the run's config, each with the value that the thread holds already, if any."""
        self._marks: dict[str, str] = {}
        self._namespaces: list[str] = []

    def rehearse(self) -> Rehearsal:
        """Writes nothing. Raises `Refusal`: `GraphNeeded`, `ChoicesNeeded` and `StillActive` leave it to the user.

        After such a refusal, change `settings` and call it again.
        """
        action, project = for_worker(self.action), read_project(self.settings.graph, self.location)
        thread_id, (ns, checkpoint) = self.action.thread_id, starting_point(self.action)
        self._rehearsed = False
        with closing(open_store(self.location)) as store:
            require(store, self._needs)
            if self._starts_thread(store):
                return self._rehearse_new_thread(store, project, action)
            root = Timeline(store, thread_id)
            head = root.head
            if head.is_javascript:
                raise Unsupported(
                    "LangGraph.js wrote this thread. It can be browsed, but only Python graphs can be run."
                )
            timeline = Timeline(store, thread_id, ns) if ns else root
            start = timeline.head if checkpoint is None else timeline.find(checkpoint)
            activity = check_activity(root, self.settings.idle)
            action = action._replace(
                shown_values=shown_values(action.edits, timeline, start),
                by_position=self.settings.by_position,
                latest_id=activity.latest_id,
            )
            stored = stored_config(root, timeline, start)
            replaced, withheld = (absent_keys(root, timeline, start, mark) for mark in (REPLACED_SECRETS, WITHHELD))
            given = (stored, self.settings.config, self.settings.context, project.variables, shell_variables())
            self._secrets = [*secrets_in(str(store.location), given), *root.secrets.known()]
            self._namespaces = list(store.namespaces(thread_id)) if action.new_thread else []
            target = self._target(
                store, project, stored, replaced, ns, start.checkpoint_id, self.action.head_id or head.checkpoint_id
            )._replace(is_context_recorded=is_context_recorded(timeline, start))
            report = self._ask_fitting_graph(project, target, lambda each: protocol.Rehearse(each, action))
            assert isinstance(report, protocol.RehearsalReport)
            is_plain_resume = isinstance(self.action, Resume) and not (action.answers or action.results)
            if is_plain_resume and (found := blocker(root)):
                report.notes.insert(0, warning(found))
            later = ran_after(root, report.root_id)
            subagent = read_subagent(timeline, Subgraphs(store.namespaces(thread_id))).label if ns else ""
            if ns:
                later += [
                    "/".join((*node_names(timeline.ns), name)) for name in ran_after(timeline, start.checkpoint_id)
                ]
        report.notes.extend(map(Advice, filter(None, [*project.notes, activity.note])))
        return self._read_report(
            report,
            later,
            stored,
            replaced,
            withheld,
            subagent=subagent,
            checkpoint=timeline.short_id(start.checkpoint_id),
            head=root.short_id(head.checkpoint_id),
            head_seconds=activity.seconds,
        )

    def _starts_thread(self, store: Store) -> bool:
        if not isinstance(self.action, SendInput):
            return False
        thread_id = self.action.thread_id
        if bool(store.thread_keys([thread_id])) != self.action.create:
            return self.action.create
        if self.action.create:
            raise BadInput(f"There is a thread {thread_id} already. Choose another id.")
        raise NotFound(missing_thread(store, thread_id).cause, Remedy.CREATE_THREAD)

    def _rehearse_new_thread(self, store: Store, project: Project, action: protocol.Action) -> Rehearsal:
        given = (self.settings.config, self.settings.context, project.variables, shell_variables())
        self._secrets = list(secrets_in(str(store.location), given))
        target = self._target(store, project, {}, [], "", "", "")
        report = self._ask_fitting_graph(project, target, lambda each: protocol.Rehearse(each, action))
        assert isinstance(report, protocol.RehearsalReport)
        report.notes.extend(map(Advice, project.notes))
        return self._read_report(report, [], {}, [], [], subagent="", checkpoint="", head="", head_seconds=None)

    def _read_report(
        self,
        report: protocol.RehearsalReport,
        later: list[str],
        stored: dict[str, Any],
        replaced: list[str],
        withheld: list[str],
        **known: Any,
    ) -> Rehearsal:
        for name, asked, answer, schema in report.answers:
            check_answer(name, to_json(value_of(asked)), schema, to_json(value_of(answer)))
        used = {key: value for key, value, _ in report.settings.config}
        self._secrets += secrets_in("", [used])
        self._settle_secrets(used, stored, replaced, withheld)
        if lacking := [key for key in withheld if key not in used and key not in self.settings.config]:
            text = f"This thread is an export that left out {', '.join(lacking)}, so the run lacks that."
            report.notes.extend([Advice(text, Remedy.GIVE_WITHHELD, lacking[0])] if report.runs else [])
        rehearsal = read_rehearsal(
            report,
            later,
            self._secrets,
            action=self.action,
            max_steps=self.settings.max_steps,
            **known,
        )
        if rehearsal.conflicts or rehearsal.context_fields or rehearsal.missing_secrets:
            raise ChoicesNeeded(rehearsal.conflicts, rehearsal.context_fields, rehearsal, rehearsal.missing_secrets)
        self._rehearsed = True
        return rehearsal

    def _settle_secrets(
        self, used: dict[str, Any], stored: dict[str, Any], replaced: list[str], withheld: list[str]
    ) -> None:
        """A secret that replaces the stored one is not stored, and neither is the old one: only the key's name is."""
        secret_keys = {key for key, value in used.items() if looks_secret(key, value)}
        differing = {key for key, value in self.settings.config.items() if stored.get(key, value) != value}
        gone = {*replaced, *(key for key in differing if key in secret_keys or looks_secret(key, stored[key]))}
        self._unstored = {key: None if key in gone else stored.get(key) for key in secret_keys | gone}
        lists = {REPLACED_SECRETS: gone, WITHHELD: set(withheld) - (used.keys() - secret_keys)}
        self._marks = {mark: ",".join(sorted(keys)) for mark, keys in lists.items() if keys}

    def _target(
        self,
        store: Store,
        project: Project,
        stored: dict[str, Any],
        replaced: list[str],
        ns: str,
        checkpoint_id: str,
        head_id: str,
    ) -> protocol.Target:
        """It has no candidates yet."""
        settings = self.settings
        # None runs without a secret that was replaced, as if the key had never been there.
        given = {key: value for key, value in settings.config.items() if value is not None or key not in replaced}
        missing = tuple(key for key in replaced if key not in settings.config)
        storable = {
            key: value
            for key, value in {**stored, **settings.config}.items()
            if isinstance(value, str | int | float) and not looks_secret(key, value)
        }
        return protocol.Target(
            backend=store.kind,
            location=str(store.location),
            thread_id=self.action.thread_id,
            ns=ns,
            checkpoint_id=checkpoint_id,
            head_id=head_id,
            project=project.for_worker(),
            config=protocol.Config(stored, given, dict(settings.config_choices), storable, missing),
            context=settings.context if isinstance(settings.context, str | None) else dict(settings.context),
            candidates={},
            excluded={},
            ciphertext=ciphertext_for(store, project, self.action.thread_id, is_new=not checkpoint_id),
        )

    def _ask_fitting_graph(
        self, project: Project, target: protocol.Target, request: Callable[[protocol.Target], protocol.Request]
    ) -> protocol.Message:
        """Sends the request with each group of candidates in turn, and returns the reply from the one that fits."""
        failures: dict[str, str] = {}
        hints: list[Advice] = []
        for group in candidates_for(project, self.settings, agent=target.config.stored.get("agent")):
            reply = self._ask(
                group, project, request(target._replace(candidates=group.graphs, excluded=group.excluded))
            )
            if not isinstance(reply, protocol.GraphReport):
                return reply
            failures |= reply.failures
            hints += reply.hints
            if reply.fitting:
                raise GraphNeeded(reply.fitting, failures)
        raise GraphNeeded((), failures, was_named=bool(self.settings.graph), hints=hints)

    def _ask(self, group: Candidates, project: Project, request: protocol.Request) -> protocol.Message:
        """For a request that writes nothing. A reply that declines it is raised as a `Refusal`."""
        self._release()
        worker = self._worker = self._workers.take(group.python, project.variables)
        self._busy = True
        if self._cancelled:
            worker.kill()
        worker.send(request)
        printed = ""
        while isinstance(reply := worker.receive(self._mask), protocol.Printed):
            printed = reply.text.strip() or printed
        self._busy = False
        match reply:
            case protocol.Exited():
                ended = f"{group.python} ended during the rehearsal, with status {reply.status}. {printed[-500:]}"
                raise Cancelled(CANCELLED) if self._cancelled else SetupProblem(ended.strip())
            case protocol.RefusalReport():
                raise refusal_of(reply)
            case protocol.CrashReport():
                raise Unsupported(f"The rehearsal failed: {reply.error}")
            case protocol.ChoicesReport():
                raise ChoicesNeeded(*read_choices(reply.settings, self._secrets), None, reply.settings.missing_secrets)
        return reply

    def run(self, stop_before: Sequence[str] = ()) -> Iterator[Event]:
        """Does what was rehearsed, and ends with an `Outcome`. A `Refusal` from here means that nothing was written."""
        worker, rehearsed, self._rehearsed = self._worker, self._rehearsed, False
        if self._cancelled:
            raise Cancelled(CANCELLED)
        if worker is None or not rehearsed:
            raise BadInput("The action must be rehearsed before it runs.")
        thread_id = getattr(self.action, "new_thread", None) or self.action.thread_id
        with ExitStack() as held:
            with closing(open_store(self.location)) as store:
                held.enter_context(claim(store, thread_id))
                # The application may have started since the rehearsal.
                if not (isinstance(self.action, SendInput) and self.action.create):
                    check_activity(Timeline(store, self.action.thread_id), self.settings.idle)
            self._busy = self._running = worker.has_run = True
            worker.send(self._run_request(stop_before))
            try:
                while isinstance(last := worker.receive(self._mask), RunEvent):
                    yield last
                self._busy = False
            except GeneratorExit:
                self._stop_at_next_checkpoint(worker)
                raise
            finally:
                if self._busy:  # the wait was interrupted, and the run must not outlive its lock
                    worker.kill()
        if isinstance(last, protocol.RefusalReport):
            raise refusal_of(last)
        if not (isinstance(last, protocol.RunReport) and last.status == "stored"):  # then no node has run
            yield from worker.late_output(self._mask)
        yield self._outcome(thread_id, last)

    def _stop_at_next_checkpoint(self, worker: Worker) -> None:
        """The caller has left its loop. As with LangGraph's own `stream`, the running nodes finish and are stored."""
        if self._worker is not worker:  # `close` has killed it
            return
        if not self._cancelled:
            self.cancel()
        while isinstance(worker.receive(self._mask), RunEvent):
            pass
        self._busy = False

    def _run_request(self, stop_before: Sequence[str]) -> protocol.Run:
        return protocol.Run(
            max_steps=self.settings.max_steps,
            stop_before=list(stop_before),
            given_config=dict(self.settings.config),
            namespaces=self._namespaces,
            marks=self._marks,
            unstored_keys=self._unstored,
            unstored_secrets=[secret for secret in self._secrets if secret not in self._unstored.values()],
        )

    def _outcome(self, thread_id: str, last: protocol.Message) -> Outcome:
        if isinstance(last, protocol.Exited):
            return Outcome(thread_id, "killed", error=None if self._cancelled else f"exit status {last.status}")
        if isinstance(last, protocol.CrashReport):
            return Outcome(thread_id, "failed", error=last.error, traceback=last.traceback)
        assert isinstance(last, protocol.RunReport)
        return Outcome(
            thread_id=thread_id,
            status=last.status,
            reason=last.reason,
            checkpoint_id=last.checkpoint_id,
            steps=last.steps,
            next=last.next,
            questions=tuple(map(self._question, last.questions)),
            undelivered=tuple(map(self._question, last.undelivered)),
            error=last.error,
            traceback=last.traceback,
            remedy=last.remedy,
        )

    def _question(self, report: protocol.QuestionReport) -> Question:
        return Question(report.id, report.name, without(self._secrets, value_of(report.value)))

    def _mask(self, text: str) -> str:
        return str(without(self._secrets, text))

    def cancel(self) -> None:
        """Stops a run at its next checkpoint. A second call, or one during the rehearsal, kills the worker."""
        again, self._cancelled = self._cancelled, True
        if worker := self._worker:
            if again or (self._busy and not self._running):
                worker.kill()
            else:
                worker.send(protocol.Cancel())

    def _release(self) -> None:
        worker, self._worker = self._worker, None
        if worker and self._busy:
            worker.kill()
        elif worker:
            self._workers.give_back(worker)

    def close(self) -> None:
        """Leaves no process behind."""
        self._cancelled = True
        self._release()
        if self._owns_workers:
            self._workers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
