"""What a subgraph's namespace stands for: its name, its assignment, and how it ended.

A subgraph that ends with `Command(graph=PARENT)` stores nothing about it, and by its own rows looks killed. Only the
task that called it shows that the run went on, and where to.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from explorer.errors import NotFound
from explorer.history import channels
from explorer.history.checkpoint import Checkpoint
from explorer.history.sends import input_hint, sent_calls
from explorer.history.state import State, Write
from explorer.history.state_reader import StateReader
from explorer.history.step import Status, Step, read_step
from explorer.history.subgraphs import Subgraphs
from explorer.history.tasks import Task
from explorer.history.timeline import Timeline
from explorer.values.calls import arguments_text, delegation, one_line
from explorer.values.decode import decode
from explorer.values.masking import without
from explorer.values.messages import ToolCall, is_conversation, role_of, text_of, tool_calls_of
from explorer.values.model import ABSENT, Value
from explorer.values.paths import lookup
from explorer.worker.conventions import SENDS, node_names

SubagentStatus = Status | Literal["handed off", "ended early"]
"""`ended early`: it left work undone and stored no error, yet its caller went on. Nothing waits to be resumed."""

_ASSIGNMENT_WIDTH = 80


class Subagent(NamedTuple):
    ns: str
    name: str
    """Deep Agents' `subagent_type`, else the tool that called it, else its node."""
    assignment: str
    """The arguments that tell it from its siblings. Empty for a node that is simply a subgraph."""
    status: SubagentStatus
    handed_to: tuple[str, ...] = ()
    """The nodes of the calling graph that it handed off to."""
    is_certain: bool = True
    """False for a hand-off that may instead be a recursion limit that the caller caught."""

    @property
    def label(self) -> str:
        return f"{self.name}: {self.assignment}" if self.assignment else self.name

    @property
    def is_over(self) -> bool:
        return self.status in ("done", "handed off", "ended early")

    @property
    def outcome(self) -> str:
        """The status, or `handed off to billing`."""
        if not self.handed_to:
            return self.status
        return f"{'' if self.is_certain else 'probably '}handed off to {', '.join(self.handed_to)}"


class _Caller(NamedTuple):
    task: Task
    state: State
    namespaces: list[str]


def read_subagent(inner: Timeline, subgraphs: Subgraphs, outer: StateReader | None = None) -> Subagent:
    """`inner` is a subgraph's timeline. A reader of the calling namespace saves reading that again."""
    reader = StateReader(inner)
    outer_ns, called_at = subgraphs.parent_of(inner.ns, _metadata(inner))
    if outer is None or outer.timeline.ns != outer_ns:
        try:
            outer = StateReader(Timeline(inner.store, inner.thread_id, outer_ns))
        except NotFound:
            outer = None
    caller = _caller(inner.ns, subgraphs, outer, called_at) if outer else None
    found = Subagent(inner.ns, *_naming(reader, caller), inner.head.status)
    if outer is None or not _is_cut_short(inner.head):
        return found
    if caller is None:
        return found._replace(status="ended early") if _went_on_without(inner, outer.timeline) else found
    if caller.task.status != "done":
        return found
    output = caller.state.output_of(caller.task.id)
    answered = set(_answered_calls(output))
    targets = tuple(dict.fromkeys(_targets(output)))
    tool_returned = any(call.id in answered for call in sent_calls(caller.state.input_of(caller.task)))
    if not targets or tool_returned or inner.ns != caller.namespaces[-1]:
        return found._replace(status="ended early")
    is_certain = not _has_looped(inner) or any(call.id in answered for call in _due_calls(reader))
    return found._replace(status="handed off", handed_to=targets, is_certain=is_certain)


def subagents_of(outer: StateReader, subgraphs: Subgraphs, task: Task) -> list[Subagent]:
    """Those that a task called, in the order in which it did."""
    timeline = outer.timeline
    return [
        read_subagent(Timeline(timeline.store, timeline.thread_id, ns), subgraphs, outer)
        for ns in subgraphs.of(timeline.ns, task)
    ]


def subagent_path(timeline: Timeline, subgraphs: Subgraphs) -> list[Subagent]:
    """From the outermost subgraph down to this one."""
    parts = timeline.ns.split("|")
    # A bare number counts a node's calls: the namespace before it is an earlier call, and does not enclose this one.
    around = ("|".join(parts[:depth]) for depth in range(1, len(parts)) if not parts[depth].isdigit())
    outer = [Timeline(timeline.store, timeline.thread_id, ns) for ns in around if ns in subgraphs]
    return [read_subagent(each, subgraphs) for each in (*outer, timeline) if each.ns]


def hand_offs(outer: StateReader, subgraphs: Subgraphs, step: Step) -> Iterator[Subagent]:
    """The subgraphs of a step's tasks that handed off. Of the others, only the last checkpoint is read."""
    store, thread_id = outer.timeline.store, outer.timeline.thread_id
    for task in step.all_tasks:
        for ns in subgraphs.of(outer.timeline.ns, task)[-1:] if task.status == "done" else ():
            inner = Timeline(store, thread_id, ns)
            if any(
                _is_cut_short(read_step(Checkpoint(row))) for row in store.checkpoints(thread_id, ns, inner.ids[:1])
            ):
                # A subgraph with its own memory has one namespace for all its calls, and its head is the last one's.
                is_this_call = lookup(_metadata(inner), ["parents", outer.timeline.ns]) in (step.checkpoint_id, ABSENT)
                if is_this_call and (found := read_subagent(inner, subgraphs, outer)).handed_to:
                    yield found


def _metadata(timeline: Timeline) -> Value:
    rows = timeline.store.checkpoints(timeline.thread_id, timeline.ns, timeline.ids[:1])
    return next((decode("json", row.metadata) for row in rows), None)


def _caller(ns: str, subgraphs: Subgraphs, outer: StateReader, called_at: str | None) -> _Caller | None:
    timeline = outer.timeline
    # Old releases do not name the calling checkpoint. With durability="exit" it is named, but was never stored.
    steps = timeline.load() if called_at is None else filter(None, [timeline.get(called_at)])
    for step in steps:
        for task in step.all_tasks:
            if ns in (namespaces := subgraphs.of(timeline.ns, task)):
                return _Caller(task, outer.read(step), namespaces)
    return None


def _naming(inner: StateReader, caller: _Caller | None) -> tuple[str, str]:
    timeline = inner.timeline
    node = (node_names(timeline.ns) or [timeline.ns])[-1]
    sent = caller.state.input_of(caller.task) if caller else ABSENT
    is_only_call = caller is not None and len(caller.namespaces) == 1
    if len(calls := sent_calls(sent)) == 1:
        call = calls[0]._replace(arguments=without(timeline.secrets.known(), calls[0].arguments))
        name, assignment = delegation(call) or (call.name, arguments_text(call.arguments))
    elif is_only_call and sent is ABSENT and node != "tools":
        return node, ""
    else:
        agent = lookup(_metadata(timeline), ["lc_agent_name"])
        name, assignment = agent if node == "tools" and isinstance(agent, str) else node, input_hint(sent)
    if not (assignment and is_only_call):
        assignment = _request(inner.read(timeline.load()[-1]).input) or assignment
    return name, one_line(without(timeline.secrets.known(), assignment), _ASSIGNMENT_WIDTH)


def _request(given: Value) -> str:
    """What a subgraph's input asks for: the user's last words, else its first text."""
    values = list(given.values()) if isinstance(given, dict) else [given]
    said = [item for value in values if is_conversation(value) for item in value if role_of(item) == "human"]
    return text_of(said[-1]) if said else next((value for value in values if value and isinstance(value, str)), "")


def _is_cut_short(head: Step) -> bool:
    """Work is left, and nothing explains why. An async hand-off cancels the tasks beside it."""
    stuck = (task for task in head.all_tasks if task.status in ("failed", "interrupted", "unknown"))
    return any(task.status == "pending" for task in head.tasks) and all(
        (task.error or "").startswith("CancelledError") for task in stuck
    )


def _went_on_without(inner: Timeline, outer: Timeline) -> bool:
    """Without the calling checkpoint, only a later end of the calling graph shows that the subgraph is over."""
    return outer.head.status == "done" and outer.head.checkpoint_id > inner.head.checkpoint_id


def _targets(output: list[Write]) -> Iterator[str]:
    for write in output:
        node = lookup(write.value, ["node"]) if write.channel == SENDS else None
        if isinstance(target := node or channels.triggered_node(write.channel), str):
            yield target


def _answered_calls(output: list[Write]) -> Iterator[str]:
    for write in output:
        for item in write.value if isinstance(write.value, list) else [write.value]:
            if role_of(item) == "tool" and isinstance(call_id := item.get("tool_call_id"), str):
                yield call_id


def _due_calls(inner: StateReader) -> Iterator[ToolCall]:
    for value in inner.read(inner.timeline.head).values.values():
        if is_conversation(value) and role_of(value[-1]):
            yield from tool_calls_of(value[-1])


def _has_looped(inner: Timeline) -> bool:
    due = {task.name for task in inner.head.tasks}
    return any(due.intersection(step.ran) for step in inner.ancestors(inner.head))
