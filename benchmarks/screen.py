"""The real screen in a pseudo-terminal, from a key's byte to the bytes that paint its result. Linux only.

Usage: python -m benchmarks.screen FOLDER [NAME ...]   (written by benchmarks.files)
"""

import re
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks.files import SUBJECTS, Subject
from benchmarks.measure import compile_bytecode
from benchmarks.terminal import Terminal, first_paint
from benchmarks.workloads import desk
from explorer.display.timeline import TimelineLayout
from explorer.history.step import Step
from explorer.history.threads import recent_first
from explorer.history.timeline import Timeline
from explorer.storage import open_store
from explorer.tui.tabs import VIEWS

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("painted")
Empty().run()
"""
MOVES = 40
KEY_REPEAT = 0.03
ESCAPE = "\x1b[27u"  # a bare escape byte would first wait for the rest of a sequence


def p95(samples: list[float]) -> str:
    return f"{sorted(samples)[round(0.95 * (len(samples) - 1))] * 1000:.0f} ms"


def unfolded_steps(timeline: Timeline) -> list[Step]:
    layout = TimelineLayout(timeline, folds=True)
    timeline.load()
    layout.extend()
    return [timeline.steps[row.position] for row in layout.rows if row.is_step]


def while_loading(db: Path, subject: Subject) -> str:
    """Moves down whichever list is the long one, from the moment that it first shows."""
    store = open_store(str(db))
    rows = [re.escape(key.thread_id) + " " for key in recent_first(store.thread_keys())[: MOVES + 1]]
    options: tuple[str, ...] = ()
    if len(rows) == 1:
        timeline, options = Timeline(store, subject.thread_id), ("--thread", subject.thread_id)
        rows = [f" {step.step} " for step in unfolded_steps(timeline)[: MOVES + 1]]
    with Terminal("-m", "explorer", db, *options) as terminal:
        terminal.wait_for(f"▌.{{1,14}}{rows[0]}")
        samples = []
        for row in rows[1:]:
            terminal.press("J" if options else "j")
            samples.append(terminal.wait_for(f"▌.{{1,14}}{row}"))
            time.sleep(KEY_REPEAT)
    return p95(samples)


def along_the_timeline(terminal: Terminal, timeline: Timeline) -> None:
    steps = unfolded_steps(timeline)[: MOVES // 2 + 1]
    walk = [*(("J", step) for step in steps[1:]), *(("K", step) for step in steps[-2::-1])]
    for number, name in enumerate(VIEWS, 1):
        terminal.press(str(number))
        terminal.wait_for_quiet()
        moved, filled = [], []
        for key, step in walk:
            terminal.press(key)
            moved.append(terminal.wait_for(f"▌.{{1,16}} {step.step} "))
            filled.append(terminal.wait_for(f"· {timeline.short_id(step.checkpoint_id)}"))
            time.sleep(KEY_REPEAT)
        print(f"  {name:<9} cursor {p95(moved):>7}   pane {p95(filled):>7}")


def other_keys(terminal: Terminal, subject: Subject) -> None:
    script = [
        *(("timeline: last", "G"), ("first", "g"), ("state", "2"), ("inspector", "\t"), ("open value", " ")),
        *(("copy path", "Y"), ("previous change", "["), ("next change", "]"), ("blame", "b"), ("close", ESCAPE)),
        *(("fork dialog", "f"), ("close", ESCAPE), ("search dialog", "/"), ("search", f"{subject.word}\r")),
        *(("close", ESCAPE), ("mark", "m"), ("older", "J"), ("help", "?"), ("close", ESCAPE), ("causes", "c")),
        *(("causes off", "c"), ("status", "t"), ("clear", ESCAPE), ("filter", "/"), ("type", "t"), ("clear", ESCAPE)),
    ]
    timings = []
    for name, keys in script:
        terminal.press(keys)
        terminal.wait_for_quiet()
        timings.append(f"{name} {terminal.first_paint * 1000:.0f}/{terminal.last_paint * 1000:.0f}")
    print("  first/last paint in ms:", ", ".join(timings))


def live(db: Path) -> None:
    """From the end of another process's run until its thread is painted, on a copy of the file."""
    with tempfile.TemporaryDirectory(dir=db.parent) as scratch:
        copy = shutil.copyfile(db, Path(scratch) / db.name)
        graph = desk(SqliteSaver(sqlite3.connect(copy, check_same_thread=False)))
        with Terminal("-m", "explorer", copy) as terminal:
            terminal.wait_for("live")
            samples = []
            for number in range(20):
                terminal.press("g")  # new threads come in at the top
                time.sleep(0.037 * number)  # falls at another point between two polls each time
                graph.invoke({"messages": [], "fate": ""}, {"configurable": {"thread_id": f"new-{number}"}})
                terminal.press("")
                samples.append(terminal.wait_for(f"new-{number} "))
    print(f"  a new thread shows within {max(samples):.2f} s")


def measure(db: Path, subject: Subject) -> None:
    empty, ours = first_paint("painted", "-c", EMPTY_APP), first_paint("▌. [lt]", "-m", "explorer", db)
    print(f"{subject.name}: first threads {ours:.2f} s, {ours / empty:.2f}× an empty app ({empty:.2f} s)")
    print(f"  key to paint while loading, 95th percentile: {while_loading(db, subject)}")
    with Terminal("-m", "explorer", db, "--thread", subject.thread_id) as terminal:
        terminal.wait_for(r"\d checkpoints")
        terminal.wait_for_quiet(1)
        along_the_timeline(terminal, Timeline(open_store(str(db)), subject.thread_id))
        terminal.wait_for_quiet()
        before = terminal.cpu_seconds
        time.sleep(5)
        print(f"  idle: {(terminal.cpu_seconds - before) / 5:.1%} of a core")
        other_keys(terminal, subject)
        print(f"  peak memory: {terminal.peak_megabytes:.0f} MB")
    if subject.name == "fleet":
        live(db)


if __name__ == "__main__":
    compile_bytecode()
    for one in SUBJECTS:
        if one.name in (sys.argv[2:] or [one.name]):
            measure(Path(sys.argv[1]).absolute() / f"{one.name}.db", one)
