"""The reading commands against LangGraph's own API, and then on every shape. Each figure is a whole process.

Usage: python -m benchmarks.reading FOLDER   (written by benchmarks.files)
"""

import sys
from pathlib import Path

from benchmarks.files import SUBJECTS, Subject
from benchmarks.measure import Measurement, compile_bytecode, explorer, python
from explorer.storage import open_store


def compare(title: str, ours: Measurement, baseline: Measurement) -> None:
    print(f"{title:<28} {ours!s:<18} baseline {baseline!s:<20} {baseline.seconds / ours.seconds:.1f}×")


def against_the_baseline(folder: Path) -> None:
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = python("-m", "benchmarks.baseline", "threads", fleet)
        compare(f"threads, fleet{size}", explorer("threads", fleet, "--json", runs=7), listing)
        compare(f"titles, fleet{size}", explorer("threads", fleet, "--json", "--titles"), listing)
        compare(f"latest 20, fleet{size}", explorer("threads", fleet, "--json", "--limit", "20"), listing)
        for word in ("refund", "zebra"):  # in every message, and in none
            compare(f"search {word}, fleet{size}", explorer("search", fleet, word, "--json"), listing)
        history = python("-m", "benchmarks.baseline", "history", long)
        compare(f"history, long{size}", explorer("history", long, "long", "--json", runs=7), history)
        compare(f"blame, long{size}", explorer("blame", long, "long", "messages[0]", "--json"), history)


def every_command(folder: Path, subject: Subject) -> None:
    db = folder / f"{subject.name}.db"
    place = (db, subject.thread_id)
    ids = open_store(str(db)).checkpoint_ids(subject.thread_id, "")
    commands = {
        "threads": (db,),
        "history": place,
        "show": (*place, ids[1]),
        "diff": (*place, ids[-1], ids[0]),
        "blame": (*place, subject.path),
        "search": (db, subject.word),
        "size": (db,),
    }
    for name, arguments in commands.items():
        as_json, as_table = explorer(name, *arguments, "--json", runs=1), explorer(name, *arguments, runs=1)
        print(f"{subject.name:<10} {name:<8} JSON {as_json!s:<18} table {as_table}")


if __name__ == "__main__":
    files = Path(sys.argv[1]).absolute()
    compile_bytecode()
    if "--shapes" not in sys.argv:
        against_the_baseline(files)
    for one in SUBJECTS:
        every_command(files, one)
