"""From the arguments of `rehearse` to one of the library's actions."""

import json
from collections.abc import Mapping
from typing import Any

from explorer.api.actions import (
    Action,
    Fork,
    Replay,
    Reply,
    Restore,
    Resume,
    SendInput,
    edits_from,
    renames_from,
    restoring,
)
from explorer.api.masked import MASK
from explorer.api.mending import repair_of
from explorer.api.trying import Try, setting
from explorer.errors import BadInput
from explorer.mcp.calls import Call

_STOPS = ("step", "until")
_ANSWERS = ("answer", "answers", "by_position")
_EDITS = ("set", "append", "insert", "remove", "rename_node", "rename_key", "as_node", "keep_schedule")
TAKES = {
    "resume": (*_ANSWERS, "results", *_STOPS),
    "send": ("text", "input", "create", *_STOPS),
    "replay": ("checkpoint", "ns", *_ANSWERS, "task", "rerun", "new_thread", *_STOPS),
    "fork": ("checkpoint", "ns", *_EDITS, "rerun", "new_thread", "run", *_STOPS),
    "fix": ("run",),
    "restore": ("checkpoint",),
    "try": ("checkpoint", "ns", "task", "set", "model", "tools", "steps", "prompt"),
}
"""Each action's own arguments."""


def request_for(call: Call, action: str, thread: str, given: Mapping[str, Any]) -> Action | Try:
    if foreign := sorted(given.keys() - TAKES[action]):
        raise BadInput(f"{action} does not take {', '.join(foreign)}. It takes {', '.join(TAKES[action])}.")
    if MASK in json.dumps(given, ensure_ascii=False):
        raise BadInput(f"A value holds {MASK}, which would replace the real secret. Edit a narrower path.")

    def some(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if name in given}

    stops: dict[str, Any] = some("step") | {"until": tuple(given.get("until", ()))}
    checkpoint = given.get("checkpoint") or None
    if action == "send" and given.get("create"):
        return SendInput(thread, given.get("text"), **some("input", "create"), **stops)
    history = call.history(thread)
    answers = _replies(given.get("answers", {})) + ((Reply(given["answer"]),) if "answer" in given else ())
    match action:
        case "resume":
            return Resume(thread, answers=answers, results=_replies(given.get("results", {})), **stops)
        case "send":
            return SendInput(thread, given.get("text"), **some("input"), **stops)
        case "replay":
            if checkpoint is None:
                raise BadInput("replay needs a checkpoint. history lists them.")
            return Replay(thread, checkpoint, answers=answers, **some("ns", "task", "rerun", "new_thread"), **stops)
        case "fork":
            edits = edits_from(given.get("set"), given.get("append"), given.get("insert"), given.get("remove", ()))
            renames = renames_from(given.get("rename_node", ()), given.get("rename_key", ()), ())
            options = some("ns", "as_node", "keep_schedule", "rerun", "new_thread", "run")
            return Fork(thread, checkpoint, edits=edits, renames=renames, **options, **stops)
        case "fix":
            return repair_of(history, history.examine(on_step=call.tick), **some("run"))
        case "restore":
            return Restore(thread, checkpoint) if checkpoint else restoring(history, history.head, None)
    return Try(thread, checkpoint, edits=setting(given.get("set")), **some("ns", "task", "model", "tools", "steps"))


def _replies(by_target: Mapping[str, Any]) -> tuple[Reply, ...]:
    return tuple(Reply(value, target) for target, value in by_target.items())
