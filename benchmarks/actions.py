"""Times rehearsals, and the wait between the user's yes and the first node, on copies of the large files."""

import os
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import measure, workloads
from benchmarks.shapes import WIDTHS
from explorer.history.timeline import Timeline
from explorer.runner.actions import Action, Edit, Fork, Replay, Reply, Resume
from explorer.runner.events import TaskStarted
from explorer.runner.process import Workers
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from explorer.storage import open_store

RUNS = 5
DESK, TALKER = (Settings(f"benchmarks.workloads:{name}", sys.executable) for name in ("desk", "talker"))


def rehearsal(location: str, action: Action, settings: Settings, workers: Workers | None, runs: int = RUNS) -> float:
    """With `workers`, the graph is imported already."""
    samples = []
    for _ in range(runs + 1):
        with Session(location, action, settings, workers) as session:
            began = time.perf_counter()
            session.rehearse()
            samples.append(time.perf_counter() - began)
    return statistics.median(samples[1:])


def until_first_node(location: str, actions: list[Action], settings: Settings) -> float:
    """Each in a new worker, as for a user."""
    samples = []
    for action in actions:
        with Session(location, action, settings) as session:
            session.rehearse()
            began = time.perf_counter()
            moments = [time.perf_counter() for event in session.run() if isinstance(event, TaskStarted)]
            samples.append(moments[0] - began)
    return statistics.median(samples)


def scaling(file: Path) -> None:
    """A fork at a step of many tasks, of which half have finished and half wait for an answer."""
    settings, edit = Settings("benchmarks.shapes:wide", sys.executable), (Edit("set", "text", "Changed."),)
    with closing(Workers()) as workers:
        times = {n: rehearsal(str(file), Fork(str(n), edits=edit), settings, workers, runs=1) for n in WIDTHS}
    for width, seconds in times.items():
        per_task = (seconds / width) / (times[WIDTHS[0]] / WIDTHS[0])
        print(f"rehearsal of a fork with {width:,} tasks: {seconds:.2f} s, {per_task:.2f}× the first's time per task")


def on_copies(fleet_file: Path, long_file: Path, folder: Path) -> None:
    fleet, long = (str(shutil.copy(file, folder)) for file in (fleet_file, long_file))
    os.sync()
    small = str(folder / "small.db")
    with closing(sqlite3.connect(small)) as connection:
        workloads.write_fleet(connection, 100)
    with closing(open_store(long)) as store:
        ids = Timeline(store, "long").ids
    answers = [Resume(f"ticket-{100 * n + 1}", answers=(Reply(True),)) for n in range(RUNS)]
    edit = (Edit("set", "messages[-1].content", "Changed."),)

    importing = measure.python("-c", "import benchmarks.workloads", runs=RUNS).seconds
    whole = rehearsal(fleet, answers[0], DESK, None)
    print(f"importing the graph: {importing:.2f} s; a new worker's rehearsal: {whole:.2f} s")
    with closing(Workers()) as workers:
        few, many = (rehearsal(file, answers[0], DESK, workers) for file in (small, fleet))
        print(f"rehearsal among 100 threads: {few:.3f} s; in the fleet: {many:.3f} s ({many / few:.1f}×)")
        for name, action in {
            "fork at the head": Fork("long", edits=edit),
            "fork in the middle": Fork("long", ids[len(ids) // 2], edits=edit),
            "fork at the start": Fork("long", ids[-3], edits=edit),
            "replay of the last step": Replay("long", ids[1]),
        }.items():
            print(f"rehearsal on the long thread, {name}: {rehearsal(long, action, TALKER, workers):.2f} s")
    print(f"yes to first node, resume in the fleet: {until_first_node(fleet, [*answers], DESK):.3f} s")
    forks: list[Action] = [Fork("long", ids[1], edits=edit, step=True)] * RUNS
    print(f"yes to first node, fork on the long thread: {until_first_node(long, forks, TALKER):.3f} s")


def main(folder: Path) -> None:
    scaling(folder / "wide.db")
    with tempfile.TemporaryDirectory() as scratch:
        on_copies(folder / "fleet.db", folder / "long.db", Path(scratch))
