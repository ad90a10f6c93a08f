"""One action, from its rehearsal to its outcome. The calls block; `cancel` and `close` may come from any thread."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Self

import msgspec

from explorer import errors
from explorer.errors import Advice, BadInput, Cancelled, Refusal, Remedy, SetupProblem, Unsupported
from explorer.history.subgraphs import breadcrumbs
from explorer.history.timeline import Timeline
from explorer.runner.actions import Action, spelled_out, with_shown_values
from explorer.runner.activity import check_activity
from explorer.runner.answer_shapes import check_answer
from explorer.runner.candidates import Candidates, GraphNeeded, candidates_for
from explorer.runner.choices import ChoicesNeeded, ContextRejected
from explorer.runner.events import Event, Outcome, Question, RunEvent
from explorer.runner.locking import claim
from explorer.runner.process import Message, Worker, Workers
from explorer.runner.project import Project, read_project
from explorer.runner.rehearsal import Rehearsal, ran_after, read_choices, read_rehearsal, value_of
from explorer.runner.secrets import secrets_in, shell_variables, without
from explorer.runner.settings import Settings
from explorer.runner.stored_config import stored_config
from explorer.storage import open_store
from explorer.values.plain import to_json
from explorer.values.secrets import looks_secret

CANCELLED = "Cancelled. Nothing was written."
_TEXT_FIELDS = ("text", "advice", "error", "traceback", "failures", "notes", "store")


def _advice(plain: list[Any]) -> Advice:
    return Advice(plain[0], Remedy[plain[1]] if plain[1] else None, plain[2])


def _refusal(reply: Message) -> Refusal:
    kind = ContextRejected if reply["type"] == "ContextRejected" else getattr(errors, reply["type"])
    return kind(*_advice(reply["advice"]))


class Session:
    def __init__(self, location: str, action: Action, settings: Settings, workers: Workers | None = None) -> None:
        """Without `workers`, the graph is imported anew, so that it runs as its code is now."""
        self.location, self.action, self.settings = location, action, settings
        self._workers, self._owns_workers = workers or Workers(), workers is None
        self._worker: Worker | None = None
        self._busy = self._running = self._rehearsed = self._cancelled = False
        self._secrets: list[str] = []
        self._unstored: dict[str, Any] = {}
        """The secret keys of the run's config, each with the value that the thread holds already, if any."""
        self._namespaces: list[str] = []

    def rehearse(self) -> Rehearsal:
        """Writes nothing. Raises `Refusal`: `GraphNeeded`, `ChoicesNeeded` and `StillActive` leave it to the user.

        After such a refusal, change `settings` and call it again.
        """
        action, project = spelled_out(self.action), read_project(self.settings.graph)
        self._rehearsed = False
        with closing(open_store(self.location)) as store:
            root = Timeline(store, action["thread_id"])
            head = root.head
            if head.is_javascript:
                raise Unsupported(
                    "LangGraph.js wrote this thread. It can be browsed, but only Python graphs can be run."
                )
            timeline = Timeline(store, action["thread_id"], action["ns"]) if action["ns"] else root
            start = timeline.head if action["checkpoint"] is None else timeline.find(action["checkpoint"])
            activity = check_activity(self.location, root, self.settings.idle)
            action |= {
                "head_id": action["head_id"] or head.checkpoint_id,
                "latest_id": activity.latest_id,
                "checkpoint_id": start.checkpoint_id,
                "edits": with_shown_values(action["edits"], timeline, start),
                "by_position": self.settings.by_position,
            }
            stored = stored_config(root, timeline, start)
            given = (stored, self.settings.config, self.settings.context, project.variables, shell_variables())
            self._secrets = [*secrets_in(self.location, given), *root.secrets.known()]
            self._namespaces = list(store.namespaces(action["thread_id"])) if action["new_thread"] else []
            report = self._find_graph(project, action, stored)
            later = ran_after(root, report["root_id"])
            if action["ns"]:
                later += [
                    "/".join((*breadcrumbs(timeline.ns), name)) for name in ran_after(timeline, start.checkpoint_id)
                ]
        for name, asked, answer, schema in report["answers"]:
            check_answer(name, to_json(value_of(asked)), schema, to_json(value_of(answer)))
        used = {key: value for key, value, _ in report["config"]}
        self._secrets += secrets_in("", [used])
        self._unstored = {key: stored.get(key) for key, value in used.items() if looks_secret(key, value)}
        report["notes"] = [*map(_advice, report["notes"]), *map(Advice, filter(None, [*project.notes, activity.note]))]
        rehearsal = read_rehearsal(
            report,
            later,
            self._secrets,
            action=self.action,
            checkpoint=timeline.short_id(start.checkpoint_id),
            head=root.short_id(head.checkpoint_id),
            head_seconds=activity.seconds,
            max_steps=self.settings.max_steps,
        )
        if rehearsal.conflicts or rehearsal.context_fields:
            raise ChoicesNeeded(rehearsal.conflicts, rehearsal.context_fields, rehearsal)
        self._rehearsed = True
        return rehearsal

    def _find_graph(self, project: Project, action: Message, stored: dict[str, Any]) -> Message:
        config = {**stored, **self.settings.config}
        request = {
            "location": self.location,
            "action": action,
            "project": project.for_worker(),
            "config": config,
            "stored_config": stored,
            "given_config": dict(self.settings.config),
            "config_choices": dict(self.settings.config_choices),
            "metadata": {
                key: value
                for key, value in config.items()
                if isinstance(value, str | int | float) and not looks_secret(key, value)
            },
            "context": self.settings.context,
        }
        failures: dict[str, str] = {}
        for group in candidates_for(project, self.settings, agent=stored.get("agent")):
            reply = self._ask(group, project, request)
            if reply["kind"] == "rehearsed":
                return reply
            if reply["kind"] == "undecided":
                raise ChoicesNeeded(*read_choices(reply, self._secrets), None)
            if reply["kind"] != "no_single_graph":
                raise _refusal(reply) if "advice" in reply else Unsupported(f"The rehearsal failed: {reply['error']}")
            failures |= reply["failures"]
            if reply["fitting"]:
                raise GraphNeeded(reply["fitting"], failures)
        raise GraphNeeded((), failures)

    def _ask(self, group: Candidates, project: Project, request: Message) -> Message:
        self._release()
        worker = self._worker = self._workers.take(group.python, project.variables)
        self._busy = True
        if self._cancelled:
            worker.kill()
        worker.send("rehearse", **request, candidates=group.graphs, excluded=group.excluded)
        printed = ""
        while (reply := self._masked(worker.receive()))["kind"] == "printed":
            printed = reply["text"].strip() or printed
        self._busy = False
        if reply["kind"] == "exited":
            ended = f"{group.python} ended during the rehearsal, with status {reply['status']}. {printed[-500:]}"
            raise Cancelled(CANCELLED) if self._cancelled else SetupProblem(ended.strip())
        return reply

    def run(self, stop_before: Sequence[str] = ()) -> Iterator[Event]:
        """Does what was rehearsed, and ends with an `Outcome`. A `Refusal` from here means that nothing was written."""
        worker, rehearsed, self._rehearsed = self._worker, self._rehearsed, False
        if self._cancelled:
            raise Cancelled(CANCELLED)
        if worker is None or not rehearsed:
            raise BadInput("The action must be rehearsed before it runs.")
        thread_id = getattr(self.action, "new_thread", None) or self.action.thread_id
        with claim(self.location, thread_id):
            with closing(open_store(self.location)) as store:  # the application may have started since the rehearsal
                check_activity(self.location, Timeline(store, self.action.thread_id), self.settings.idle)
            self._busy = self._running = worker.has_run = True
            limits = {"max_steps": self.settings.max_steps, "stop_before": list(stop_before)}
            unstored = {"unstored_keys": self._unstored, "unstored_secrets": self._unstored_secrets()}
            worker.send(
                "run", **limits, **unstored, namespaces=self._namespaces, given_config=dict(self.settings.config)
            )
            try:
                while (last := self._masked(worker.receive()))["kind"] not in (
                    "outcome",
                    "refused",
                    "crashed",
                    "exited",
                ):
                    yield msgspec.convert(last, RunEvent)
                self._busy = False
            finally:
                if self._busy:  # the caller stopped listening, and the run must not outlive its lock
                    worker.kill()
        if last["kind"] == "refused":
            raise _refusal(last)
        yield from (msgspec.convert(self._masked(message), RunEvent) for message in worker.last_words())
        yield self._outcome(thread_id, last)

    def _unstored_secrets(self) -> list[str]:
        """Those that an error must not bring into the database."""
        return [secret for secret in self._secrets if secret not in self._unstored.values()]

    def _outcome(self, thread_id: str, last: Message) -> Outcome:
        if last["kind"] == "exited":
            return Outcome(thread_id, "killed", error=None if self._cancelled else f"exit status {last['status']}")
        if last["kind"] == "crashed":
            return Outcome(thread_id, "failed", error=last["error"], traceback=last["traceback"])
        asked = {key: tuple(map(self._question, last.pop(key, ()))) for key in ("questions", "undelivered")}
        return msgspec.structs.replace(msgspec.convert(last, Outcome), **asked)

    def _question(self, described: list[Any]) -> Question:
        question_id, name, blob = described
        return Question(question_id, name, without(self._secrets, value_of(blob)))

    def _masked(self, message: Message) -> Message:
        return message | {key: without(self._secrets, message[key]) for key in _TEXT_FIELDS if key in message}

    def cancel(self) -> None:
        """Stops a run at its next checkpoint. A second call, or one during the rehearsal, kills the worker."""
        again, self._cancelled = self._cancelled, True
        if worker := self._worker:
            if again or (self._busy and not self._running):
                worker.kill()
            else:
                worker.send("cancel")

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
