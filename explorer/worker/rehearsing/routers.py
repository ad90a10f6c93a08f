"""Completes a task whose conditional edge (its router) raised. LangGraph would never take the missing routes.

A task stores its routes in a fixed order: the node's own `Command(goto=…)`, its plain edges, and then what each router
says, up to the one that raises. No row names its maker, so where several could have made one, the routers are asked.
"""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.types import Command

from ..compat import graph_with
from ..conventions import EDGE_TO, END, ERROR, ERROR_HANDLED, SENDS
from ..errors import Refused, sentence
from ..graphs.snapshot import Task
from ..remedies import Remedy
from ..saving.content import same
from ..saving.write_order import channels_as_written
from .deriving import rows_for

Rows = list[tuple[str, Any]]

_answers: WeakKeyDictionary[Task, dict[str, Rows]] = WeakKeyDictionary()
"""Each router is asked once, since it may call a paid model and may answer differently the next time."""


def lacks_route(task: Task) -> bool:
    # With a handler, the application has dealt with the router's error.
    if not (task.output and task.stored(ERROR) and _routers(task)) or task.stored(ERROR_HANDLED):
        return False
    if _router_raised(task):
        return True
    try:
        return any(_ask(task, task, router) for router in _undecided(task))
    except Refused:
        return True


def completed_output(old: Task, new: Task) -> Rows:
    """The old task's output for the new one, with the routes of the routers that had not decided."""
    if not lacks_route(old):
        return old.output
    try:
        return [*old.output, *(row for router in _undecided(old) for row in _ask(old, new, router))]
    except Refused as refusal:
        raise Refused(sentence(refusal), Remedy.REPLACE_RESULT, old.label) from None


def _routers(task: Task) -> list[str]:
    return list(_builder(task).branches.get(task.name, ())) if task.snapshot.has_state else []


def _builder(task: Task) -> Any:
    return task.snapshot.graph.builder  # type: ignore[attr-defined]


def _router_raised(task: Task) -> bool:
    """True only where that is certain: a node's earlier error stays stored, whatever its routers then do."""
    snapshot = task.snapshot
    if snapshot.is_head and all(other.output for other in snapshot.tasks):
        return True  # nothing else can have kept the step from ending
    written = channels_as_written(
        snapshot.thread.heads.saver, snapshot.thread.thread_id, snapshot.ns, snapshot.id, task.id
    )
    return ERROR in written and task.output[0][0] in written[: written.index(ERROR)]


def _undecided(task: Task) -> list[str]:
    routers, raised = _routers(task), _router_raised(task)
    stored, only_routers = _after_plain_edges(task)
    makers = [count for count, router in enumerate(routers, 1) if stored and _may_say(task, router, stored[-1])]
    finished = [count for count in makers if count < len(routers) or not raised]
    is_a_routers = only_routers or not (raised or (stored and _declares(task, stored[-1])))
    if len(makers) == len(finished) == 1 and is_a_routers:
        return routers[finished[0] :]
    if decided := _repeating(task, routers[: max(makers, default=0)], stored):
        return routers[decided:]
    if not finished or (not only_routers and _declares(task, stored[-1])):
        return routers
    if not raised or (only_routers and len(finished) == 1):  # a router now answers differently; the stored route wins
        return routers[finished[-1] :]
    channel, send = stored[-1]
    raise Refused(
        f"A router after {task.label} had failed, and the rows do not tell which: the route to "
        f"{send.node if channel == SENDS else channel.removeprefix(EDGE_TO)} is stored, but no router takes it now. "
        "A replay runs the node again."
    )


def _repeating(task: Task, routers: list[str], stored: Rows) -> int:
    """How many of the first routers, asked again, give just the routes with which the stored ones end."""
    said: Rows = []
    decided = 0
    for count, router in enumerate(routers, 1):
        try:
            said += _ask(task, task, router)
        except Refused:  # an edit may yet mend it
            break
        if said and same(said, stored[-len(said) :]):
            decided = count
    return decided


def _after_plain_edges(task: Task) -> tuple[Rows, bool]:
    """The stored routes that routers may have made, and whether the node's own are surely not among them."""
    routes = _routes(task.output)
    plain = sorted(EDGE_TO + end for start, end in _builder(task).edges if start == task.name and end != END)
    names = [name for name, _ in routes]
    ends = [end for end in range(len(plain), len(names) + 1) if sorted(names[end - len(plain) : end]) == plain]
    return routes[min(ends, default=0) :], bool(plain) and len(ends) == 1


def _routes(rows: Rows) -> Rows:
    return [row for row in rows if row[0] == SENDS or row[0].startswith(EDGE_TO)]


def _may_say(task: Task, router: str, route: tuple[str, Any]) -> bool:
    ends = _builder(task).branches[task.name][router].ends
    return not ends or route[0] == SENDS or route[0].removeprefix(EDGE_TO) in ends.values()


def _declares(task: Task, route: tuple[str, Any]) -> bool:
    """Whether the node names the route's target among those of its `Command(goto=…)`."""
    node = _builder(task).nodes.get(task.name)
    return bool(node) and (route[1].node if route[0] == SENDS else route[0].removeprefix(EDGE_TO)) in (node.ends or ())


def _ask(old: Task, new: Task, router: str) -> Rows:
    """What one router says to the old task's update, on the new task's state."""
    said = _answers.setdefault(new, {})
    if router not in said:
        graph, routers = new.snapshot.graph, _routers(new)
        node = graph.nodes[new.name]
        # A node's first writer stores its update, and its last ones are its routers.
        alone = node.copy({"writers": [node.writers[0], node.writers[routers.index(router) - len(routers)]]})
        snapshot = replace(new.snapshot, graph=graph_with(graph, nodes={**graph.nodes, new.name: alone}))
        update: Any = Command(update=[row for row in old.output if row[0] in graph.stream_channels_list])
        rows = rows_for(replace(new, snapshot=snapshot), update, f"The router after {old.label} still fails")
        said[router] = _routes(rows)
    return said[router]
