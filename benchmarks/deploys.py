"""Times `fork --all` over a renamed node on a copy of the fleet, against the `get_state` loop."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import explorer
from benchmarks import measure
from benchmarks.baselines import state_loop


def fork_all(fleet: str, loop: measure.Measurement) -> None:
    os.sync()
    with explorer.open(fleet) as db:
        waiting = len(db.threads("interrupted"))
    graph = "--graph", "benchmarks.workloads:desk_after_deploy", "--python", sys.executable
    options = "--all", "--status", "interrupted", "--rename-node", "escalate=approve", "--yes"
    fork = measure.explorer("fork", fleet, *options, *graph, runs=1)
    with explorer.open(fleet) as db:
        mended = sum(thread.next == ["approve"] for thread in db.threads("interrupted"))
    print(f"get_state loop: {loop}")
    print(f"fork --all mends {mended} of {waiting} waiting threads: {fork} ({fork.seconds / loop.seconds:.1f}×)")


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fork_all(shutil.copy(folder / "fleet.db", scratch), state_loop(folder / "fleet.db"))
