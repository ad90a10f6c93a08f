"""Notices that a thread has moved since it was rehearsed."""

from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, CheckpointTuple

from ..errors import Refused
from .address import address
from .content import PLAIN
from .database import Saver


class StoredHeads:
    """Remembers the head of each namespace that a rehearsal relies on. Its saver rebuilds no objects."""

    def __init__(self, saver: Saver, thread_id: str) -> None:
        self.saver = saver
        self._thread_id = thread_id
        self._heads: dict[tuple[str, str], CheckpointTuple | None] = {}

    def head(self, ns: str = "", thread_id: str | None = None) -> CheckpointTuple | None:
        place = (self._thread_id if thread_id is None else thread_id, ns)
        if place not in self._heads:
            self._heads[place] = self.saver.get_tuple(address(*place))
        return self._heads[place]

    def head_id(self, ns: str = "") -> str | None:
        return head.checkpoint["id"] if (head := self.head(ns)) else None

    def check(self, saver: Saver) -> None:
        for place, head in self._heads.items():
            if _fingerprint(saver.get_tuple(address(*place))) != _fingerprint(head):
                raise moved(place[0])


def moved(thread_id: str) -> Refused:
    cause = f"The thread {thread_id} has moved since you looked at it, so nothing was written. Look again."
    return Refused(cause, kind="ThreadMoved")


def _fingerprint(head: CheckpointTuple | None) -> Any:
    if head is None:
        return None
    # A task's error, question and answers are replaced in place. Its other rows never change.
    rows = head.pending_writes or []
    return head.checkpoint["id"], [(*row[:2], row[1] in WRITES_IDX_MAP and PLAIN.dumps_typed(row[2])) for row in rows]
