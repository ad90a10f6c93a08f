"""Times `fork --all` over a renamed node on a copy of the fleet, against the `get_state` loop.

Usage: python -m benchmarks.deploys FLEET_FILE
"""

import os
import shutil
import sys
import tempfile

import explorer
from benchmarks import measure


def main(fleet: str) -> None:
    measure.compile_bytecode()
    os.sync()
    with explorer.open(fleet) as db:
        waiting = len(db.threads("interrupted"))
    loop = measure.python("-m", "benchmarks.baseline", "threads", fleet, runs=1)
    graph = "--graph", "benchmarks.workloads:desk_after_deploy", "--python", sys.executable
    options = "--all", "--status", "interrupted", "--rename-node", "escalate=approve", "--yes"
    fork = measure.explorer("fork", fleet, *options, *graph, runs=1)
    with explorer.open(fleet) as db:
        mended = sum(thread.next == ["approve"] for thread in db.threads("interrupted"))
    print(f"get_state loop: {loop}")
    print(f"fork --all mends {mended} of {waiting} waiting threads: {fork} ({fork.seconds / loop.seconds:.1f}×)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(shutil.copy(sys.argv[1], scratch))
