"""The inspector's tabs. A view is a function from a `Focus` to outline nodes, and runs off the screen's thread."""

from collections.abc import Callable
from typing import NamedTuple

from explorer.analysis.diff import compare
from explorer.display.differences import comparison_nodes
from explorer.display.flow import flow_nodes
from explorer.display.outline import Node, note
from explorer.display.tasks import metadata_nodes, task_nodes, write_nodes
from explorer.display.values import state_nodes
from explorer.errors import Refusal
from explorer.history.state import State
from explorer.history.step import Step
from explorer.tui.place import Focus
from explorer.values.secrets import masked


class View(NamedTuple):
    nodes: Callable[[Focus], list[Node]]
    keeps_cursor: bool = False
    """Whether the cursor, and what is open, stay as they are when another step is selected."""


def _state(focus: Focus) -> State:
    return focus.place.reader.read(focus.step)


def _step(focus: Focus) -> Step:
    return focus.step.revealed() if focus.reveals_secrets else focus.step


def _tasks(focus: Focus) -> list[Node]:
    return task_nodes(_step(focus), _state(focus), lambda task: bool(focus.place.subgraphs.of(focus.place.ns, task)))


def _diff(focus: Focus) -> list[Node]:
    timeline = focus.place.timeline
    earlier = focus.marked or timeline.get(focus.step.parent_checkpoint_id)
    try:
        comparison = compare(focus.place.reader, earlier, focus.step)
    except Refusal as refusal:
        return [note(str(refusal))]
    if focus.marked:
        against = f"the marked step {focus.marked.step} ({timeline.short_id(focus.marked.checkpoint_id)})"
        return comparison_nodes(comparison, empty=f"No value differs from {against}.", heading=f"Against {against}:")
    return comparison_nodes(comparison, empty="This step changed no value.")


def _messages(focus: Focus) -> list[Node]:
    from explorer.display.conversation import conversation_nodes  # the Markdown parser is slow to import

    return conversation_nodes(_state(focus))


def _metadata(focus: Focus) -> list[Node]:
    stored = _state(focus).metadata
    hidden = masked(stored, focus.step.secrets)
    nodes = metadata_nodes(
        focus.place.thread_id, focus.place.ns, focus.step, stored if focus.reveals_secrets else hidden
    )
    return nodes if focus.reveals_secrets or hidden == stored else [*nodes, note("Press v to reveal masked values.")]


VIEWS = {
    "Tasks": View(_tasks),
    "State": View(lambda focus: state_nodes(_state(focus)), keeps_cursor=True),
    "Diff": View(_diff),
    "Messages": View(_messages),
    "Writes": View(lambda focus: write_nodes(_step(focus), _state(focus))),
    "Graph": View(lambda focus: flow_nodes(focus.place.flow, focus.step.ran, focus.step.next or ())),
    "Meta": View(_metadata, keeps_cursor=True),
}
