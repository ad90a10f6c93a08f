"""The secrets in a thread's metadata and in the environment, which its errors and questions may repeat."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from explorer.errors import SetupProblem
from explorer.storage.store import Store
from explorer.values.decode import decode


def secrets_by_thread(store: Store, thread_ids: Sequence[str], *, thorough: bool = False) -> dict[str, set[str]]:
    """From the whole thread: an edit's checkpoint has no config, and a run may resume with another one."""
    found: dict[str, set[str]] = {thread_id: set(_of_environment(store, thorough)) for thread_id in thread_ids}
    known: dict[bytes, set[str]] = {}
    for thread_id, metadata in store.run_metadata(thread_ids, thorough=thorough):
        if metadata not in known:
            known[metadata] = secrets_of_row(metadata)
        found.setdefault(thread_id, set()).update(known[metadata])
    for thread_id, run in store.last_runs(thread_ids).items():
        found[thread_id] |= secrets_of_row(run.context)
    return found


@lru_cache(maxsize=2)
def _of_environment(store: Store, with_project: bool) -> tuple[str, ...]:
    """Only those that are unlike a word, since nothing says that this thread was ever given them."""
    from explorer.values.secret_names import is_distinctive
    from explorer.values.secrets import secrets_of

    settings = [shell_variables()]
    if with_project:
        from explorer.manifest import manifest_for, variables

        with suppress(SetupProblem):  # a broken manifest is for actions to report
            settings.append(variables(manifest_for(store.location)))
    return tuple(filter(is_distinctive, secrets_of(settings)))


def shell_variables() -> dict[str, str]:
    """Those that may hold a secret. A path is none, though `PWD` and `SSH_AUTH_SOCK` are named like one."""
    return {name: value for name, value in os.environ.items() if not (value.startswith("/") and os.path.exists(value))}  # noqa: PTH110


def secrets_of_row(metadata: bytes | None) -> set[str]:
    from explorer.values.secrets import secrets_of_metadata  # most commands never need it

    return set(secrets_of_metadata(decode("json", metadata)))


class ThreadSecrets:
    """Reads them when they are first needed, which for most threads is never."""

    def __init__(self, store: Store, thread_id: str) -> None:
        self._store, self._thread_id = store, thread_id
        self._known: tuple[str, ...] | None = None

    def read_all(self) -> tuple[str, ...]:
        """Also those of old, large rows, which browsing skips. For text that will leave the machine."""
        self._known = tuple(secrets_by_thread(self._store, [self._thread_id], thorough=True)[self._thread_id])
        return self._known

    def adopt(self, secrets: Sequence[str]) -> None:
        """Takes what an earlier `read_all` of the same thread found."""
        self._known = tuple(secrets)

    def known(self, metadata: bytes | None = None) -> tuple[str, ...]:
        """`metadata` is that of the row at hand, which may be too new or too large to have been read."""
        if self._known is None:
            self._known = tuple(secrets_by_thread(self._store, [self._thread_id])[self._thread_id])
        if metadata and (more := secrets_of_row(metadata).difference(self._known)):
            self._known += tuple(more)
        return self._known
