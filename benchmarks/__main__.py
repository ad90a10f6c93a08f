"""Runs the benchmarks of the commands and the library in one process, so that they share their baselines.

Usage: python -m benchmarks FOLDER [NAME...]   (FOLDER is written by benchmarks.files)
"""

import importlib
import os
import sys
import time
from pathlib import Path

from benchmarks import measure

NAMES = ("reading", "stats", "check", "doctor", "every_command", "actions", "deploys", "housekeeping")

if __name__ == "__main__":
    folder, names = Path(sys.argv[1]).absolute(), sys.argv[2:] or NAMES
    if unknown := set(names).difference(NAMES):
        raise SystemExit(f"There is no benchmark {', '.join(sorted(unknown))}. There are {', '.join(NAMES)}.")
    os.chdir(measure.ROOT)
    measure.compile_bytecode()
    for name in names:
        began = time.perf_counter()
        print(f"# {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").main(folder)
        print(f"({time.perf_counter() - began:.0f} s)\n", flush=True)
