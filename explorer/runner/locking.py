"""Keeps two explorers from running one thread of a SQLite file. In Postgres, the worker holds the server's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from explorer.errors import CannotWrite, ThreadBusy
from explorer.storage.store import Store


@contextmanager
def claim(store: Store, thread_id: str) -> Iterator[None]:
    if store.kind != "sqlite":
        yield
        return
    database = Path(str(store.location)).resolve()
    path = database.with_name(f".{database.name}.{xxh3_64_hexdigest(thread_id.encode(errors='replace'))}.lock")
    lock = FileLock(path, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise ThreadBusy(f"Another explorer is running the thread {thread_id}.") from None
    except OSError as error:
        raise CannotWrite(f"The folder of {database.name} cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        path.unlink(missing_ok=True)  # while it is held: filelock takes no lock on a file that is gone
        lock.release()
