"""Reads a head without rebuilding its objects. Finished threads that name the same things get the same verdict."""

import functools
import json
from collections.abc import Hashable
from typing import Any, NamedTuple

from langgraph.channels import AnyValue, BinaryOperatorAggregate, EphemeralValue, LastValue, Topic, UntrackedValue
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol

from .. import compat
from ..conventions import INTERRUPT, JOIN, SENDS, START, TRIGGER_PREFIXES, config_in
from ..errors import Refused
from ..graphs.fit import FIRST_STABLE_FORMAT
from ..graphs.loading import Graph
from ..saving.address import address
from ..saving.content import unpack
from ..saving.database import Database

_LIBRARIES = ("langchain_core.", "builtins.", "datetime.", "decimal.", "uuid.")
"""A deploy changes none of these classes, so their values need not be loaded."""
_SELF_CONTAINED = (AnyValue, BinaryOperatorAggregate, EphemeralValue, LastValue, Topic, UntrackedValue)


class Glance(NamedTuple):
    stored: dict[str, Any]
    """The config of the thread's last run."""
    shape: Hashable | None
    """All that the verdict depends on. None if the thread has work left, or holds the application's classes."""


class _InertSerializer(SerializerProtocol):
    def __init__(self) -> None:
        self.classes: set[tuple[str, str]] = set()
        self.is_sealed = False
        """Whether a blob was encrypted, pickled or JSON, which hides its classes."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        raise NotImplementedError

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        if data[0] == "msgpack":
            return unpack(data[1], self._object)
        self.is_sealed |= data[0] not in ("null", "bytes")
        return json.loads(data[1]) if data[0] == "json" else None

    def _object(self, code: int, payload: bytes) -> Any:
        parts = unpack(payload, self._object)
        if code >= compat.ARRAY:
            self.is_sealed = True
            return None
        self.classes.add((parts[0], parts[1]))
        return _Object(parts[1], bool(parts[2]))


class _Object(NamedTuple):
    name: str
    is_filled: bool


class Shapes:
    def __init__(self, database: Database) -> None:
        self._serde = _InertSerializer()
        self._saver = database.reader(self._serde)

    def glance(self, thread_id: str) -> Glance:
        self._serde.classes, self._serde.is_sealed = set(), False
        saved = self._saver.get_tuple(address(thread_id))
        if saved is None:
            raise Refused("it has checkpoints only in other namespaces")
        if saved.checkpoint and saved.checkpoint["ts"].endswith("Z"):  # Python writes an offset
            raise Refused("LangGraph.js wrote it, and only Python graphs can be loaded")
        shape = None if self._serde.is_sealed or saved.pending_writes else self._shape(saved)
        metadata: dict[str, Any] = {**saved.metadata}
        # An edit may have been made without the config.
        while saved and saved.parent_config and saved.metadata.get("source") in ("update", "fork"):
            saved = self._saver.get_tuple(saved.parent_config)
            metadata = {**(saved.metadata if saved else {}), **metadata}
        return Glance(config_in(metadata), shape)

    def _shape(self, saved: CheckpointTuple) -> tuple[Any, ...] | None:
        classes, checkpoint = frozenset(self._serde.classes), saved.checkpoint
        values, versions, seen = (
            checkpoint["channel_values"],
            checkpoint["channel_versions"],
            checkpoint["versions_seen"],
        )
        if checkpoint["v"] <= FIRST_STABLE_FORMAT or not _are_libraries(classes):
            return None
        if any(_schedules(name, value) for name, value in values.items()):
            return None
        passed = seen.get(INTERRUPT, {})
        counters: Any = saved.metadata.get("counters_since_delta_snapshot") or ()
        return (
            tuple(versions),
            tuple((name, value.name if type(value) is _Object else type(value)) for name, value in values.items()),
            tuple(name for name, version in passed.items() if versions.get(name) == version),
            tuple(node for node, triggers in seen.items() if triggers),
            tuple(counters),
            classes,
        )


@functools.cache
def _are_libraries(classes: frozenset[tuple[str, str]]) -> bool:
    return all(f"{module}.".startswith(_LIBRARIES) for module, _ in classes)


def _schedules(channel: str, value: Any) -> bool:
    if channel == SENDS:
        return bool(value)
    if not channel.startswith((START, *TRIGGER_PREFIXES)):
        return False
    # A join keeps the set of the nodes that have arrived, and a deferred one pairs it with a flag.
    arrived = value[0] if type(value) is list and value else value
    return not channel.startswith(JOIN) or getattr(arrived, "is_filled", True)


def goes_by_shape(graph: Graph) -> bool:
    """False if the graph looks at values: it validates them, or folds them from earlier checkpoints."""
    channels = (channel for name, channel in graph.channels.items() if not name.startswith(TRIGGER_PREFIXES))
    # A managed value, such as `remaining_steps`, stands there as its class.
    is_plain = all(isinstance(channel, (*_SELF_CONTAINED, type)) for channel in channels)
    return is_plain and not any(node.mapper for node in graph.nodes.values())
