"""Times the explorer on 270,000 threads in Postgres, directly and over a link with a round trip of 30 ms.

Usage: python -m benchmarks.production FOLDER [--memory] [--indexes]
The first run builds 8 GB of data in the folder, and later ones use it again.
  --memory    instead, run every command that reads all threads, for its peak memory
  --indexes   instead, time what the two optional indexes help, and drop them again
"""

import statistics
import sys
import tempfile

import psycopg

from benchmarks import measure
from benchmarks.production_data import DATABASE, production_server
from benchmarks.terminal import Terminal
from tests.support.slow_link import SlowLink

SCRIPT = """
import sys, msgspec, psycopg
with psycopg.connect(sys.argv[1], autocommit=True) as connection:
    for thread_id, error in connection.execute('''
        SELECT thread_id, blob FROM checkpoint_writes w
        WHERE channel = '__error__' AND checkpoint_ns = '' AND checkpoint_id = (
            SELECT max(checkpoint_id) FROM checkpoints c WHERE c.thread_id = w.thread_id AND c.checkpoint_ns = ''
        )'''):
        print(thread_id, msgspec.msgpack.decode(error))
"""
INDEXES = {
    "stuck_writes": "checkpoint_writes (thread_id) WHERE channel IN ('__error__', '__interrupt__')",
    "newest_checkpoints": """checkpoints ((checkpoint_id::text COLLATE "C"))""",
}
_A_THREAD = "[0-9a-f]{8}…"
_STUCK = r"(?s)2,700 failed.{0,40}8,100 interrupted"
_GRAPH = "--graph", "benchmarks/workloads.py:desk"


def _command(link: SlowLink, label: str, *arguments: object, runs: int = 1) -> measure.Measurement:
    link.reset()
    took = measure.explorer(*arguments, runs=runs)
    crossed = f", {link.round_trips // runs} round trips, {link.received / runs / 1e6:.1f} MB sent"
    print(f"{label}: {took}{crossed if link.round_trips else ''}", flush=True)
    return took


def _screen_start(url: str) -> tuple[float, float]:
    """Seconds until the first threads, and until the counts of the failed and the interrupted ones are whole."""
    samples = []
    for _ in range(3):
        with Terminal("-m", "explorer", url) as terminal:
            samples.append((terminal.wait_for(_A_THREAD), terminal.wait_for(_STUCK)))
    first, stuck = map(statistics.median, zip(*samples, strict=True))
    return first, stuck


def _against_the_script(link: SlowLink) -> None:
    url = link.url(DATABASE)
    measure.explorer("threads", url, "--json", "--status", "failed", runs=1)  # fills the page cache
    link.reset()
    script = measure.python("-c", SCRIPT, url, runs=5)
    print(f"the script, over the link: {script}, {link.round_trips // 5} round trips")
    failed = _command(link, "threads --status failed", "threads", url, "--json", "--status", "failed", runs=5)
    print(f"  {failed.seconds / script.seconds:.1f}× the script's time")
    _command(link, "threads --limit 20", "threads", url, "--json", "--limit", 20, runs=3)
    for label, seconds in zip(("first screen", "counts of failed and interrupted"), _screen_start(url), strict=True):
        print(f"{label}: {seconds:.2f} s, {seconds / script.seconds:.1f}× the script's time", flush=True)


def _times(link: SlowLink, direct: str) -> None:
    url = link.url(DATABASE)
    measure.explorer("threads", direct, "--json", runs=1)  # fills the page cache
    _against_the_script(link)
    near = _command(link, "all threads, directly", "threads", direct, "--json")
    far = _command(link, "all threads, over the link", "threads", url, "--json")
    print(f"  {far.seconds / near.seconds:.2f}× the direct time")
    for choice in ("--status pending", "--where user_id=7", "--since 90d --limit 1000"):
        _command(link, f"threads {choice}", "threads", url, "--json", *choice.split())
    with psycopg.connect(direct) as connection:
        sql = "SELECT thread_id FROM checkpoint_writes WHERE channel = '__error__' LIMIT 1"
        [(thread_id,)] = connection.execute(sql)
    for command in ("history", "show"):
        _command(link, f"{command} of a failed thread", command, url, thread_id, "--json", runs=3)
    with Terminal("-m", "explorer", url) as terminal:
        loaded = terminal.wait_for("● live", 300)
        print(f"the whole list on the screen: {loaded:.1f} s, {terminal.peak_megabytes:.0f} MB")
        terminal.wait_for_quiet(1)
        link.reset()
        terminal.press("j")
        terminal.wait_for_quiet(0.6)
        print(f"opening a thread: {terminal.last_paint:.2f} s, {link.round_trips} round trips with the polls")


def _memory(link: SlowLink, direct: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for command, *rest in (
            ["threads"],
            ["threads", "--json", "--titles"],
            ["threads", "--json", "--group"],
            ["doctor", "--json"],
            ["stats", "--json"],
            ["search", "no such text", "--json"],
            ["size", "--json"],
            ["check", "--json", *_GRAPH],
            ["prune", "--older-than", "1d", "--dry-run", "--json"],
            ["delete", "--older-than", "1d", "--dry-run", "--json"],
            ["export", "--all", f"{folder}/all.db", "--dry-run", "--json"],
        ):
            _command(link, " ".join([command, *rest]), command, direct, *rest)
    with Terminal("-m", "explorer", direct) as terminal:
        terminal.wait_for("● live", 300)
        terminal.press("c")
        terminal.wait_for("259,200 done")
        terminal.press("/refund\r")  # Enter leaves the field, whose blinking cursor would never be quiet
        terminal.wait_for_quiet(10)
        print(f"the screen, grouped and filtered by every title: {terminal.peak_megabytes:.0f} MB")


def _with_indexes(link: SlowLink, direct: str) -> None:
    with psycopg.connect(direct, autocommit=True) as connection:
        for name, definition in INDEXES.items():
            connection.execute(f"CREATE INDEX {name} ON {definition}")
            [(size,)] = connection.execute("SELECT pg_relation_size(%s::regclass)", [name])
            print(f"{name}: {size / 1e6:.1f} MB")
    _against_the_script(link)


def _drop_indexes(direct: str) -> None:
    with psycopg.connect(direct, autocommit=True) as connection:
        connection.execute(f"DROP INDEX IF EXISTS {', '.join(INDEXES)}")


def main(folder: str, option: str = "") -> None:
    work = {"": _times, "--memory": _memory, "--indexes": _with_indexes}[option]
    measure.compile_bytecode()
    with production_server(folder) as server, SlowLink(server) as link:
        _drop_indexes(server.url(DATABASE))  # those of a run that was killed
        work(link, server.url(DATABASE))
        _drop_indexes(server.url(DATABASE))


if __name__ == "__main__":
    main(*sys.argv[1:])
