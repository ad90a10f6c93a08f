"""`check` against LangGraph's own API, which only loads the heads or the history.

Usage: python -m benchmarks.check FOLDER   (written by benchmarks.files)
Each thread is read, and no verdict is reused by checkpoint id or by content. The memory is the larger process's.
"""

import sys
from pathlib import Path

from benchmarks.measure import compile_bytecode, explorer, python
from benchmarks.reading import compare

if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    compile_bytecode()
    desk, talker = (("--graph", f"benchmarks.workloads:{name}", "--json") for name in ("desk", "talker"))
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = python("-m", "benchmarks.baseline", "threads", fleet)
        compare(f"check, fleet{size}", explorer("check", fleet, *desk), listing)
        history = python("-m", "benchmarks.baseline", "history", long, runs=1)
        compare(f"check --history, long{size}", explorer("check", long, "--history", *talker, runs=1), history)
