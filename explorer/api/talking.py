"""A conversation from the user's side: new input, their earlier messages, and the results of tool calls."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from explorer.api.actions import Edit, Fork
from explorer.api.history import History
from explorer.errors import BadInput, NotFound, Rejected, Remedy, Unsupported
from explorer.history.sends import sent_calls
from explorer.history.step import Step
from explorer.history.tasks import Task
from explorer.values.calls import call_text
from explorer.values.messages import ToolCall, is_conversation, role_of, text_of, tool_calls_of
from explorer.values.model import Value
from explorer.values.paths import Path, format_path, lookup
from explorer.worker.conventions import START

__all__ = [
    "ToolCall",
    "UserMessage",
    "call_text",
    "calls_to_answer",
    "has_conversation",
    "last_reply",
    "typed_input",
    "user_message",
]


def typed_input(text: str) -> Any:
    try:
        given = json.loads(text)
    except ValueError as error:
        raise BadInput(f"The input is not JSON: {error}.") from None
    if given is None:
        raise BadInput("null is no input: LangGraph would take it for a resume.")
    return given


def has_conversation(step: Step) -> bool:
    return "messages" in step.values or any(map(is_conversation, step.values.values()))


def last_reply(step: Step) -> str:
    """The text of the conversation's last message, if that is the agent's."""
    last = lookup(step.values, [_conversation_key(step), -1])
    return text_of(last) if role_of(last) == "ai" else ""


def calls_to_answer(step: Step, task: Task) -> list[ToolCall]:
    """The tool calls whose results a stuck task owes. Without a Send, the rows only make that likely."""
    if task.send_index is not None:
        return sent_calls(step.state.input_of(task))
    is_alone = sum(other.send_index is None for other in step.tasks) == 1
    if "Middleware." in str(task.name) or not (is_alone or "tool" in str(task.name).lower()):
        return []
    last = [value[-1] for value in step.values.values() if is_conversation(value) and role_of(value[-1])]
    return [call for message in last for call in tool_calls_of(message)]


class UserMessage(NamedTuple):
    """A user's message, at the checkpoint by which it entered the thread."""

    step: Step
    path: Path
    """To its text."""
    text: str
    later: tuple[Path, ...] = ()
    """The messages that were stored together with it, where the run kept no checkpoint in between."""

    def edited(self, text: str, head_id: str | None = None) -> Fork:
        """Goes on from the new text, on a new branch."""
        if not text.strip():
            raise BadInput("The message is empty.")
        removals = (Edit("remove", format_path(path)) for path in reversed(self.later))
        return Fork(
            self.step.thread_id,
            self.step.checkpoint_id,
            head_id=head_id,
            edits=(Edit("set", format_path(self.path), json.dumps(text)), *removals),
            as_node=START if self.later else None,
            rerun=True,
            run=True,
        )


def user_message(history: History, step: Step, near: Path | None = None) -> UserMessage:
    """The message at the path `near`, or the user's last one before that. By default, their last one at the step."""
    if history.ns:
        raise Rejected("A subgraph's messages come from its caller, not from the user.", Remedy.LEAVE_SUBGRAPH)
    if (not near or near[0] == START or near[0] not in step.values) and (typed := list(_texts_in_input(step))):
        return next((each for each in typed if near and each.path[:3] == near[:3]), typed[-1])
    key = near[0] if near and is_conversation(step.values.get(str(near[0]))) else _conversation_key(step)
    messages = step.values.get(str(key), [])
    end = near[1] + 1 if near and near[0] == key and len(near) > 1 and isinstance(near[1], int) else len(messages)
    for message in reversed(messages[:end]):
        if role_of(message) == "human" and _text_path(message) is not None:
            return _where_it_entered(history, step, str(key), message)
    raise NotFound("The user has written no message up to here.")


def message_at(history: History, index: int) -> UserMessage:
    """By its place in the head's conversation."""
    key = _conversation_key(history.head)
    count = len(history.head.values.get(key, ()))
    if not -count <= index < count:
        raise NotFound(f"There is no message {index}: the conversation has {count}.")
    return user_message(history, history.head, (key, index % count))


def _conversation_key(step: Step) -> str:
    keys = [key for key, value in step.values.items() if is_conversation(value)]
    return "messages" if "messages" in keys else next(iter(keys), "")


def _where_it_entered(history: History, step: Step, key: str, message: Value) -> UserMessage:
    index = _index_of(message, step.values[key])
    assert index is not None
    before: Step | None = None
    for ancestor in history.ancestors(step):
        if (found := _index_of(message, ancestor.values.get(key), index)) is None:
            before = ancestor
            break
        step, index = ancestor, found
    inside = _text_path(message) or ()
    text, messages = lookup(message, inside), step.values[key]
    if before and (typed := [each for each in _texts_in_input(before) if each.text == text]):
        return typed[-1]
    later = tuple((key, position) for position in range(index + 1, len(messages)))
    if later and any(value for name, value in step.values.items() if name != key):
        raise Unsupported(
            "No checkpoint is left from when this message arrived, so the rest of the state cannot be taken back to it."
        )
    return UserMessage(step, (key, index, *inside), text, later)


def _index_of(message: Value, messages: Value, likely: int | None = None) -> int | None:
    """By id. A message without one is known by its place, since a user may say the same thing twice."""
    if not isinstance(messages, list):
        return None
    if likely is None:
        return next(index for index, each in enumerate(messages) if each is message)
    if likely < len(messages) and messages[likely] == message:
        return likely
    if not message.get("id"):
        return None
    is_it = (lookup(each, ["id"]) == message["id"] and each["content"] == message["content"] for each in messages)
    return next((index for index, found in enumerate(is_it) if found), None)


def _texts_in_input(step: Step) -> Iterator[UserMessage]:
    """Input has not met the reducer yet, so a message may be any of the things that `add_messages` takes."""
    given = step.input
    for key, value in given.items() if isinstance(given, dict) else ():
        is_chat = key == "messages" or is_conversation(value) or is_conversation(step.values.get(key))
        is_list = isinstance(value, list) and _text_path(value) is None
        items = [((index,), item) for index, item in enumerate(value)] if is_list else [((), value)]
        for place, item in items if is_chat else ():
            if (inside := _text_path(item)) is not None:
                yield UserMessage(step, (START, key, *place, *inside), lookup(item, inside))


def _text_path(message: Value) -> Path | None:
    """Where the text is in a user's message. None for any other message, and for one without text."""
    match message:
        case str():
            return ()
        case ["user" | "human", str()]:
            return (1,)
        case {"content": str()} if role_of(message) == "human":
            return ("content",)
        case {"content": list(blocks)} if role_of(message) == "human":
            for index, block in enumerate(blocks):
                if isinstance(block, str) or isinstance(lookup(block, ["text"]), str):
                    return ("content", index) if isinstance(block, str) else ("content", index, "text")
    return None
