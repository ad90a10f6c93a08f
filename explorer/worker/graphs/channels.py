"""The kinds of channel that need special care."""

from typing import Any

from langgraph.channels import BinaryOperatorAggregate

from .. import compat


def has_reducer(channel: Any) -> bool:
    return isinstance(channel, BinaryOperatorAggregate) or is_delta(channel)


def is_delta(channel: Any) -> bool:
    return isinstance(channel, compat.delta_channel_class() or ())
