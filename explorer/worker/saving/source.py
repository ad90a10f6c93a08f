"""Any saver, read for a copy."""

import copy
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

import ormsgpack
from langgraph.checkpoint.base import CheckpointTuple

from ..conventions import ERROR
from .address import address, checkpoint_in, namespace_in
from .content import PLAIN
from .database import Saver
from .forwarding import ForwardingSaver
from .serializers import VerbatimSerializer
from .transcripts import with_transcripts
from .versions import as_text

_TRANSCRIPT_REF = 8  # LangGraph's msgpack extension type


class Source(ForwardingSaver):
    """Reads objects without rebuilding them where it can, and lists checkpoints as the SQLite saver can hold them."""

    def __init__(self, saver: Saver) -> None:
        if type(saver.serde) is type(PLAIN):
            saver = copy.copy(saver)
            saver.serde = _VerbatimButForTranscripts(saver.serde)
        super().__init__(saver)
        self._ids: Sequence[str] = ()

    def list(self, config: Any, **options: Any) -> Iterator[CheckpointTuple]:
        """A page of one namespace. It takes only ids from the saver's listing.

        Redis's saver ignores `before`, lists the root with every other namespace, and leaves objects as dicts there.
        """
        thread_id, ns, before = config["configurable"]["thread_id"], namespace_in(config), options.get("before")
        if before is None:
            listed = (saved.config for saved in self.base.list(config))
            self._ids = sorted(str(checkpoint_in(place)) for place in listed if namespace_in(place) == ns)
        end = len(self._ids) if before is None else bisect_left(self._ids, str(checkpoint_in(before)))
        page = self._ids[max(end - (options.get("limit") or end), 0) : end]
        fetched = (self.base.get_tuple(address(thread_id, ns, found)) for found in reversed(page))
        return map(self.portable, filter(None, fetched))

    def portable(self, saved: CheckpointTuple) -> CheckpointTuple:
        checkpoint = with_transcripts(self.base, saved)
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        texts = as_text(versions, checkpoint["versions_seen"], lambda name: PLAIN.dumps_typed(values.get(name))[1])
        writes = [
            (*write[:2], _error_as_text(write[2])) if write[1] == ERROR else write
            for write in saved.pending_writes or ()
        ]
        return saved._replace(checkpoint=checkpoint | texts, pending_writes=writes)


def _error_as_text(error: Any) -> Any:
    """Redis's saver keeps a description of the error's class, without its message. The others keep its `repr`."""
    match error:
        case {"lc": 2, "type": "constructor", "id": [*_, str(name)]}:
            return f"{name}()"
    return error


class _VerbatimButForTranscripts(VerbatimSerializer):
    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        value = super().loads_typed(data)
        if isinstance(value, ormsgpack.Ext) and _outermost_code(data) == _TRANSCRIPT_REF:
            return self._inner.loads_typed(data)
        return value


def _outermost_code(data: tuple[str, bytes]) -> Any:
    return ormsgpack.unpackb(data[1], ext_hook=lambda code, _: code)
