"""A step's tasks, their writes and its metadata, as outline nodes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from rich.text import Text

from explorer.analysis.diagnosis import failed_in_router
from explorer.display.cells import status_mark
from explorer.display.outline import Node, note, paged, wrapped
from explorer.display.summaries import subagent_mark, subagent_outcome
from explorer.display.text import safe_text
from explorer.display.values import contents, value_node
from explorer.history import channels
from explorer.history.sends import input_hint
from explorer.history.state import State, Write
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.values.error_text import readable_error
from explorer.values.model import ABSENT
from explorer.worker.approvals import approval_in
from explorer.worker.conventions import CONTROL, ERROR, NULL_TASK, RESUME, RETURN, SENDS

if TYPE_CHECKING:
    from explorer.analysis.subagents import Subagent

_OPEN_UP_TO = 6
_SUBAGENTS_READ = 12  # each costs a read of its checkpoints


class Callers(Protocol):
    """The history that a step belongs to."""

    @property
    def subagent(self) -> "Subagent | None": ...

    def subagents(self, task: Task) -> "list[Subagent]": ...


def task_nodes(step: Step, history: Callers) -> list[Node]:
    state = step.state
    own = history.subagent if step.status == "pending" else None
    ended = own if own and own.is_over else None
    # Among many tasks, those that need attention come first.
    tasks = step.all_tasks
    is_few = len(tasks) <= _OPEN_UP_TO
    order = range(len(tasks)) if is_few else sorted(range(len(tasks)), key=lambda n: tasks[n].status == "done")
    callers = [n for n in order if 0 < len(tasks[n].subgraphs) <= _SUBAGENTS_READ][:_SUBAGENTS_READ]
    called = {n: history.subagents(tasks[n]) for n in callers}

    def task_node(position: int) -> Node:
        task = tasks[position]

        def label() -> Text:
            title, outcome = task_title(task, state), _outcome(task)
            if ended and task.status == "pending":
                title, outcome = subagent_mark(ended) + title[1:], subagent_outcome(ended)
            return Text.assemble(title, "  ", outcome, _way_in(task, called.get(position, [])))

        return Node(
            position,
            label,
            lambda width: _details(task, state, step, width),
            is_open=is_few or (task is step.culprit),
            value=task.error or task.id,
            task=task,
        )

    nodes = paged(order, task_node) + _pending_edits(state)
    nodes += [note(f"{join.node} waits for {', '.join(join.missing)}.") for join in step.joins]
    if step.problem:
        nodes.append(Node("problem", safe_text(f"This checkpoint is {step.problem}", "red")))
    elif not step.complete:
        nodes.append(note("The file cannot tell which other tasks are due here."))
    return nodes or [note("No task is due: the run ended here.")]


def write_nodes(step: Step) -> list[Node]:
    state = step.state
    writers = [task for task in step.all_tasks if task.id in state.writes]

    def writer(position: int) -> Node:
        task, writes = writers[position], state.writes[str(writers[position].id)]
        return Node(
            position,
            lambda: Text.assemble(task_title(task, state), safe_text(f"  {task.id}", "dim")),
            lambda _: _write_nodes(writes, step),
            is_open=len(writers) <= _OPEN_UP_TO,
            value=task.id,
            task=task,
        )

    return paged(range(len(writers)), writer) + _pending_edits(state) or [note("Nothing has been written here.")]


def metadata_nodes(step: Step) -> list[Node]:
    metadata = step.metadata
    facts = {
        "thread_id": step.thread_id,
        "checkpoint_ns": step.ns,
        "checkpoint_id": step.checkpoint_id,
        "parent_checkpoint_id": step.parent_checkpoint_id,
        "created_at": step.created_at,
    }
    stored = Node("metadata", Text("metadata", "bold"), lambda width: contents(metadata, width), True, metadata)
    nodes = [*(value_node(key, value) for key, value in facts.items()), stored]
    if run := step.server_run:
        nodes.append(Node("run", Text("the server's run", "bold"), lambda width: contents(run._asdict(), width), True))
    return nodes


def task_title(task: Task, state: State) -> Text:
    name = task.name or ("(call)" if RETURN in task.writes else "(unnamed task)")
    title = Text.assemble(status_mark(task.status), " ", safe_text(name, "bold"))
    hint = input_hint(state.input_of(task))
    return title + safe_text(f" {hint}") if hint else title


def _outcome(task: Task) -> Text:
    if task.status == "failed":
        return Text("its router raised" if failed_in_router(task) else "raised", "red")
    if task.status == "interrupted":
        return Text("waits for an answer", "yellow")
    if task.status == "unknown":
        return Text("raised, or waits for an answer", "magenta")
    if task.status == "pending":
        return Text("has not reported", "cyan")
    wrote = ", ".join(dict.fromkeys(filter(channels.is_state, task.writes)))
    targets = ", ".join(dict.fromkeys(filter(None, map(channels.triggered_node, task.writes))))
    sends = task.writes.count(SENDS)
    parts = (wrote and f"wrote {wrote}", targets and f"→ {targets}", f"→ Send ×{sends}" if sends else "")
    return safe_text("  ".join(filter(None, parts)) or "finished", "dim")


def _way_in(task: Task, subagents: "list[Subagent]") -> Text:
    if len(task.subgraphs) > 1:
        return Text(" ").join(
            [Text(f"  ↳ {len(task.subgraphs):,} subgraphs", "magenta"), *map(subagent_mark, subagents)]
        )
    way_in = Text("  ↳ subgraph" if task.subgraphs else "", "magenta")
    return Text(" ").join([way_in, *(subagent_outcome(each) for each in subagents if each.status != task.status)])


def _details(task: Task, state: State, step: Step, width: int) -> list[Node]:
    nodes = []
    if task.error is not None and task.status in ("failed", "unknown"):
        lines = wrapped(readable_error(task.error), width, "red")
        nodes += [replace(line, value=task.error, is_trouble=True) for line in lines]
    elif task.error is not None:
        nodes.append(value_node("error", readable_error(task.error), name="earlier error"))
    for position, asked in enumerate(task.interrupts):
        is_waiting = task.status == "interrupted"
        name = "asks" if is_waiting else "asked"
        approval = approval_in(asked.value) if is_waiting else None
        for number, call in enumerate(approval.calls if approval else ()):
            nodes.append(
                value_node(("call", position, number), call.args, name=f"run {call.name[:200]}?", is_open=True)
            )
        question = value_node(("question", position), asked.value, name=name, is_open=is_waiting and not approval)
        nodes.append(replace(question, is_trouble=is_waiting))
    for write in state.writes.get(str(task.id), ()):
        if write.channel == RESUME:
            nodes.append(value_node("answers", step.masked(write.value)))
    nodes += _write_nodes([write for write in state.output_of(task.id) if channels.is_state(write.channel)])
    if (sent := state.input_of(task)) is not ABSENT:
        nodes.append(value_node("input", sent, name="(input)"))
    return nodes


def _write_nodes(writes: list[Write], step: Step | None = None) -> list[Node]:
    def write_node(position: int) -> Node:
        write = writes[position]
        value = step.masked(write.value) if step and write.channel in CONTROL else write.value
        if write.channel == ERROR and isinstance(value, str):
            value = readable_error(value)
        return value_node(("write", position), value, name=write.channel)

    return paged(range(len(writes)), write_node)


def _pending_edits(state: State) -> list[Node]:
    edits = state.output_of(NULL_TASK)
    label = Text.assemble(("✎ pending edit", "bold magenta"), ("  given with a Command", "dim"))
    return [Node("edits", label, lambda _: _write_nodes(edits), is_open=True)] if edits else []
