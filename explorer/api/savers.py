"""Any saver, such as Redis's or MySQL's, opened by the application's own code."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from explorer.api.database import Database
from explorer.storage import open_store
from explorer.storage.backends import SAVER_PREFIX

__all__ = ["SAVER_PREFIX", "copy_of_saver"]


@contextmanager
def copy_of_saver(spec: str, thread_id: str | None = None, *, python: str | None = None) -> Iterator[Database]:
    """A temporary copy of one thread, or of all, to read or to export. `spec` is `file.py:attr` or `module:attr`.

    `attr` is a saver, a factory or a sync or async context manager, and is loaded in the project's interpreter.
    """
    from explorer.runner.saver_rows import saver_rows
    from explorer.storage.sqlite.new_file import write_rows

    spec = spec.removeprefix(SAVER_PREFIX)
    with tempfile.TemporaryDirectory(prefix="forge-explorer-") as folder:
        write_rows(path := str(Path(folder, "copy.db")), saver_rows(spec, thread_id, python))
        store = open_store(path)
        store.name = store.as_stored().name = SAVER_PREFIX + spec
        with Database(store) as database:
            yield database
