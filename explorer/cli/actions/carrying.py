"""Spells out the command that carries a thread over a deploy."""

import shlex

from explorer.api.actions import Action, Fork, Settings
from explorer.api.plan import GraphChanged, mends_in
from explorer.errors import Advice, Remedy

_NEEDS_NO_MORE_WORDS = (Remedy.RENAME_NODE, Remedy.RENAME_KEY, Remedy.RENAME_CLASS, Remedy.SET_KEY)


def add_command(changed: GraphChanged, location: str, action: Action, settings: Settings) -> None:
    """The command repeats the renames that the action had already."""
    if not (mends := mends_in(changed.advice)):
        return
    words = ["forge-explorer", "fork", location, action.thread_id]
    words += filter(None, [getattr(action, "checkpoint", None)])
    if isinstance(action, Fork):
        words += (word for each in action.renames for word in (f"--rename-{each.kind}", f"{each.old}={each.new}"))
        for edit in action.edits:
            words += f"--{edit.operation}", edit.path if edit.operation == "remove" else f"{edit.path}={edit.text}"
    for option, text in mends:
        words += f"--{option.replace('_', '-')}", f"{text}=VALUE" if option == "set" else text
    for option, value in (("--graph", settings.graph), ("--python", settings.python)):
        words += (option, value) if value else ()
    causes = (Advice(each.text) if each.remedy in _NEEDS_NO_MORE_WORDS else each for each in changed.advice)
    changed.advice = (*causes, Advice(f"To carry the thread over: {shlex.join(words)}"))
