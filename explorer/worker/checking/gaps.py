"""Notices when a router reads a setting that the thread has not stored, so that its answer would be a guess."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ..errors import is_plumbing
from ..graphs.context import settle_context
from ..graphs.context_reads import guarding_context
from ..graphs.run_config import settle_config
from ..graphs.thread import LoadedThread
from ..protocol import Target
from ..remedies import Advice, Remedy


class Gaps:
    """The config and the context of one stored run, as an action would settle them."""

    def __init__(self, thread: LoadedThread, target: Target, stored: dict[str, Any]) -> None:
        self.stored = stored
        target = target._replace(config=target.config._replace(stored=stored, metadata=stored))
        _, limit, conflicts = settle_config(thread, target.config)
        thread.context, thread.is_context_unknown = None, False
        _, fields = settle_context(thread, target)
        self.configurable, self.metadata = thread.configurable, {**thread.metadata, **stored}
        self.recursion_limit, self.is_limit_given = limit.value, limit.source == "given"
        self._lacks_context = bool(fields or thread.is_context_unknown)
        self.context = None if self._lacks_context else thread.context
        self.disputed = {conflict.key for conflict in conflicts}
        self.unsettled: Advice | None = None
        """Set once a router has read what only the user can say."""
        self.absent: Advice | None = None
        """Set once it has looked for a key that the application may or may not have given."""

    @contextmanager
    def watching(self, config: Any) -> Iterator[Any]:
        """Gives the config for one task's routers."""
        self.unsettled = self.absent = None
        with guarding_context(self._reads_context) if self._lacks_context else nullcontext():
            yield {**config, "configurable": _WatchedConfig(self, config["configurable"])}

    def reads_config(self, key: object, present: Collection[object]) -> None:
        if key in self.disputed:
            text = f"A router reads the config's {key}, on which the thread and today's code differ."
            self.unsettled = Advice(text, Remedy.CHOOSE_CONFIG, str(key))
        elif key not in present:
            text = f"A router reads the config's {key}, which the thread has not stored."
            self.absent = Advice(text, Remedy.GIVE_WITHHELD, str(key))

    def _reads_context(self, place: str) -> LookupError:
        text = f"The router {place} reads the context, which LangGraph does not store."
        self.unsettled = Advice(text, Remedy.GIVE_CONTEXT_OR_NONE)
        return LookupError(text)


def _is_users_call() -> bool:
    return not is_plumbing(sys._getframe(2).f_globals.get("__name__", ""))


class _WatchedConfig(dict[str, Any]):
    def __init__(self, gaps: Gaps, values: dict[str, Any]) -> None:
        super().__init__(values)
        self._gaps = gaps

    def __getitem__(self, key: str) -> Any:
        if _is_users_call():
            self._gaps.reads_config(key, self.keys())
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        if _is_users_call():
            self._gaps.reads_config(key, self.keys())
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        if _is_users_call():
            self._gaps.reads_config(key, self.keys())
        return super().get(key, default)

    def copy(self) -> "_WatchedConfig":
        return _WatchedConfig(self._gaps, self)
