"""One action on a server's thread, from its rehearsal to its outcome."""

import base64
import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import takewhile
from typing import Any, NamedTuple, cast

from explorer.errors import BadInput, Cancelled, Refusal, ThreadMoved
from explorer.history import times
from explorer.history.step import Step
from explorer.runner.actions import Resume, for_worker, starting_point
from explorer.runner.blockers import blocker, warning
from explorer.runner.events import Event, Outcome, Question
from explorer.runner.rehearsal import Rehearsal, ran_after, read_rehearsal
from explorer.runner.secrets import secrets_in, without
from explorer.runner.served import forking, resuming
from explorer.runner.served.breakpoints import Breakpoints
from explorer.runner.served.graph import ServedGraph, graph_for_new_thread
from explorer.runner.served.proposal import COPY, Proposal, not_through_api
from explorer.runner.served.run_settings import RunSettings, arguments_in, run_settings
from explorer.runner.served.running import ServerRun
from explorer.runner.served.storing import store_update
from explorer.runner.served.thread import ServedThread
from explorer.runner.session import CANCELLED, Session, refusal_of
from explorer.runner.stored_config import metadata_of
from explorer.storage import open_store
from explorer.storage.server.replies import RunRecord
from explorer.storage.server.store import ServerStore
from explorer.values.error_text import error_line
from explorer.values.secrets import looks_secret
from explorer.worker import protocol
from explorer.worker.errors import Refused


class _Rehearsed(NamedTuple):
    proposal: Proposal
    action: protocol.Action
    graph: ServedGraph
    settings: RunSettings
    breakpoints: Breakpoints
    fingerprint: object
    """None for a thread that is yet to be started."""


class ServedSession(Session):
    _ready: _Rehearsed | None = None
    _run: ServerRun | None = None

    def _open(self) -> "closing[ServerStore]":
        return closing(cast(ServerStore, open_store(self.location).as_stored()))

    def rehearse(self) -> Rehearsal:
        self._ready = None
        action, (ns, checkpoint) = for_worker(self.action), starting_point(self.action)
        if ns:
            raise not_through_api("Starting inside a subgraph", "Start at the step of the thread that calls it.")
        if action.new_thread:
            raise not_through_api("Branching into a new thread", "Branch in this thread: a restore undoes that.")
        if self.settings.python:
            raise BadInput("The server runs the graph, so no interpreter can be named.")
        with self._open() as store:
            if self._starts_thread(store):
                return self._rehearse_start(store, action)
            thread = ServedThread(store, self.action.thread_id)
            thread.require_no_run()
            if self.action.head_id not in (None, thread.head.checkpoint_id):
                raise ThreadMoved(f"The thread {thread.thread_id} has moved on since it was shown.")
            start = thread.head if checkpoint is None else thread.root.find(checkpoint)
            run = thread.run_behind(start)
            graph = self._graph_of(thread, run.assistant_id if run else None)
            proposal = _propose(thread, graph, start, action)
            metadata = metadata_of(thread.root, start)
            if proposal.run is not None:
                if isinstance(self.action, Resume) and not proposal.answers and (found := blocker(thread.root)):
                    proposal.notes.insert(0, warning(found))
                if run is None:
                    proposal.note(
                        "The server has no record of the run before, so its config and context may be lacking."
                    )
                if user := metadata.get("langgraph_auth_user_id"):
                    proposal.note(
                        f"The run before was made as {user}. This one is made as whoever your key stands for."
                    )
            self._secrets = list(thread.root.secrets.known())
            return self._finish(store, proposal, action, graph, run, thread, start)

    def _rehearse_start(self, store: ServerStore, action: protocol.Action) -> Rehearsal:
        if not (store.client.is_aegra or _is_uuid(self.action.thread_id)):
            raise BadInput(f"The server takes only a UUID as a thread's id, such as {uuid.uuid4()}.")
        graph = graph_for_new_thread(store.client, self.settings.graph)
        return self._finish(store, resuming.send(None, graph, action), action, graph, None, None, None)

    def _graph_of(self, thread: ServedThread, assistant_id: str | None) -> ServedGraph:
        metadata = thread.record.metadata or {}
        graph = ServedGraph(
            thread.store.client, str(assistant_id or metadata.get("assistant_id") or metadata["graph_id"])
        )
        if self.settings.graph and not graph.is_called(self.settings.graph):
            raise BadInput(f"The server runs this thread with its graph {graph.name}, and no other can be named.")
        return graph

    def _finish(
        self,
        store: ServerStore,
        proposal: Proposal,
        action: protocol.Action,
        graph: ServedGraph,
        run: RunRecord | None,
        thread: ServedThread | None,
        start: Step | None,
    ) -> Rehearsal:
        graph.require_nodes(action.until)
        before = run.arguments if run else arguments_in(metadata_of(thread.root, start) if thread and start else {})
        settings = run_settings(before, self.settings, is_aegra=store.client.is_aegra)
        self._secrets += [*store.client.address.secrets, *secrets_in("", [settings.body])]
        given = [each for each in (*settings.shown.config, *(settings.shown.context or ())) if each.source == "given"]
        if keys := [each.key for each in given if looks_secret(each.key, each.value)]:
            proposal.note(f"The server stores {', '.join(keys)} with the run.")
        unchecked = [*proposal.unchecked, *(["that the deployed code still fits the thread"] if thread else [])]
        proposal.note(f"The API has no dry run, so this could not check {'; '.join(unchecked)}.")
        if proposal.update and proposal.update.expected:
            proposal.note(
                "If the server stores anything else than is shown, the old head is restored and nothing runs."
            )
        due, update = (start.next or []) if start else [], proposal.update
        breakpoints = Breakpoints.of(run)
        report = protocol.RehearsalReport(
            graph=f"{graph.name}, on {store.name}",
            python="",
            langgraph="",
            root_id=start.checkpoint_id if start else "",
            runs=proposal.run is not None,
            tasks=proposal.tasks,
            reused=proposal.reused,
            answers=[protocol.AnswerReport(name, _blob(q), _blob(a), None) for name, q, a in proposal.answers],
            before=_blob(proposal.before),
            after=_blob(proposal.after),
            next_before=due,
            next_after=proposal.next_after,
            as_node=update.as_node if update and update.as_node != COPY else None,
            breakpoints=breakpoints.passed_at(start, graph) if start and action.kind != "send" else [],
            nodes=graph.nodes,
            notes=[note._replace(text=self._mask(note.text)) for note in proposal.notes],
            store="the server's",
            settings=settings.shown,
            carried=[],
            drifts=[],
        )
        self._ready = _Rehearsed(proposal, action, graph, settings, breakpoints, thread and thread.fingerprint)
        active = times.parse_time(thread.head.created_at) if thread else None
        return read_rehearsal(
            report,
            ran_after(thread.root, start.checkpoint_id) if thread and start else [],
            self._secrets,
            action=self.action,
            max_steps=self.settings.max_steps,
            checkpoint=thread.root.short_id(start.checkpoint_id) if thread and start else "",
            head=thread.root.short_id(thread.head.checkpoint_id) if thread else "",
            head_seconds=(times.now() - active).total_seconds() if active else None,
        )

    def run(self, stop_before: Sequence[str] = ()) -> Iterator[Event]:
        ready, self._ready = self._ready, None
        if self._cancelled:
            raise Cancelled(CANCELLED)
        if ready is None:
            raise BadInput("The action must be rehearsed before it runs.")
        thread_id, (update, request) = self.action.thread_id, (ready.proposal.update, ready.proposal.run)
        with self._open() as store:
            if ready.fingerprint is None:
                self._starts_thread(store)
                store.client.post("/threads", dict[str, Any], thread_id=thread_id, if_exists="do_nothing")
                newest = ""
            else:
                thread = ServedThread(store, thread_id)
                thread.require_no_run()
                if thread.fingerprint != ready.fingerprint:
                    raise ThreadMoved(f"The thread {thread_id} has changed since the rehearsal. Nothing was written.")
                newest = thread.head.checkpoint_id
                if update:
                    head, undone = store_update(thread, update, ready.action.kind)
                    stored = {"checkpoint_id": head.checkpoint_id, "next": tuple(head.next or ())} if head else {}
                    if undone or request is None or (head and head.next == []):
                        status = "failed" if undone else "stored" if request is None else "done"
                        yield Outcome(thread_id, status, error=undone, **stored)  # type: ignore[arg-type]
                        return
            run = self._run = ServerRun(store.client, thread_id, self.settings.max_steps, self._mask)
            run.stopped = "cancelled" if self._cancelled else None
            stops = [*ready.action.until, *stop_before]
            try:
                reused = {task.id for task in ready.proposal.reused}
                yield from run.stream(_request(ready, stops, is_aegra=store.client.is_aegra), reused)
            except Refusal as refusal:
                if not update:
                    raise
                run.is_lost, run.error = True, f"The edit is stored. {refusal.cause}"
            yield from self._ending(store, run, ready.action.step, stops, newest)

    def _ending(self, store: ServerStore, run: ServerRun, step: bool, stops: list[str], newest: str) -> Iterator[Event]:
        thread_id = self.action.thread_id
        try:
            thread = None if run.is_lost else ServedThread(store, thread_id)
        except Refusal as refusal:
            thread, run.error = None, run.error or f"The run's result is unknown, and it may go on. {refusal.cause}"
        if thread is None:
            yield from run.failures
            yield Outcome(thread_id, "failed", error=run.error)
            return
        head = thread.head
        tasks = [*head.all_tasks, *(each.task for each in thread.tasks)]
        errors = {task.id: self._mask(error_line(task.error)) for task in tasks if task.status == "failed"}
        failures = [each._replace(error=errors.get(each.task_id, each.error)) for each in run.failures]
        yield from () if run.stopped else failures
        new = takewhile(lambda each: each.checkpoint_id > newest, thread.root.ancestors(head))
        known: dict[str, Any] = {
            "checkpoint_id": head.checkpoint_id,
            "steps": sum(each.source == "loop" and each.ran != ("__start__",) for each in new),
            "next": tuple(head.unfinished or ()),
        }
        questions = tuple(Question(q.id, q.task.label, without(self._secrets, q.value)) for q in thread.questions)
        if run.stopped and head.status != "done":
            yield Outcome(thread_id, "paused", run.stopped, **known)
        elif run.error and run.error.startswith("GraphRecursionError") and not failures:
            yield Outcome(thread_id, "paused", "recursion_limit", **known)
        elif run.error and not run.stopped:
            yield Outcome(thread_id, "failed", error=failures[0].error if failures else run.error, **known)
        elif questions:
            yield Outcome(thread_id, "interrupted", questions=questions, **known)
        elif head.status == "done":
            yield Outcome(thread_id, "done", **known)
        else:
            is_asked = bool(set(stops) & set(known["next"]))
            yield Outcome(thread_id, "paused", "step" if step else "until" if is_asked else "breakpoint", **known)

    def cancel(self) -> None:
        self._cancelled = True
        if run := self._run:
            run.stop("cancelled")

    def close(self) -> None:
        self.cancel()
        super().close()


def _propose(thread: ServedThread, graph: ServedGraph, start: Step, action: protocol.Action) -> Proposal:
    try:
        match action.kind:
            case "resume":
                return (
                    forking.supply(thread, graph, action) if action.results else resuming.resume(thread, graph, action)
                )
            case "replay":
                return resuming.replay(thread, start, action)
            case "send":
                return resuming.send(thread, graph, action)
            case "fork":
                return forking.fork(thread, graph, start, action)
        return forking.restore(thread, start)
    except Refused as refused:
        raise refusal_of(protocol.RefusalReport(refused.kind, refused.advice)) from None


def _request(ready: _Rehearsed, stops: list[str], *, is_aegra: bool) -> dict[str, Any]:
    body = {"assistant_id": ready.graph.assistant_id, **ready.settings.body, **(ready.proposal.run or {})}
    if is_aegra and not ready.proposal.run:  # it wants one of input, command and checkpoint; an id would replay
        body["checkpoint"] = {"checkpoint_ns": ""}
    body |= ready.breakpoints.for_request(ready.graph, stops, step=ready.action.step)
    body["metadata"]["explorer_action"] = ready.action.kind
    return body


def _blob(value: Any) -> protocol.Blob:
    return protocol.Blob("json", base64.b64encode(json.dumps(value).encode()).decode())


def _is_uuid(text: str) -> bool:
    try:
        return str(uuid.UUID(text)) == text
    except ValueError:
        return False
