"""Times whole processes, from start to exit, and takes their peak memory."""

import compileall
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent


class Measurement(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def compile_bytecode() -> None:
    """An installed package has bytecode, and a checkout may not."""
    for folder in (ROOT / "explorer", ROOT / "forge", ROOT / "benchmarks", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2, workers=0)


def python(*arguments: object, runs: int = 3) -> Measurement:
    """The median time and the highest memory of `runs` runs."""
    samples = [_once([sys.executable, *map(str, arguments)]) for _ in range(runs)]
    return Measurement(statistics.median(s.seconds for s in samples), max(s.megabytes for s in samples))


def explorer(*arguments: object, runs: int = 3) -> Measurement:
    return python("-m", "explorer", *arguments, runs=runs)


def _once(command: list[str]) -> Measurement:
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(command)} exited with {process.returncode}")
    return Measurement(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
