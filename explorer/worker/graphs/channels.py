"""The kinds of channel that need special care."""

from typing import Any

from langgraph.channels import BinaryOperatorAggregate
from langgraph.checkpoint.base import CheckpointTuple

from .. import compat


def has_reducer(channel: Any) -> bool:
    return isinstance(channel, BinaryOperatorAggregate) or is_delta(channel)


def is_delta(channel: Any) -> bool:
    return isinstance(channel, compat.delta_channel_class() or ())


def unstored_deltas(saved: CheckpointTuple) -> list[str]:
    """The DeltaChannels whose values the checkpoint leaves to its ancestors' writes."""
    counters: Any = saved.metadata.get("counters_since_delta_snapshot") or {}
    return sorted(
        (counters.keys() & saved.checkpoint["channel_versions"].keys()) - saved.checkpoint["channel_values"].keys()
    )
