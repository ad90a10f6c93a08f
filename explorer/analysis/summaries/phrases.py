"""Messages and values as the phrases of a summary."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from explorer.history.threads import name_counts
from explorer.values.calls import call_text, delegation, one_line
from explorer.values.messages import ToolCall, blocks_of, role_of, tool_calls_of
from explorer.values.model import ABSENT, Value, is_unreadable
from explorer.values.paths import lookup
from explorer.values.preview import counted, preview

Kind = Literal["user", "reply", "request", "call", "result", "error", "keys", "hand-off", "note"]

_WIDTH = 120
_SHARED_WIDTH = 40
VALUE_WIDTH = 40
_LISTED = 4
_LOOK_AHEAD = 60
_AFTER_NOTICE = "\n\nTool response:\n"
_MASKED = 1500  # of a text's characters: far more than is shown


class Phrase(NamedTuple):
    kind: Kind
    text: str


NOTHING = Phrase("note", "changed nothing")

Summary = tuple[Phrase, ...]
FindCall = Callable[[str], ToolCall | None]
"""The call that has an id."""
Mask = Callable[[Value], Value]
"""Takes the secrets out. It comes before any cut, which could leave half of one unrecognised."""


def joiner(phrase: Phrase) -> str:
    """What stands between a phrase and the one before it."""
    return " → " if phrase.kind in ("result", "error") else " · "


def as_line(summary: Summary) -> str:
    return "".join(joiner(phrase) * bool(number) + phrase.text for number, phrase in enumerate(summary))


def message_phrases(messages: Sequence[Value], find_call: FindCall, mask: Mask) -> Iterator[Phrase]:
    """The messages that one step added: the user's last words, the tools that ran, and the reply."""
    if removed := [message for message in messages if role_of(message) == "remove"]:
        is_all = any(message.get("id") == "__remove_all__" for message in removed)
        yield Phrase("note", "replaced the messages" if is_all else f"removed {counted(len(removed), 'message')}")
        if is_all:
            return
    said = [message for message in messages if role_of(message) != "remove" and not _is_hand_back(message)]
    asked = max((n for n, message in enumerate(said) if role_of(message) == "human"), default=-1)
    if asked >= 0:
        yield Phrase("user", f"user: {words(said[asked], mask, _WIDTH if asked == len(said) - 1 else _SHARED_WIDTH)}")
    said = said[asked + 1 :]
    calls = {call.id or n: call for message in said for n, call in enumerate(tool_calls_of(message))}
    results = [message for message in said if role_of(message) in ("tool", "function")]
    answered = [(_call_of(result, lambda id: calls.get(id) or find_call(id)), result) for result in results]
    last = said[-1] if said and role_of(said[-1]) not in ("tool", "function") else None
    if last is None:
        yield from _results(answered, mask)
    elif answered:
        yield Phrase("call", name_counts(_name(call) for call, _ in answered))
    waiting = [call for call in calls.values() if all(call.id != done.id for done, _ in answered)]
    if last is not None and (role := role_of(last)) != "ai":
        yield Phrase("note", f"{role}: {words(last, mask, _WIDTH)}")
    elif last is not None and (not waiting or any(isinstance(block, str) for block in blocks_of(last))):
        yield Phrase("reply", words(last, mask, _SHARED_WIDTH if waiting else _WIDTH))
    if waiting:
        more = f" and {len(waiting) - _LISTED} more" if len(waiting) > _LISTED else ""
        yield Phrase("request", f"calls {', '.join(_call_text(call, mask) for call in waiting[:_LISTED])}{more}")


def words(message: Value, mask: Mask, width: int) -> str:
    """The start of a message's text, else the kinds of block that it holds."""
    blocks = blocks_of(message)
    start = " ".join(block[:_MASKED] for block in blocks[:20] if isinstance(block, str))
    # Masking is most of a summary's cost, so a text is searched further only if its first words hold a secret.
    line = one_line(start, _MASKED)
    first_words = line[: width + _LOOK_AHEAD] + line[width + _LOOK_AHEAD :].partition(" ")[0]
    if line:
        return one_line(line if mask(first_words) == first_words else mask(start), width)
    others = (block for block in blocks[:_LISTED] if not isinstance(block, str))
    kinds = (f"‹{kind}›" if (kind := lookup(b, ["type"])) is not ABSENT else preview(mask(b), width) for b in others)
    return one_line(" ".join(kinds), width) or "‹empty›"


def key_phrase(key: str, value: Value) -> str:
    """`status: "approved"`. A value that takes more than a few words is left to the inspector."""
    if is_unreadable(value):
        return f"{key} ‹{value.kind}›"
    if isinstance(value, str):
        return f'{key}: "{one_line(value, VALUE_WIDTH)}"'
    shown = "" if value is ABSENT else preview(value, VALUE_WIDTH + 1)
    return f"{key}: {shown}" if 0 < len(shown) <= VALUE_WIDTH else key


def _is_hand_back(message: Value) -> bool:
    """langgraph-supervisor adds a made-up call and its result whenever an agent returns."""
    return lookup(message, ["response_metadata", "__is_handoff_back"]) is True


def _results(answered: list[tuple[ToolCall, Value]], mask: Mask) -> Iterator[Phrase]:
    is_delegated = len(answered) > 1 and all(delegation(call) for call, _ in answered)
    listed = sorted(answered, key=lambda pair: pair[1].get("status") != "error")[:_LISTED]
    for call, result in listed:
        yield Phrase("call", _name(call) if is_delegated else _call_text(call, mask))
        text = words(_without_edit_notice(result), mask, _WIDTH if len(answered) == 1 else _SHARED_WIDTH)
        if result.get("status") == "error":
            yield Phrase("error", text if text.lower().startswith("error") else f"error: {text}")
        else:
            yield Phrase("result", text)
    if len(answered) > _LISTED:
        yield Phrase("note", f"and {len(answered) - _LISTED} more")


def _without_edit_notice(result: Value) -> Value:
    """LangChain opens the result of an edited call with a long note to the model. The summary shows the edit itself."""
    if isinstance(content := result.get("content"), str):
        notice, found, response = content.partition(_AFTER_NOTICE)
        if found and " Executed instead: " in notice:
            return {"content": response}
    return result


def _call_of(result: Value, find_call: FindCall) -> ToolCall:
    call_id = result.get("tool_call_id")
    found = find_call(call_id) if isinstance(call_id, str) else None
    return found or ToolCall(None, str(result.get("name") or "tool"), "…")


def _call_text(call: ToolCall, mask: Mask) -> str:
    return call_text(call._replace(arguments=mask(call.arguments)))


def _name(call: ToolCall) -> str:
    return one_line((delegation(call) or [call.name])[0], _SHARED_WIDTH)
