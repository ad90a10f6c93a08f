"""What happened once, in a form that is the same in every copy of a thread."""

from typing import Literal

import msgspec
from xxhash import xxh3_64_intdigest

Kind = Literal["run", "failure", "time", "tool call", "tool error", "reply", "unstored", "unreadable"]


class Fact(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    kind: Kind
    key: int
    """Facts with the same key are counted once."""
    name: str = ""
    """A node, a tool or a model."""
    inside: tuple[str, ...] = ()
    """The nodes or subagents around it, outermost first."""
    seconds: float = 0.0
    tokens: tuple[int, int] | None = None
    message: int = 0
    """The message that it comes from, in whichever thread that is."""
    is_given: bool = False
    """The message came as input, so it counts only if no chosen thread made it."""


def digest(*parts: object) -> int:
    """Unlike `hash`, it is the same in every process."""
    return xxh3_64_intdigest(repr(parts).encode())
