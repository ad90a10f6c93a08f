"""Like LangGraph's StateSnapshot: a checkpoint's values and tasks, here with the rows that each task has stored."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count, takewhile
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Interrupt

from .. import compat
from ..compat import CHECKPOINTER, graph_with
from ..conventions import CONTROL, INTERRUPT, NULL_TASK, PUSH, RESUME, SENDS, node_names
from ..errors import Refused, describe, place_of, refusing
from ..saving.address import checkpoint_in
from ..saving.forwarding import Writes
from ..saving.handlers import handler_ids
from ..saving.loaded import LoadedSaver
from .channels import with_uncopied_sends
from .loading import Graph
from .stand_in import stand_in
from .thread import LoadedThread
from .tool_agents import agents_of, tools_called

_CANNOT_LOAD = "the checkpoint cannot be loaded"


@dataclass(eq=False)
class Task:
    snapshot: "Snapshot" = field(repr=False)
    id: str
    name: str
    path: tuple[Any, ...]
    rows: list[tuple[str, Any]]
    handler_rows: list[tuple[str, Any]] = field(default_factory=list)
    """Those of its error handler, if that has begun and not finished."""

    @property
    def output(self) -> list[tuple[str, Any]]:
        return [row for row in self.rows if row[0] not in CONTROL]

    def stored(self, channel: str) -> list[Any]:
        """The error, the questions or the answers."""
        found: Any = next((value for name, value in self.rows if name == channel), [])
        return list(found) if isinstance(found, list | tuple) else [found]

    @property
    def send(self) -> Any:
        is_sent = self.path[0] == PUSH
        return self.snapshot.saved.checkpoint["channel_values"][SENDS][self.path[1]] if is_sent else None

    @property
    def ns(self) -> str:
        return f"{self.snapshot.ns}|{self.name}:{self.id}".removeprefix("|")

    @property
    def label(self) -> str:
        return "/".join(node_names(self.ns))

    @property
    def has_own_memory(self) -> bool:
        """Whether the task is a subgraph that keeps one memory across all its calls."""
        if graph := self.snapshot.thread.graph_at(self.ns):
            return graph.checkpointer is True
        agents = agents_of(self.snapshot.graph.nodes[self.name], self._tools_called)
        return bool(agents) and all(agent.checkpointer is True for agent in agents)

    @property
    def _tools_called(self) -> tuple[str, ...]:
        return tools_called(self.send and self.send.arg, self.snapshot.values)

    @property
    def inner_ns(self) -> str:
        return "|".join(node_names(self.ns)) if self.has_own_memory else self.ns

    @cached_property
    def subgraph_head_id(self) -> str | None:
        """The id of the last checkpoint that a subgraph stored on behalf of this task."""
        thread, ns = self.snapshot.thread, self.inner_ns
        if staged := thread.saver.by_ns.get(ns):
            return staged[-1].id if self._started(staged[-1].metadata) else None
        head = thread.heads.head(ns)
        if head is None or not self.has_own_memory or self._started(head.metadata):
            return head.checkpoint["id"] if head else None
        ours = None
        for saved in thread.heads.saver.list(thread.at(ns)):
            if self._started(saved.metadata) or saved.checkpoint["id"] < self.snapshot.id:
                ours = saved.checkpoint["id"] if self._started(saved.metadata) else None
                break
        return ours

    def _started(self, metadata: Any) -> bool:
        return bool(metadata.get("parents", {}).get(self.snapshot.ns) == self.snapshot.id)

    @cached_property
    def namespaces(self) -> list[str]:
        """One for each subgraph that the task has called."""
        thread = self.snapshot.thread
        if not self.subgraph_head_id:
            return []
        later = (f"{self.ns}|{call}" for call in count(1))
        return [self.inner_ns, *takewhile(lambda ns: ns in thread.saver.by_ns or thread.heads.head(ns), later)]

    def call_number(self, ns: str) -> int:
        return int(ns.partition(f"{self.ns}|")[2] or 0)

    @cached_property
    def calls(self) -> "list[Snapshot]":
        """Where each of those subgraphs stands, up to the first that cannot be read."""
        found = []
        for ns in self.namespaces if self.has_ordered_calls else ():
            if not (call := self._call(ns)):
                break
            found.append(call)
        return found

    def _call(self, ns: str) -> "Snapshot | None":
        thread = self.snapshot.thread
        read = partial(read_snapshot, thread, ns, self.subgraph_head_id if ns == self.inner_ns else None)
        if thread.graph_at(ns):
            return read()
        with suppress(Refused), thread.serde.glancing():  # its classes may be imported only when the tool runs
            call = read()
            return None if call.unmatched_writes or thread.serde.gone else call
        return None

    @property
    def has_ordered_calls(self) -> bool:
        """False if parallel tool calls in threads started its subgraphs, whose numbers then differ from run to run."""
        tools = getattr(self.snapshot.graph.nodes[self.name].bound, "tools_by_name", None)
        if not tools or len(self.namespaces) < 2 or len(called := self._tools_called) == 1:
            return True
        return bool(called) and all(_is_async_only(tools.get(name)) for name in called)

    @property
    def inner(self) -> "Snapshot | None":
        """The subgraph that the task is in the middle of."""
        return None if self.output else next((call for call in self.calls if call.tasks), None)

    def write(self, writes: Writes) -> None:
        thread = self.snapshot.thread
        thread.saver.put_writes(
            thread.at(self.snapshot.ns, self.snapshot.id), writes, self.id, compat.task_path_text(self.path)
        )


@dataclass(eq=False)
class Snapshot:
    thread: LoadedThread
    graph: Graph
    ns: str
    saved: CheckpointTuple
    values: dict[str, Any]
    state_error: str | None
    """Why a node that is due cannot take these values as its input."""
    tasks: list[Task] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.saved.checkpoint["id"]

    @property
    def label(self) -> str:
        return "/".join(node_names(self.ns))

    @property
    def is_head(self) -> bool:
        return self.thread.heads.head_id(self.ns) == self.id

    @property
    def has_state(self) -> bool:
        """False for the functional API, which keeps its progress in task results."""
        return isinstance(self.graph, CompiledStateGraph)

    @cached_property
    def unmatched_writes(self) -> list[tuple[str, str, Any]]:
        """Rows that belong to no task that is due, such as those of a `@task` that a node called."""
        known = {NULL_TASK, *(task.id for task in self.tasks)}
        return [row for row in self.saved.pending_writes or [] if row[0] not in known]

    @property
    def pending_edits(self) -> list[tuple[str, Any]]:
        rows = self.saved.pending_writes or []
        return [(channel, value) for task, channel, value in rows if task == NULL_TASK and channel != RESUME]

    def all_tasks(self) -> Iterator[Task]:
        """The tasks here, each followed by those of its unfinished subgraphs."""
        for task in self.tasks:
            yield task
            for call in () if task.output else task.calls:
                yield from call.all_tasks()

    @cached_property
    def producers(self) -> list[str]:
        """The nodes whose step made this checkpoint, looking back through edits."""
        with self.thread.serde.glancing():
            return self._producers()

    def _producers(self) -> list[str]:
        thread, saved = self.thread, self.saved
        while (parent_id := checkpoint_in(saved.parent_config)) and saved.metadata.get("source") != "input":
            if node := saved.metadata.get("explorer_as_node"):
                return [str(node)]
            if not (parent := thread.saver.get_tuple(thread.at(self.ns, parent_id))):
                break
            if saved.metadata.get("source") == "loop":
                return [task.name for task in _snapshot_of(thread, self.ns, parent).tasks]
            saved = parent
        return []


def _is_async_only(tool: Any) -> bool:
    return bool(getattr(tool, "coroutine", None)) and not getattr(tool, "func", None)


def interrupt_id(task_ns: str, answered: int) -> str:
    return Interrupt.from_ns(None, f"{task_ns}|{answered}" if answered else task_ns).id


def read_snapshot(
    thread: LoadedThread, ns: str = "", checkpoint_id: str | None = None, failure: str = _CANNOT_LOAD
) -> Snapshot:
    """`failure` begins the refusal if the graph cannot load it."""
    with refusing(failure):
        saved = thread.saver.get_tuple(thread.at(ns, checkpoint_id))
        if saved is None:
            raise Refused(f"The thread {thread.thread_id} has no checkpoint {checkpoint_id}.", kind="NotFound")
    return _snapshot_of(thread, ns, saved, failure)


def _snapshot_of(thread: LoadedThread, ns: str, saved: CheckpointTuple, failure: str = _CANNOT_LOAD) -> Snapshot:
    with refusing(failure):
        graph = thread.graph_at(ns) or stand_in(saved)
        if graph is None:
            raise Refused(
                f"The graph of {'/'.join(node_names(ns))} cannot be found, and its checkpoint does not say what is "
                "due. Act on a checkpoint of its parent.",
                kind="Unsupported",
            )
        config, state_error = thread.config(ns, saved.checkpoint["id"]), None
        config["configurable"][CHECKPOINTER] = LoadedSaver(thread.saver, saved)
        compat.migrate_checkpoint(graph, saved.checkpoint)
        try:
            state = with_uncopied_sends(graph).get_state(config)
        except Exception as error:  # a state that its schema rejects must still be seen, for an edit to mend it
            state_error = describe(error) + place_of(error)
            graph = graph_with(graph, nodes={name: node.copy({"mapper": None}) for name, node in graph.nodes.items()})
            state = graph.get_state(config)
    is_single = isinstance(graph.stream_channels_asis, str)
    values = {str(graph.stream_channels_asis): state.values} if is_single else dict(state.values)
    snapshot = Snapshot(thread, graph, ns, saved, values, state_error)
    rows: dict[str, list[tuple[str, Any]]] = {}
    for task_id, channel, value in saved.pending_writes or []:
        rows.setdefault(task_id, []).append((channel, value))
    handlers = {
        failed_id: rows[handler_id] for handler_id, failed_id in handler_ids(saved).items() if handler_id in rows
    }
    for task in state.tasks:
        handler_rows = handlers.get(task.id, [])
        # A failed task passes on its error handler's question.
        passed_on = [row for row in handler_rows if row[0] == INTERRUPT]
        snapshot.tasks.append(
            Task(snapshot, task.id, task.name, task.path, passed_on + rows.get(task.id, []), handler_rows)
        )
    return snapshot
