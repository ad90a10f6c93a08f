"""The nodes and edges that a thread took. A task's writes to trigger channels are its edges."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from explorer.history.channels import triggered_node
from explorer.history.step import Step
from explorer.history.tasks import EDIT
from explorer.history.timeline import Timeline
from explorer.worker.conventions import SENDS


@dataclass
class FlowNode:
    visits: int = 0
    seconds: float = 0.0
    """The length of the steps in which it ran. Parallel nodes each count the whole step."""
    targets: Counter[str] = field(default_factory=Counter)


def read_flow(timeline: Timeline) -> dict[str, FlowNode]:
    """The nodes, in the order in which they were first due."""
    nodes: dict[str, FlowNode] = {}
    for step in reversed(timeline.load()):
        for name in step.ran:
            nodes.setdefault(name, FlowNode()).visits += 1
        for name in set(step.ran):
            nodes[name].seconds += step.seconds or 0
        for task in step.tasks:
            nodes.setdefault(str(task.name), FlowNode())
        parent = timeline.get(step.parent_checkpoint_id)
        for source, target in _edges(timeline, parent, step) if parent and step.source == "loop" else ():
            nodes.setdefault(source, FlowNode()).targets[target] += 1
        if step.source == "update":
            edit = nodes.setdefault(EDIT, FlowNode())
            edit.visits += 1
            edit.targets.update(str(task.name) for task in step.tasks)
    for target in [target for node in nodes.values() for target in node.targets]:
        nodes.setdefault(target, FlowNode())
    return _causes_first(nodes)


def _edges(timeline: Timeline, parent: Step, step: Step) -> Iterator[tuple[str, str]]:
    if timeline.store.runs_graphs:  # its API shows no routes, so only a lone node's are known
        yield from ((step.ran[0], str(task.name)) for task in step.tasks if len(set(step.ran)) == 1)
        return
    # Sends are stored in the order of the paths of the tasks that made them: triggered nodes by name, then Sends.
    tasks = sorted(parent.tasks, key=lambda t: (t.send_index is not None, t.send_index or 0, str(t.name)))
    senders = (str(task.name) for task in tasks for channel in task.writes if channel == SENDS)
    yield from zip(senders, (str(task.name) for task in step.tasks if task.send_index is not None), strict=False)
    for task in tasks:
        yield from ((str(task.name), target) for target in map(triggered_node, task.writes) if target)
    has_output = any(task.writes for task in tasks)
    for target, woken_by in timeline.fired.get(step.checkpoint_id, {}).items():
        for channel in woken_by:
            if channel in step.ran:  # an old format's plain edge, which only the woken node records
                yield channel, target
            elif not has_output and len(step.ran) == 1:
                yield step.ran[0], target


def _causes_first(nodes: dict[str, FlowNode]) -> dict[str, FlowNode]:
    """Reverse postorder, so that only a loop's edge points upwards."""
    finished: list[str] = []
    rank = {name: position for position, name in enumerate(nodes)}
    seen: set[str] = set()
    for root in nodes:
        stack, tree = [(root, False)], []
        while stack:
            name, done = stack.pop()
            if done:
                tree.append(name)
            elif name not in seen:
                seen.add(name)
                stack += [(name, True), *((t, False) for t in sorted(nodes[name].targets, key=rank.__getitem__))]
        finished += reversed(tree)
    return {name: nodes[name] for name in finished}
