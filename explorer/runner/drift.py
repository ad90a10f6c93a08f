"""The refusal of a thread whose graph has changed under it, and the fork that would mend it."""

from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import Advice, Rejected, Remedy
from explorer.worker.protocol import Drift

_OPTIONS = {
    Remedy.RENAME_NODE: "rename_node",
    Remedy.DROP_NODE: "rename_node",
    Remedy.RENAME_KEY: "rename_key",
    Remedy.RENAME_CLASS: "rename_class",
    Remedy.REMOVE_KEY: "remove",
    Remedy.SET_KEY: "set",
    Remedy.GO_ON_AFTER: "as_node",
}


class Mend(NamedTuple):
    option: str
    """A keyword of `Thread.fork`."""
    text: str
    """Such as `review=approve`. For `set`, only the key."""


def mends_in(advice: Sequence[Advice]) -> list[Mend]:
    return list(dict.fromkeys(Mend(_OPTIONS[each.remedy], each.subject) for each in advice if each.remedy in _OPTIONS))


class GraphChanged(Rejected):
    """The graph is the thread's own, but has changed so that the action would go wrong."""

    def __init__(self, drifts: Sequence[Drift]) -> None:
        self.drifts = tuple(drifts)
        super().__init__("\n".join(drift.advice.text for drift in drifts), drifts[0].advice.remedy)
        self.advice = tuple(dict.fromkeys(drift.advice for drift in drifts))
