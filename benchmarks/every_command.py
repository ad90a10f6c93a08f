"""Every command and its library call, on a few agents' threads and on their whole fleet.

A command is a whole process with `--json`. A call is timed from `explorer.open` to `close`, in this process.
Those that write get a copy of the file. Each figure is of one run.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import explorer
from benchmarks import measure
from benchmarks.baselines import grep, state_loop

GRAPH = {"graph": "benchmarks.agents:assistant", "python": sys.executable}
_GRAPH = f"--graph {GRAPH['graph']} --python {GRAPH['python']}"


class Job(NamedTuple):
    command: str
    """DB stands for the file, and OUT for a folder to write into."""
    call: Callable[[explorer.Database, Path], object]
    writes: bool = False


def jobs(thread: str, first: str, step: str, head: str) -> dict[str, Job]:
    """`step` is a checkpoint at which the model runs."""

    def history(db):
        return db.history(thread)

    return {
        "threads": Job("threads DB", lambda db, _: db.threads()),
        "threads --titles": Job("threads DB --titles", lambda db, _: db.titles(db.threads())),
        "history": Job(f"history DB {thread}", lambda db, _: [each.summary for each in history(db)]),
        "show": Job(f"show DB {thread}", lambda db, _: history(db).head.values),
        "diff": Job(f"diff DB {thread} {first} {head}", lambda db, _: list(history(db).diff(first, head))),
        "blame": Job(f"blame DB {thread} messages[0]", lambda db, _: list(history(db).blame("messages[0]"))),
        "search, no hit": Job("search DB zebra", lambda db, _: list(db.search("zebra"))),
        "search, a few hits": Job("search DB outage!", lambda db, _: list(db.search("outage!"))),
        "doctor": Job("doctor DB", lambda db, _: list(db.findings())),
        "stats": Job("stats DB", lambda db, _: db.stats()),
        "report": Job(f"report DB {thread}", lambda db, _: db.thread(thread).report()),
        "check": Job(f"check DB {_GRAPH}", lambda db, _: list(db.check(**GRAPH))),
        "try": Job(
            f"try DB {thread} {step} --yes {_GRAPH}", lambda db, _: db.thread(thread).try_step(step, **GRAPH).run()
        ),
        "capture": Job(
            f"capture DB {thread} {step} --to OUT/test_step.py {_GRAPH}",
            lambda db, out: db.thread(thread).capture(step, to=out / "test_step.py", **GRAPH),
        ),
        "export": Job(
            f"export DB {thread} OUT/one.db", lambda db, out: db.thread(thread).export(str(out / "one.db")).run()
        ),
        "export --all": Job("export DB --all OUT/all.db", lambda db, out: db.export(str(out / "all.db")).run()),
        "size": Job("size DB", lambda db, _: db.size()),
        "store --search": Job(
            "store DB users --search zebra", lambda db, _: list(db.long_term_store().items(("users",), search="zebra"))
        ),
        "delete --where": Job(
            "delete DB --where user_id=3 --idle 0 --yes",
            lambda db, _: db.delete(where={"user_id": 3}, idle="0").run(),
            writes=True,
        ),
        "prune --keep 5": Job("prune DB --keep 5 --yes", lambda db, _: db.prune(keep=5).run(), writes=True),
    }


def _time(job: Job, file: Path, *, as_command: bool) -> measure.Measurement | float:
    with tempfile.TemporaryDirectory() as out:
        location = shutil.copy(file, out) if job.writes else str(file)
        if as_command:
            words = [location if word == "DB" else word.replace("OUT/", f"{out}/") for word in job.command.split()]
            return measure.explorer(*words, *(() if words[0] == "report" else ["--json"]), runs=1)
        began = time.perf_counter()
        with explorer.open(location) as db:
            job.call(db, Path(out))
        return time.perf_counter() - began


def main(folder: Path) -> None:
    for name, thread in (("agents-few", "chat-7"), ("agents", "long")):
        file = folder / f"{name}.db"
        with explorer.open(file) as db:
            history = db.history(thread)
            step = next(step.checkpoint_id for step in history if step.next == ["model"])
            table = jobs(thread, history.ids[-2], step, history.ids[0])
        loop, scan = state_loop(file).seconds, grep(file).seconds
        print(f"{name}: the get_state loop takes {loop:.2f} s, and grep {scan:.2f} s")
        for title, job in table.items():
            command, call = _time(job, file, as_command=True), _time(job, file, as_command=False)
            ratios = f"{command.seconds / loop:5.2f}× the loop's time, {command.seconds / scan:5.1f}× grep's"
            print(f"  {title:<20} {command!s:<17} {ratios}   library {call:.3f} s", flush=True)
