"""The kinds of channel that need special care."""

from collections.abc import Sequence
from typing import Any

from langgraph.channels import BinaryOperatorAggregate, Topic
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.pregel import Pregel
from langgraph.types import Send

from .. import compat
from ..conventions import SENDS


class _UncopiedTopic(Topic[Any]):
    def get(self) -> Sequence[Any]:
        return self.checkpoint() or super().get()


def with_uncopied_sends(graph: Pregel[Any, Any, Any, Any]) -> Pregel[Any, Any, Any, Any]:
    """A twin for rehearsing. LangGraph copies the list of Sends for each Send, which takes quadratic time."""
    return compat.graph_with(graph, channels={**graph.channels, SENDS: _UncopiedTopic(Send)})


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
