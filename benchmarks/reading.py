"""The reading commands against LangGraph's own API or grep, and then on every shape. Each figure is a whole process."""

from pathlib import Path

from benchmarks.baselines import compare, compare_with_grep, state_history, state_loop
from benchmarks.files import SUBJECTS, Subject
from benchmarks.measure import explorer
from explorer.storage import open_store


def against_the_baseline(folder: Path) -> None:
    for size in ("", "-tenth"):
        fleet, long = folder / f"fleet{size}.db", folder / f"long{size}.db"
        listing = state_loop(fleet)
        compare(f"threads, fleet{size}", explorer("threads", fleet, "--json", runs=7), listing)
        compare(f"titles, fleet{size}", explorer("threads", fleet, "--json", "--titles"), listing)
        compare(f"latest 20, fleet{size}", explorer("threads", fleet, "--json", "--limit", "20"), listing)
        for word in ("refund", "zebra"):  # in every message, and in none
            compare_with_grep(f"search {word}, fleet{size}", explorer("search", fleet, word, "--json"), fleet)
        compare_with_grep(f"size, fleet{size}", explorer("size", fleet, "--json"), fleet)
        history = state_history(long)
        compare(f"history, long{size}", explorer("history", long, "long", "--json", runs=7), history)
        compare(f"blame, long{size}", explorer("blame", long, "long", "messages[0]", "--json"), history)


def on_one_shape(folder: Path, subject: Subject) -> None:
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


def main(folder: Path) -> None:
    against_the_baseline(folder)
    for subject in SUBJECTS:
        on_one_shape(folder, subject)
