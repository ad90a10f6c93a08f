"""`stats` and `report` against LangGraph's own API, which only lists the heads or the history.

Usage: python -m benchmarks.stats FOLDER   (written by benchmarks.files)
The fleet's threads are copies of 100 runs. Each is read in full, and the copies are dropped only in the totals.
"""

import sys
from pathlib import Path

from benchmarks.files import SUBJECTS
from benchmarks.measure import compile_bytecode, explorer, python
from benchmarks.reading import compare

if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    compile_bytecode()
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = python("-m", "benchmarks.baseline", "threads", fleet)
        compare(f"stats, fleet{size}", explorer("stats", fleet, "--json"), listing)
        history = python("-m", "benchmarks.baseline", "history", long)
        compare(f"stats, long{size}", explorer("stats", long, "--json"), history)
        compare(f"report, long{size}", explorer("report", long, "long"), history)
    for subject in SUBJECTS:
        place = (folder / f"{subject.name}.db", subject.thread_id)
        stats, report = explorer("stats", *place, "--json", runs=1), explorer("report", *place, runs=1)
        print(f"{subject.name:<10} stats {stats!s:<18} report {report}")
