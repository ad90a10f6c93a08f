"""`stats` and `report` against LangGraph's own API, which only lists the heads or the history.

The fleet's threads are copies of 100 runs. Each is read in full, and the copies are dropped only in the totals.
"""

from pathlib import Path

from benchmarks.baselines import compare, state_history, state_loop
from benchmarks.files import SUBJECTS
from benchmarks.measure import explorer


def main(folder: Path) -> None:
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = state_loop(fleet)
        compare(f"stats, fleet{size}", explorer("stats", fleet, "--json", runs=1), listing)
        history = state_history(long)
        compare(f"stats, long{size}", explorer("stats", long, "--json"), history)
        compare(f"report, long{size}", explorer("report", long, "long"), history)
    for subject in SUBJECTS:
        place = (folder / f"{subject.name}.db", subject.thread_id)
        stats, report = explorer("stats", *place, "--json", runs=1), explorer("report", *place, runs=1)
        print(f"{subject.name:<10} stats {stats!s:<18} report {report}")
