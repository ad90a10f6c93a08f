"""What a check says of each thread."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, get_args

from explorer.errors import Advice
from explorer.runner.drift import Mend, mends_in
from explorer.storage.packed import grouped
from explorer.worker.protocol import VerdictName

VERDICTS: tuple[VerdictName, ...] = get_args(VerdictName)
"""The worst first."""


class Verdict(NamedTuple):
    thread_id: str
    verdict: VerdictName
    checkpoint_id: str | None
    """The head or, for a step of the history, the checkpoint from which that step started."""
    ns: str
    graph: str | None
    """The graph that it was held against."""
    advice: tuple[Advice, ...]

    @property
    def reason(self) -> str | None:
        return " ".join(each.text for each in self.advice) or None

    @property
    def mends(self) -> list[Mend]:
        """What one fork needs to carry the thread over."""
        return mends_in(self.advice)

    def to_json(self) -> dict[str, Any]:
        keys = ("thread_id", "verdict", "reason", "checkpoint_id", "ns", "graph")
        return {**{key: getattr(self, key) for key in keys}, "mends": [mend._asdict() for mend in self.mends]}


Group = Sequence[Verdict]
"""Threads with the same verdict, for the same reason."""


def by_reason(verdicts: Iterable[Verdict]) -> list[Group]:
    """The worst and the largest first."""
    groups = grouped(verdicts, lambda each: (each.verdict, each.advice, each.advice and each.graph))
    return sorted(groups.values(), key=lambda group: (VERDICTS.index(group[0].verdict), -len(group)))
