"""Writes every file that the benchmarks read, unless it is there already: 3.3 GB in all.

Usage: python -m benchmarks.files FOLDER
"""

import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import python


class Subject(NamedTuple):
    name: str
    thread_id: str
    path: str
    """A value to blame."""
    word: str
    """A word to search for."""


# The long thread's bytes grow with the square of its steps, so 474 steps are a tenth of them.
LARGE = {
    "fleet": ("benchmarks.workloads fleet", 27_000),
    "fleet-tenth": ("benchmarks.workloads fleet", 2_700),
    "long": ("benchmarks.workloads long", 1_500),
    "long-tenth": ("benchmarks.workloads long", 474),
    "agents": ("benchmarks.agents", 3_000),
    "agents-few": ("benchmarks.agents", 10),
}
SUBJECTS = [
    Subject("small", "t", "n", "step"),
    Subject("fleet", "ticket-5", "messages[0]", "refund"),
    Subject("long", "long", "messages[0]", "refund"),
    Subject("tasks", "t", "log[1500]", "result"),
    Subject("branches", "t", "n", "step"),
    Subject("steps", "t", "n", "1999"),
    Subject("subgraphs", "t", "log[1500]", "1999"),
    Subject("value", "t", "text", "words"),
]

if __name__ == "__main__":
    from benchmarks.shapes import SHAPES, write_shape

    folder = Path(sys.argv[1]).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*LARGE, *SHAPES):
        if not (path := folder / f"{name}.db").exists():
            print(f"Writing {path}")
            if name in LARGE:
                writer, size = LARGE[name]
                python("-m", *writer.split(), path, size, runs=1)
            else:
                write_shape(name, path)
