"""What the commands are compared with. Each is timed once in a run, however many benchmarks ask for it."""

from functools import cache
from pathlib import Path

from benchmarks.measure import Measurement, program, python


@cache
def state_loop(file: Path) -> Measurement:
    """`get_state` for each thread."""
    if file.name.startswith("agents"):
        return python("-m", "benchmarks.langgraph_script", "agents", file, runs=1)
    return python("-m", "benchmarks.langgraph_script", "threads", file)


@cache
def state_history(file: Path) -> Measurement:
    """`get_state_history` of the long thread."""
    return python("-m", "benchmarks.langgraph_script", "history", file, runs=1)


@cache
def grep(file: Path) -> Measurement:
    """One pass over the file's bytes, for a word that it lacks."""
    return program("grep", "-c", "-a", "-i", "zebra", file, runs=5, statuses=(1,))


def compare(title: str, ours: Measurement, baseline: Measurement) -> None:
    print(f"{title:<28} {ours!s:<18} baseline {baseline!s:<20} {baseline.seconds / ours.seconds:.1f}× as fast")


def compare_with_grep(title: str, ours: Measurement, file: Path) -> None:
    print(
        f"{title:<28} {ours!s:<18} grep {grep(file).seconds:.2f} s, {ours.seconds / grep(file).seconds:.1f}× its time"
    )
