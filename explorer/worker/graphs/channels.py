"""The kinds of channel that need special care. Release 1.0 has no DeltaChannel class to test for."""

from typing import Any

from langgraph.channels import BinaryOperatorAggregate


def has_reducer(channel: Any) -> bool:
    return isinstance(channel, BinaryOperatorAggregate) or is_delta(channel)


def is_delta(channel: Any) -> bool:
    return hasattr(channel, "snapshot_frequency")
