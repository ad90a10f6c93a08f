"""New input for a thread. The rehearsal invokes the graph on a copy, and stops it before its first node."""

import copy
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage
from langgraph.graph.message import add_messages
from langsmith import tracing_context

from ..compat import graph_with
from ..conventions import START
from ..errors import Refused, refusing
from ..graphs.channels import has_reducer
from ..graphs.snapshot import Snapshot, read_snapshot
from ..protocol import Action
from ..remedies import Advice, Remedy
from ..saving.content import same
from .questions import waiting_at
from .staged_action import StagedAction
from .tool_results import unanswered_calls

_ROOT = "__root__"


def send(start: Snapshot, action: Action) -> StagedAction:
    given = action.input if action.text is None else _input_for(start, action.text)
    _check_nothing_is_dropped(start, given)
    after = _before_first_node(start, given)
    changes = {key: value for key, value in after.values.items() if not same(start.values.get(key), value)}
    plan = StagedAction(action, start, after, start.id, edited=after, changes=changes if start.has_state else {})
    plan.input = given
    plan.notes += map(Advice, _discarded(start, after))
    return plan


def _input_keys(start: Snapshot) -> dict[str, Any]:
    """The channels that input reaches. Empty where the input is one value, as in the functional API."""
    if not start.has_state:
        return {}
    builder = start.graph.builder  # type: ignore[attr-defined]
    return {key: start.graph.channels[key] for key in builder.schemas[builder.input_schema] if key in builder.channels}


def _input_for(start: Snapshot, text: str) -> Any:
    keys = _input_keys(start)
    chats = [key for key, channel in keys.items() if getattr(channel, "operator", None) is add_messages]
    if "messages" in keys or len(chats) == 1:
        key = "messages" if "messages" in keys else chats[0]
        old = start.values.get(key) or []
        # Without a reducer, input replaces the conversation.
        messages = [*(() if has_reducer(keys[key]) else old), _user_message(text, old, keys[key])]
        return messages if key == _ROOT else {key: messages}
    if len(keys) == 1 and (key := next(iter(keys))) and keys[key].ValueType is str:
        return text if key == _ROOT else {key: text}
    if not keys and getattr(start.graph.channels.get(START), "ValueType", None) is str:
        return text
    takes = f" It takes {', '.join(keys)}." if keys else ""
    raise Refused(f"The graph's input has no messages to add this text to.{takes}", Remedy.GIVE_INPUT)


def _user_message(text: str, old: Any, channel: Any) -> Any:
    """Of the kind that the conversation holds, since only `add_messages` is known to convert it."""
    last = old[-1] if isinstance(old, list) and old else None
    if getattr(channel, "operator", None) is not add_messages:
        if isinstance(last, str):
            return text
        if isinstance(last, BaseMessage) or (last is None and "Message" in repr(_declared_type(channel))):
            return HumanMessage(text)
    return {"role": "user", "content": text}


def _declared_type(channel: Any) -> Any:
    return getattr(channel, "typ", None), getattr(channel, "ValueType", None)


def _check_nothing_is_dropped(start: Snapshot, given: Any) -> None:
    if given is None:
        raise Refused("null is no input: LangGraph would take it for a resume.", kind="BadInput")
    keys = _input_keys(start)
    if not keys or _ROOT in keys:
        return
    if not isinstance(given, dict):
        raise Refused(f"The graph's input is an object, with any of the keys {', '.join(keys)}.")
    if dropped := [key for key in given if key not in keys]:
        raise Refused(
            f"The graph would ignore {', '.join(map(repr, dropped))} in its input. It takes {', '.join(keys)}."
        )


def _before_first_node(start: Snapshot, given: Any) -> Snapshot:
    scratch = start.thread.scratch()
    graph = graph_with(start.graph, checkpointer=scratch.saver, config=None, cache=None)
    config = {"configurable": {**scratch.configurable, "thread_id": scratch.thread_id}}
    nodes = [name for name in graph.nodes if name != START]
    options = {"context": scratch.context, "interrupt_before": nodes, "durability": "sync"}
    with refusing("The graph rejects the input"), tracing_context(enabled=False):
        # A reducer may give ids to the messages that it is handed.
        scratch.call(graph, "invoke", copy.deepcopy(given), config, **options)
    after = read_snapshot(scratch, failure="The graph rejects the input")
    if after.state_error:
        raise Refused(f"The graph rejects the input: {after.state_error}")
    return after


def _discarded(start: Snapshot, after: Snapshot) -> Iterator[str]:
    asking = {question.task.label for question in waiting_at(start)}
    if asking:
        yield f"The new input discards the question that waits in {', '.join(sorted(asking))}."
    others = [task for task in start.tasks if not any(f"{label}/".startswith(f"{task.label}/") for label in asking)]
    if unfinished := sorted({task.label for task in others if not task.output}):
        yield f"The new input discards the unfinished work of {', '.join(unfinished)}."
    if finished := sorted({task.label for task in start.tasks if task.output}):
        yield f"The new input discards the result of {', '.join(finished)}, whose step had not ended."
    calls = [call for value in after.values.values() for call in unanswered_calls(value)]
    if calls:
        is_patched = any(name.startswith("PatchToolCallsMiddleware.") for name in start.graph.nodes)
        then = "The agent will tell the model so." if is_patched else "Most providers reject such a conversation."
        which = f"The tool call {calls[0]['name']} is" if len(calls) == 1 else f"{len(calls)} tool calls are"
        yield f"{which} left without a result. {then}"
