"""Names the value that a saver cannot store. Its own error gives only a type, or a line of SQL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..editing.objects import fields_of
from ..errors import Refused
from ..saving.database import Saver
from ..saving.forwarding import ForwardingSaver, Writes

_DEEPEST = 50
_ONLY_DATA = (
    "Return plain data instead, and keep the object in the run's context or in an UntrackedValue. "
    "Then resume the thread."
)


class ExplainingSaver(ForwardingSaver):
    """`settle` hears of each task whose output was stored, or why it was not. It returns the task's name."""

    def __init__(self, base: Saver, settle: Callable[[str | None, str | None], str | None]) -> None:
        super().__init__(base)
        self._settle = settle
        self._refusal: Refused | None = None
        self._lock = threading.Lock()

    def put_writes(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str = "") -> None:
        try:
            super().put_writes(config, writes, task_id, task_path)
        except Exception as error:
            if not (found := _unserialisable(self.serde, writes)):
                raise
            raise self._refuse(task_id, found) from error
        self._settle(task_id, None)

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        if self._refusal:  # the step would count as finished, without that task's output
            raise self._refusal
        with self._explaining(checkpoint["channel_values"]):
            return super().put(config, checkpoint, metadata, new_versions)

    def _refuse(self, task_id: str | None, found: str) -> Refused:
        """A task's writes and the next checkpoint are stored side by side, so either may fail first."""
        with self._lock:
            name = self._settle(task_id, f"it returned {found}")
            subject = f"{name} returned" if name else "The state holds"
            self._refusal = self._refusal or Refused(f"{subject} {found}. {_ONLY_DATA}")
            return self._refusal

    @contextmanager
    def _explaining(self, values: dict[str, Any]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if found := _unserialisable(self.serde, list(values.items())):
                raise self._refuse(None, found) from error
            keys = [key for key, value in values.items() if isinstance(value, str) and "\0" in value]
            if keys and "\\u0000" in str(error):
                raise Refused(
                    f"{keys[0]} holds a NUL byte, which Postgres cannot store. A resume would use that output again. "
                    "Replace the task's result, or make its node leave the NUL out and mend the thread."
                ) from error
            raise


def can_store(serde: SerializerProtocol, value: Any) -> bool:
    try:
        serde.dumps_typed(value)
    except Exception:
        return False
    return True


def _unserialisable(serde: SerializerProtocol, items: Writes) -> str | None:
    for path, value in items:
        if can_store(serde, value):
            continue
        for _ in range(_DEEPEST):
            inner = next((part for part in _parts(value) if not can_store(serde, part[1])), None)
            if inner is None:
                break
            path, value = path + inner[0], inner[1]
        kind = type(value)
        name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
        return f"a value that cannot be serialised: {path} is a {name}"
    return None


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """Each with its step in a path."""
    if isinstance(value, list | tuple | set | frozenset):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
        return
    for key, item in (value if isinstance(value, dict) else fields_of(value) or {}).items():
        yield f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{key!r}]", item
