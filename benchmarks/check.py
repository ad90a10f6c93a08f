"""`check` against LangGraph's own API, which only loads the heads or the history.

Each thread is read, and no verdict is reused by checkpoint id or by content. The memory is the larger process's.
"""

from pathlib import Path

from benchmarks.baselines import compare, state_history, state_loop
from benchmarks.measure import explorer


def main(folder: Path) -> None:
    desk, talker = (("--graph", f"benchmarks.workloads:{name}", "--json") for name in ("desk", "talker"))
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = state_loop(fleet)
        compare(f"check, fleet{size}", explorer("check", fleet, *desk), listing)
        history = state_history(long)
        compare(f"check --history, long{size}", explorer("check", long, "--history", *talker, runs=1), history)
