"""The inspector's views of one step."""

from collections.abc import Callable

from explorer.api.history import Step
from explorer.display.differences import comparison_nodes
from explorer.display.flow import flow_nodes
from explorer.display.outcome import outcome_nodes
from explorer.display.outline import Node, note
from explorer.display.tasks import metadata_nodes, task_nodes, write_nodes
from explorer.display.values import state_nodes
from explorer.errors import Refusal
from explorer.tui.remedies import ON_SCREEN
from explorer.tui.selection import Selection, mark_place


def _step(selection: Selection) -> Step:
    return selection.step.revealed() if selection.reveals_secrets else selection.step


def tasks(selection: Selection) -> list[Node]:
    step = _step(selection)
    has_ended = step.status == "done" and not step.all_tasks
    return task_nodes(step, selection.history) + (outcome_nodes(step) if has_ended else [])


def diff(selection: Selection) -> list[Node]:
    history, marked = selection.history, selection.marked
    try:
        comparison = history.compare(marked, selection.step) if marked else history.compare(selection.step)
    except Refusal as refusal:
        return [note(refusal.worded(ON_SCREEN))]
    if marked:
        against = f"the marked {mark_place(history, marked)}"
        return comparison_nodes(comparison, empty=f"No value differs from {against}.", heading=f"Against {against}:")
    return comparison_nodes(comparison, empty="This step changed no value.")


def messages(selection: Selection) -> list[Node]:
    from explorer.display.conversation import conversation_nodes, tools_are_due  # Markdown is slow to import

    step = selection.step
    flags = {found.path: found.code for found in step.findings if found.path and found.ns == step.ns}
    tokens = selection.history.subagent_tokens.at(step)
    return conversation_nodes(step.state, tokens, flags, tools_are_due=tools_are_due(step))


def count_tokens(selection: Selection, check: Callable[[], None]) -> bool:
    tokens = selection.history.subagent_tokens
    tokens.count(check)
    return tokens.is_awaited


def metadata(selection: Selection) -> list[Node]:
    step = _step(selection)
    nodes = metadata_nodes(step)
    is_masked = not selection.reveals_secrets and step.metadata != step.state.metadata
    return [*nodes, note("Press v to reveal masked values.")] if is_masked else nodes


def state(selection: Selection) -> list[Node]:
    return state_nodes(selection.step.state)


def writes(selection: Selection) -> list[Node]:
    return write_nodes(_step(selection))


def graph(selection: Selection) -> list[Node]:
    return flow_nodes(selection.history.flow, selection.step.ran, selection.step.next or ())
