"""Any saver, such as Redis's or MySQL's, opened by the application's own code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from explorer.api.database import Database
from explorer.storage.backends import SAVER_PREFIX
from explorer.storage.encryption import Decrypting
from explorer.storage.store import Store

__all__ = ["SAVER_PREFIX", "copy_of_saver"]


@contextmanager
def copy_of_saver(spec: str, thread_id: str | None = None, *, python: str | None = None) -> Iterator[Database]:
    """A temporary copy of one thread, or of all, to read or to export. `spec` is `file.py:attr` or `module:attr`.

    `attr` is a saver, a factory or a sync or async context manager, and is loaded in the project's interpreter.
    """
    from explorer.runner.saver_rows import saver_rows
    from explorer.storage.saver.spool import SpoolStore

    spec = spec.removeprefix(SAVER_PREFIX)
    spool = SpoolStore(SAVER_PREFIX + spec)
    try:
        for row, is_encrypted in saver_rows(spec, thread_id, python):
            spool.has_encrypted_metadata |= is_encrypted
            spool.add(row)
        with Database(cast(Store, Decrypting(spool))) as database:
            yield database
    finally:
        spool.discard()
