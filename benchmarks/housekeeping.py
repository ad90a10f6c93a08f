"""Times `size`, `export` and `prune` on copies of the large files, and takes their peak memory.

While a file is pruned, an application writes to it; its slowest write is reported.
For Postgres: python -m benchmarks.housekeeping FLEET_FILE
"""

import contextlib
import itertools
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import measure


@contextlib.contextmanager
def _writer(path: str) -> Iterator[list[float]]:
    """Commits a row every few milliseconds, with the timeout of LangGraph's saver."""
    waits: list[float] = []
    stop = threading.Event()

    def write() -> None:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
            for number in itertools.takewhile(lambda _: not stop.wait(0.02), itertools.count()):
                began = time.perf_counter()
                try:
                    connection.execute("INSERT INTO writes VALUES ('live', '', '', '', '', ?, '', '', '')", [number])
                finally:
                    waits.append(time.perf_counter() - began)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits
    finally:
        stop.set()
        thread.join()


def run(title: str, location: str, thread_id: str, *, is_file: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(f"{title}: size {measure.explorer('size', location, '--json', runs=1)}")
        print(f"{title}: export {measure.explorer('export', location, thread_id, Path(folder, 'out.db'), runs=1)}")
    prune = ("prune", location, "--older-than", "0", "--yes", "--json")
    with _writer(location) if is_file else contextlib.nullcontext([]) as waits:
        pruning = measure.explorer(*prune, runs=1)
    print(f"{title}: prune {pruning}" + (f"; slowest of {len(waits)} writes {max(waits):.2f} s" if waits else ""))
    if not is_file:
        print(f"{title}: second prune, which frees the old values {measure.explorer(*prune, runs=1)}")
    else:
        vacuuming = measure.explorer(*prune, "--vacuum", runs=1)
        print(f"{title}: vacuum {vacuuming}; {Path(location).stat().st_size / 1e6:.0f} MB are left")


def main(folder: Path) -> None:
    for name, thread_id in (("fleet", "ticket-0"), ("long", "long")):
        with tempfile.TemporaryDirectory() as scratch:
            run(name, shutil.copy(folder / f"{name}.db", scratch), thread_id, is_file=True)


if __name__ == "__main__":
    from benchmarks.postgres import fleet_in_postgres

    measure.compile_bytecode()
    with fleet_in_postgres(sys.argv[1]) as database:
        run("fleet in Postgres", database.location, "ticket-0", is_file=False)
