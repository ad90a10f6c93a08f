"""The inspector's views of one step."""

from explorer.analysis.diff import compare
from explorer.display.differences import comparison_nodes
from explorer.display.flow import flow_nodes
from explorer.display.outline import Node, note
from explorer.display.tasks import metadata_nodes, task_nodes, write_nodes
from explorer.display.values import state_nodes
from explorer.errors import Refusal
from explorer.history.state import State
from explorer.history.step import Step
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Selection
from explorer.values.secrets import masked


def _state(selection: Selection) -> State:
    return selection.place.reader.read(selection.step)


def _step(selection: Selection) -> Step:
    return selection.step.revealed() if selection.reveals_secrets else selection.step


def tasks(selection: Selection) -> list[Node]:
    return task_nodes(_step(selection))


def diff(selection: Selection) -> list[Node]:
    timeline = selection.place.timeline
    earlier = selection.marked or timeline.get(selection.step.parent_checkpoint_id)
    try:
        comparison = compare(selection.place.reader, earlier, selection.step)
    except Refusal as refusal:
        return [note(refusal.worded(ON_SCREEN))]
    if selection.marked:
        against = f"the marked step {selection.marked.step} ({timeline.short_id(selection.marked.checkpoint_id)})"
        return comparison_nodes(comparison, empty=f"No value differs from {against}.", heading=f"Against {against}:")
    return comparison_nodes(comparison, empty="This step changed no value.")


def messages(selection: Selection) -> list[Node]:
    from explorer.display.conversation import conversation_nodes  # the Markdown parser is slow to import

    return conversation_nodes(_state(selection))


def metadata(selection: Selection) -> list[Node]:
    stored = _state(selection).metadata
    hidden = masked(stored, selection.step.secrets)
    nodes = metadata_nodes(_step(selection))
    return (
        nodes if selection.reveals_secrets or hidden == stored else [*nodes, note("Press v to reveal masked values.")]
    )


def state(selection: Selection) -> list[Node]:
    return state_nodes(_state(selection))


def writes(selection: Selection) -> list[Node]:
    return write_nodes(_step(selection))


def graph(selection: Selection) -> list[Node]:
    return flow_nodes(selection.place.flow, selection.step.ran, selection.step.next or ())
