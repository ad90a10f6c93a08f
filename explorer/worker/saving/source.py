"""Any saver, read for a copy."""

import copy
from collections.abc import Iterator
from typing import Any

import ormsgpack
from langgraph.checkpoint.base import CheckpointTuple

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

    def list(self, config: Any, **options: Any) -> Iterator[CheckpointTuple]:
        return map(self.portable, self.base.list(config, **options))

    def portable(self, saved: CheckpointTuple) -> CheckpointTuple:
        checkpoint = with_transcripts(self.base, saved)
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        texts = as_text(versions, checkpoint["versions_seen"], lambda name: PLAIN.dumps_typed(values.get(name))[1])
        return saved._replace(checkpoint=checkpoint | texts)


class _VerbatimButForTranscripts(VerbatimSerializer):
    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        value = super().loads_typed(data)
        if isinstance(value, ormsgpack.Ext) and _outermost_code(data) == _TRANSCRIPT_REF:
            return self._inner.loads_typed(data)
        return value


def _outermost_code(data: tuple[str, bytes]) -> Any:
    return ormsgpack.unpackb(data[1], ext_hook=lambda code, _: code)
