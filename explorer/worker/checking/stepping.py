"""Takes one recorded step with today's reducers and routers, by LangGraph's own functions. No node runs."""

import asyncio
import copy
import functools
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.channels import BinaryOperatorAggregate, LastValue, UntrackedValue
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime

from .. import compat
from ..conventions import CONTROL, ERROR, ERROR_HANDLED, NO_WRITES, NULL_TASK, RETURN, START, node_names
from ..errors import describe, place_of
from ..graphs.asynchrony import wants_async
from ..graphs.channels import is_delta
from ..graphs.fit import FIRST_STABLE_FORMAT
from ..graphs.thread import LoadedThread
from ..remedies import Advice, Remedy
from ..saving.content import same
from .gaps import Gaps
from .routes import Row, chooser_of, is_route, mentions, routes_in, worded
from .verdicts import Judgment, unknown


class Stepper:
    """Goes through one namespace, oldest step first."""

    def __init__(self, thread: LoadedThread, graph: Any, ns: str, loop: asyncio.AbstractEventLoop) -> None:
        self._thread, self._graph, self._ns, self._loop = thread, graph, ns, loop
        self._carried: dict[str, Any] = {}
        """The channels that today's reducers have given another value, and those whose value is not stored."""
        self._began: int | None = None
        """The step at which the run began, from which its recursion limit counts."""

    def step(
        self, saved: CheckpointTuple, child: CheckpointTuple | None, gaps: Gaps, *, ran_once: bool
    ) -> Judgment | None:
        """`child` is what the step stored. If it ran twice, the rows may be those of the other run."""
        carried, self._carried = self._carried, {}
        number = saved.metadata.get("step", -1)
        self._began = number if self._began is None or saved.metadata.get("source") == "input" else self._began
        if child and child.metadata.get("source") == "input":
            self._carried = carried
        # An edit is no step, and `durability="exit"` stores no outputs of the steps that it skips.
        if child and (child.metadata.get("source") != "loop" or child.metadata.get("step") != number + 1):
            return None
        if not saved.pending_writes:
            return None
        if saved.checkpoint["v"] < FIRST_STABLE_FORMAT:
            return unknown("An early release of LangGraph wrote this step, and stored no routes to compare.")
        compat.migrate_checkpoint(self._graph, saved.checkpoint)
        rows: dict[str, list[Row]] = {}
        for task_id, channel, value in saved.pending_writes:
            rows.setdefault(task_id, []).append((channel, value))
        try:
            channels, tasks = self._prepare(saved, child, carried, rows.pop(NULL_TASK, []), gaps)
        except Exception as error:
            return self._rejected("the stored state", error)
        is_complete = _pair_up(tasks, rows)
        doubt = None
        for task in tasks:
            found = self._route(task, rows.get(task.id, []), gaps, channels)
            if found and found.verdict == "reroutes":
                return found
            doubt = doubt or found
        if child and not is_complete:
            return doubt or unknown("The outputs of a step belong to none of today's tasks, whose edges differ.")
        if child and ran_once and all(task.writes for task in tasks):
            return self._reduce(saved, child, channels, tasks, carried) or doubt
        return doubt

    def _prepare(
        self,
        saved: CheckpointTuple,
        child: CheckpointTuple | None,
        carried: dict[str, Any],
        edits: list[Row],
        gaps: Gaps,
    ) -> tuple[dict[str, Any], list[Any]]:
        thread, graph = self._thread, self._graph
        written = {row[1] for row in saved.pending_writes or []}
        # A node that changes a value in place shows it to its router, and leaves it in the next checkpoint.
        for key, value in child.checkpoint["channel_values"].items() if child else ():
            if key not in written and isinstance(graph.channels.get(key), LastValue | BinaryOperatorAggregate):
                saved.checkpoint["channel_values"][key] = copy.copy(value)
        channels, managed = compat.channels_at(graph, saved, thread.saver, carried)
        if edits := [row for row in edits if row[0] not in CONTROL]:
            compat.apply_edits(graph, saved.checkpoint, channels, edits, thread.saver)
        configurable = {
            **(graph.config or {}).get("configurable", {}),
            **gaps.configurable,
            **saved.config["configurable"],
            compat.RUNTIME: Runtime(context=gaps.context, store=graph.store or thread.graph.store),
        }
        config = {"configurable": configurable, "metadata": gaps.metadata, "recursion_limit": gaps.recursion_limit}
        stop = (self._began or 0) + gaps.recursion_limit + 1
        store = configurable[compat.RUNTIME].store
        return channels, compat.tasks_at(saved, _without_input(graph), channels, managed, config, stop, store)

    def _route(self, task: Any, rows: list[Row], gaps: Gaps, channels: dict[str, Any]) -> Judgment | None:
        output = [row for row in rows if row[0] not in CONTROL]
        controls = {channel for channel, _ in rows} & CONTROL
        if not output or ERROR_HANDLED in controls:  # an error handler's output takes none of the node's edges
            task.writes.extend(output)
            return None
        update = [row for row in output if not is_route(row[0])]
        task.writes.extend(row for row in update if row[0] in channels)
        with gaps.watching(task.config) as config:
            failure = self._follow_edges(task.name, {key: value for key, value in update if key != NO_WRITES}, config)
        stored, today = routes_in(output), routes_in(task.writes)
        task.writes.clear()
        task.writes.extend(row for row in output if row[0] in channels or row[0] == NO_WRITES)
        if gaps.unsettled:
            return Judgment("unknown", (gaps.unsettled,))
        choosers = {chooser_of(self._graph, task.name, route) for route in stored - today}
        # A router that raised back then has stored no route.
        is_same = "edge" not in choosers and (ERROR in controls or not (failure or today - stored))
        name = self._label(task.name)
        if is_same or (failure and ERROR in controls):
            if "either" in choosers and not today and not failure:
                return unknown(
                    f"After {name}, the rows do not tell whether the node or a router chose {worded(stored)}."
                )
            return None
        if advice := gaps.absent or self._unstored_key(task.name, gaps):
            return Judgment("unknown", (advice,))
        if isinstance(failure, GraphInterrupt):
            return unknown(f"A router after {name} asks a question.")
        now = f"raises {describe(failure)}{place_of(failure)}" if failure else f"goes to {worded(today)}"
        return Judgment("reroutes", (Advice(f"After {name}, it went to {worded(stored)}. Today's code {now}."),))

    def _follow_edges(self, node: str, update: dict[str, Any], config: Any) -> Exception | None:
        """A node's first writer stores its output. The others are its edges and routers, and add the routes."""
        try:
            for writer in self._graph.nodes[node].writers[1:]:
                try:
                    writer.invoke(update, config)
                except TypeError as error:
                    if not wants_async(error):
                        raise
                    self._loop.run_until_complete(writer.ainvoke(update, config))
        except Exception as error:
            return error
        return None

    def _unstored_key(self, node: str, gaps: Gaps) -> Advice | None:
        """A key of the state that the node's routers read, and whose value back then is not known."""
        graph = self._graph
        untracked = {key for key, channel in graph.channels.items() if isinstance(channel, UntrackedValue)}
        counted = set() if gaps.is_limit_given else set(graph.builder.managed)
        for router in graph.builder.branches.get(node, {}).values():
            for key in sorted(mentions(router.path, untracked | counted)):
                if key in untracked:
                    return Advice(f"A router reads {key!r}, which LangGraph does not store.")
                return Advice(f"A router reads {key!r}, which depends on the recursion limit.", Remedy.RECURSION_LIMIT)
        return None

    def _reduce(
        self,
        saved: CheckpointTuple,
        child: CheckpointTuple,
        channels: dict[str, Any],
        tasks: list[Any],
        carried: dict[str, Any],
    ) -> Judgment | None:
        """Applies the outputs, and keeps for the next step what came out differently."""
        try:
            compat.apply_tasks(self._graph, saved.checkpoint, channels, tasks)
        except Exception as error:
            return self._rejected(
                f"the output of {', '.join(sorted({self._label(task.name) for task in tasks}))}", error
            )
        stored = child.checkpoint["channel_values"]
        written = {key for task in tasks for key, _ in task.writes}
        for key in self._graph.stream_channels_list:
            channel: Any = channels.get(key)
            may_differ = (key in written or key in carried) and key in stored and channel.is_available()
            if is_delta(channel) or (may_differ and not _is_same(channel.checkpoint(), stored[key])):
                self._carried[key] = channel
        return None

    def _rejected(self, what: str, error: Exception) -> Judgment:
        text = f"Today's reducers reject {what}: {describe(error)}{place_of(error)}."
        return Judgment("reroutes", (Advice(text),))

    def _label(self, node: str) -> str:
        within = node_names(self._ns)
        return "the input" if node == START and not within else repr("/".join((*within, node)))


@functools.lru_cache(64)
def _without_input(graph: Any) -> dict[str, Any]:
    """The nodes, changed so that preparing a task builds no input for it."""
    return {name: node.copy({"mapper": None, "cache_policy": None}) for name, node in graph.nodes.items()}


def _pair_up(tasks: list[Any], rows: dict[str, list[Row]]) -> bool:
    """Whether each output has its task. An id depends on the joins into its node, so one may have changed."""
    empty = [task.id for task in tasks if task.id not in rows]
    known = {task.id for task in tasks}
    # A `@task` stores only its result, and an error handler's rows show under the task that failed.
    strays = [
        key for key, own in rows.items() if key not in known and any(row[0] not in (RETURN, *CONTROL) for row in own)
    ]
    if len(empty) == len(strays) == 1:
        rows[empty[0]] = rows[strays[0]]
        return True
    return not (empty and strays)


def _is_same(computed: Any, stored: Any) -> bool:
    """`add_messages` gives a message without an id a new one each time, by which a later step may replace it."""
    if isinstance(computed, list) and isinstance(stored, list) and len(computed) == len(stored):
        return all(map(_is_same, computed, stored))
    if isinstance(computed, BaseMessage) and isinstance(stored, BaseMessage):
        return type(computed) is type(stored) and {**vars(computed), "id": None} == {**vars(stored), "id": None}
    return same(computed, stored)
