"""Times whole processes, from start to exit, and takes their peak memory."""

import compileall
import statistics
import subprocess
import sys
import sysconfig
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
# A process starts out with its parent's peak memory, so a small parent stands between.
_TIMER = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def compile_bytecode() -> None:
    """An installed package has bytecode, and a checkout may not."""
    for folder in (ROOT / "explorer", ROOT / "forge", ROOT / "benchmarks", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2, workers=0)


def program(*command: object, runs: int = 3, statuses: Container[int] = (0,)) -> Measurement:
    """The median time and the highest memory of `runs` runs."""
    samples = [_once(list(map(str, command)), statuses) for _ in range(runs)]
    return Measurement(statistics.median(s.seconds for s in samples), max(s.megabytes for s in samples))


def python(*arguments: object, runs: int = 3) -> Measurement:
    return program(sys.executable, *arguments, runs=runs)


def explorer(*arguments: object, runs: int = 3) -> Measurement:
    return python("-m", "explorer", *arguments, runs=runs)


def _once(command: list[str], statuses: Container[int]) -> Measurement:
    ran = subprocess.run([sys.executable, "-S", "-c", _TIMER, *command], cwd=ROOT, capture_output=True, text=True)
    if ran.returncode not in statuses:
        raise SystemExit(f"{' '.join(command)} failed:\n{ran.stderr}")
    return Measurement(*map(float, ran.stdout.split()))
