"""One thread: where it stands, its history, and the actions on it."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

from explorer.errors import BadInput
from explorer.history.step import Status, Step
from explorer.history.threads import ThreadSummary, describe_threads
from explorer.history.timeline import find_thread

if TYPE_CHECKING:
    from os import PathLike

    from explorer.api.actions import Action, Renames, Reply, RunOptions
    from explorer.api.capturing import Captured
    from explorer.api.check import Verdict
    from explorer.api.database import Database
    from explorer.api.findings import Finding
    from explorer.api.history import History
    from explorer.api.housekeeping import ExportPlan, ProgressCallback
    from explorer.api.plan import Plan
    from explorer.api.stats import Stats
    from explorer.api.trying import ModelMode, ToolMode, TryPlan

_NO_ANSWER: Any = object()  # None is an answer too


class Thread:
    """Its attributes are read once, and again after `refresh` or a run of one of its plans.

    Each action is rehearsed, and returns a `Plan`. Nothing is written before the plan's `run`.
    """

    __slots__ = ("_summary", "_title", "database", "thread_id")

    def __init__(self, database: "Database", thread_id: str, summary: ThreadSummary | None = None) -> None:
        self.database, self.thread_id, self._summary = database, thread_id, summary
        self._title: dict[str, str | None] = {}

    def refresh(self) -> None:
        self._summary, self._title = None, {}

    @property
    def summary(self) -> ThreadSummary:
        if self._summary is None:
            store = self.database.store
            [self._summary] = describe_threads(store, [find_thread(store, self.thread_id)])
        return self._summary

    @property
    def title(self) -> str | None:
        """The first user message, else the input's first text, in one line. None if there is no text."""
        if not self._title:
            self._title = self.database.titles([self])
        return self._title[self.thread_id]

    @property
    def status(self) -> Status:
        return self.summary.status

    @property
    def step(self) -> int | None:
        """The number of the head's step."""
        return self.summary.step

    @property
    def next(self) -> list[str] | None:
        """The unfinished tasks, or None if unknown."""
        return self.summary.next

    @property
    def checkpoints(self) -> int | None:
        """None on a server's URL."""
        return self.summary.checkpoints

    @property
    def updated_at(self) -> str | None:
        return self.summary.updated_at

    @property
    def checkpoint_id(self) -> str | None:
        """The head's."""
        return self.summary.checkpoint_id

    @property
    def source(self) -> str | None:
        return self.summary.source

    @property
    def node(self) -> str | None:
        """The node that failed or asks."""
        return self.summary.node

    @property
    def error(self) -> str | None:
        """The start of its error."""
        return self.summary.error

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Thread) and (self.database, self.thread_id) == (other.database, other.thread_id)

    def __hash__(self) -> int:
        return hash(self.thread_id)

    def __repr__(self) -> str:
        return f"<Thread {self.thread_id!r}>"

    def history(self, ns: str = "") -> "History":
        """The checkpoints as they are now, newest first. `ns` is one of a task's `subgraphs`."""
        return self.database.history(self.thread_id, ns)

    @property
    def head(self) -> Step:
        return self.history().head

    def findings(self) -> "list[Finding]":
        """What is wrong with it, from the rows alone, the likeliest cause first."""
        return self.database.history_or_outermost(self.thread_id).findings

    def stats(self, progress: "ProgressCallback | None" = None) -> "Stats":
        """Of all its branches and subgraphs."""
        return self.database.stats(ids=[self.thread_id], progress=progress)

    def check(
        self, *, history: bool = False, progress: "ProgressCallback | None" = None, **options: "Unpack[RunOptions]"
    ) -> "Verdict":
        """What today's code would make of it. No node runs, and nothing is written."""
        return self.database.check(ids=[self.thread_id], history=history, progress=progress, **options)[0]

    def report(self, *, html: bool = False) -> str:
        """One document that explains the thread, with its secrets masked: Markdown of bounded size, or a page."""
        from explorer.api.report import write_report

        return write_report(self.database.store, self.summary, html=html)

    def send(
        self,
        text: str | None = None,
        *,
        input: Any = None,
        step: bool = False,
        until: str | Iterable[str] = (),
        **options: "Unpack[RunOptions]",
    ) -> "Plan":
        """Runs the thread on a user's message, or on the whole `input` as the application passes it to `invoke`."""
        return self._send(text, input, step, until, options, create=False)

    def _send(
        self, text: str | None, given: Any, step: bool, until: str | Iterable[str], options: Any, *, create: bool
    ) -> "Plan":
        from explorer.api.actions import SendInput, as_json

        as_json(given, "The input")
        action = SendInput(self.thread_id, text, input=given, create=create, step=step, until=_names(until))
        return self._plan(action, options)

    def edit_message(self, text: str, *, index: int = -1, **options: "Unpack[RunOptions]") -> "Plan":
        """Rewrites the user's last message at or before `index`, and goes on from there on a new branch."""
        from explorer.api.talking import message_at

        history = self.history()
        return self._plan(message_at(history, index).edited(text, history.head.checkpoint_id), options)

    def resume(
        self,
        *,
        answer: Any = _NO_ANSWER,
        answers: Mapping[str, Any] | None = None,
        results: Mapping[str, Any] | None = None,
        step: bool = False,
        until: str | Iterable[str] = (),
        **options: "Unpack[RunOptions]",
    ) -> "Plan":
        """Goes on from the head. `answers` and `results` are by a node's name, or the start of an id."""
        from explorer.api.actions import Resume

        replies = {"answers": _replies(answers, answer), "results": _replies(results)}
        return self._plan(Resume(self.thread_id, step=step, until=_names(until), **replies), options)  # type: ignore[arg-type]

    def replay(
        self,
        checkpoint: Step | str,
        *,
        ns: str = "",
        answer: Any = _NO_ANSWER,
        answers: Mapping[str, Any] | None = None,
        task: str | None = None,
        rerun: bool = False,
        new_thread: str | None = None,
        step: bool = False,
        until: str | Iterable[str] = (),
        **options: "Unpack[RunOptions]",
    ) -> "Plan":
        """Runs again from a checkpoint, on a new branch. With `task`, its siblings' results are reused."""
        from explorer.api.actions import Replay

        checkpoint_id, ns = _address(checkpoint, ns)
        replies, stops = _replies(answers, answer), _names(until)
        action = Replay(
            self.thread_id,
            checkpoint_id,
            ns=ns,
            answers=replies,
            task=task,
            rerun=rerun,
            new_thread=new_thread,
            step=step,
            until=stops,
        )
        return self._plan(action, options)

    def fork(
        self,
        checkpoint: Step | str | None = None,
        *,
        ns: str = "",
        set: Mapping[str, Any] | None = None,
        append: Mapping[str, Any] | None = None,
        insert: Mapping[str, Any] | None = None,
        remove: str | Iterable[str] = (),
        rename_node: "Renames" = (),
        rename_key: "Renames" = (),
        rename_class: "Renames" = (),
        as_node: str | None = None,
        keep_schedule: bool = False,
        rerun: bool = False,
        new_thread: str | None = None,
        run: bool = False,
        step: bool = False,
        until: str | Iterable[str] = (),
        **options: "Unpack[RunOptions]",
    ) -> "Plan":
        """Edits the state by path, on a new branch: first the renames, then `set`, `append`, `insert`, `remove`."""
        from explorer.api.actions import Fork, edits_from, renames_from

        checkpoint_id, ns = (None, ns) if checkpoint is None else _address(checkpoint, ns)
        action = Fork(
            self.thread_id,
            checkpoint_id,
            ns=ns,
            edits=edits_from(set, append, insert, remove),
            renames=renames_from(rename_node, rename_key, rename_class),
            as_node=as_node,
            keep_schedule=keep_schedule,
            rerun=rerun,
            new_thread=new_thread,
            run=run,
            step=step,
            until=_names(until),
        )
        return self._plan(action, options)

    def capture(
        self,
        checkpoint: Step | str | None = None,
        *,
        to: "str | PathLike[str]",
        ns: str = "",
        task: str | None = None,
        tools: "ToolMode" = "live",
        **options: "Unpack[RunOptions]",
    ) -> "Captured":
        """Writes the step as a new pytest file, with its data beside it. No node runs."""
        from explorer.api.actions import settings_from
        from explorer.api.capturing import capture
        from explorer.api.trying import Try

        at, ns = (None, ns) if checkpoint is None else _address(checkpoint, ns)
        request = Try(self.thread_id, at, ns=ns, task=task, tools=tools)
        return capture(self.database.store, request, settings_from(options), to)

    def try_step(
        self,
        checkpoint: Step | str | None = None,
        *,
        ns: str = "",
        task: str | None = None,
        set: Mapping[str, Any] | None = None,
        model: "ModelMode" = "live",
        tools: "ToolMode" = "live",
        steps: int = 1,
        repeat: int = 1,
        pdb: bool = False,
        debugpy: int | None = None,
        **options: "Unpack[RunOptions]",
    ) -> "TryPlan":
        """Runs the tasks that are due at a checkpoint with today's code, in memory. Only `keep` writes."""
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed
        from explorer.api.trying import Try, setting

        at, ns = (None, ns) if checkpoint is None else _address(checkpoint, ns)
        request = Try(
            self.thread_id,
            at,
            ns=ns,
            task=task,
            edits=setting(set),
            model=model,
            tools=tools,
            steps=steps,
            repeat=repeat,
            pdb=pdb,
            debugpy=debugpy,
        )
        plan = self.database.prepare_try(request, settings_from(options))
        plan.after_keep = self.refresh
        return rehearsed(plan)

    def mend(self, *, run: bool = False, **options: "Unpack[RunOptions]") -> "Plan":
        """Repairs its findings, in one fork. Raises `NotFound` if none has a repair."""
        from explorer.api.mending import repair_of

        history = self.history()
        return self._plan(repair_of(history, history.findings, run=run), options)

    def restore(self, checkpoint: Step | str | None = None, **options: "Unpack[RunOptions]") -> "Plan":
        """Makes an old head the head again. By default it undoes the last fork, replay or send."""
        from explorer.api.actions import Restore, restoring

        if isinstance(checkpoint, str):
            return self._plan(Restore(self.thread_id, checkpoint), options)
        history = self.history(checkpoint.ns if checkpoint else "")
        return self._plan(restoring(history, checkpoint or history.head, None), options)

    def export(self, out: str | os.PathLike[str], *, keep_secrets: bool = False) -> "ExportPlan":
        """Plans to copy the thread into a new SQLite file."""
        from explorer.api import housekeeping

        return housekeeping.plan_export(self.database.store, self.thread_id, out, keep_secrets=keep_secrets)

    def _plan(self, action: "Action", options: Mapping[str, Any]) -> "Plan":
        from explorer.api.actions import settings_from
        from explorer.api.plan import rehearsed

        plan = self.database.prepare(action, settings_from(options))
        plan.after_run = self.refresh
        return rehearsed(plan)


def _address(checkpoint: Step | str, ns: str) -> tuple[str, str]:
    if isinstance(checkpoint, Step):
        return checkpoint.checkpoint_id, checkpoint.ns
    if not isinstance(checkpoint, str):
        raise BadInput(f"{checkpoint!r} is not a checkpoint. Give a Step from the thread's history, or its id.")
    return checkpoint, ns


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _replies(by_target: Mapping[str, Any] | None, only: Any = _NO_ANSWER) -> "tuple[Reply, ...]":
    from explorer.api.actions import Reply, as_json

    given = [*(by_target or {}).items(), *([] if only is _NO_ANSWER else [(None, only)])]
    as_json([value for _, value in given], "An answer or a result")
    return tuple(Reply(value, target) for target, value in given)
