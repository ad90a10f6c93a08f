"""The real screen in a pseudo-terminal, from a key's byte to the bytes that paint its result. Linux only.

Usage: python -m benchmarks.screen FOLDER [NAME ...]   (written by benchmarks.files)
A NAME is that of a file, such as fleet, agents or value, or `store`. Without any, all are measured.
"""

import re
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from benchmarks.files import SUBJECTS, Subject
from benchmarks.measure import compile_bytecode
from benchmarks.terminal import Terminal, first_paints
from benchmarks.workloads import WORDS, desk
from explorer.api.history import History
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
AGENTS = Subject("agents", "long", "messages[0]", "refund")
GRAPHS = {"fleet": "benchmarks.workloads:desk", "agents": "benchmarks.agents:assistant"}
STORE_ITEMS = 50_000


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
        timeline, options = History(store, subject.thread_id), ("--thread", subject.thread_id)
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
    steps = unfolded_steps(timeline)[: MOVES // 4 + 1]
    walk = [*(("J", step) for step in steps[1:]), *(("K", step) for step in steps[-2::-1])]
    moves, fills = {}, {}
    for number, name in enumerate(VIEWS, 1):
        terminal.press(str(number))
        terminal.wait_for_quiet()
        moved, filled = [], []
        for key, step in walk:
            terminal.press(key)
            moved.append(terminal.wait_for(f"▌.{{1,16}} {step.step} "))
            filled.append(terminal.wait_for(f"· {timeline.short_id(step.checkpoint_id)}"))
            time.sleep(KEY_REPEAT)
        moves[name], fills[name] = moved, filled
    for what, samples in (("cursor", moves), ("pane", fills)):
        print(f"  {what}, 95th percentile:", ", ".join(f"{name} {p95(each)}" for name, each in samples.items()))


def other_keys(terminal: Terminal, subject: Subject) -> None:
    script = [
        *(("timeline: last", "G"), ("first", "g"), ("state", "2"), ("inspector", "\t"), ("open value", " ")),
        *(("copy path", "Y"), ("previous change", "["), ("next change", "]"), ("blame", "b"), ("close", ESCAPE)),
        *(("previous turn", "{"), ("next turn", "}"), ("all steps", "."), ("folded", ".")),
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


def timed(terminal: Terminal, name: str, keys: str, result: str) -> None:
    """`keys` may also name an entry of the palette, which is timed from Enter."""
    if " " in keys:
        terminal.press(f"\x10{keys}")
        terminal.wait_for(keys.capitalize())
        terminal.wait_for_quiet()
        keys = "\r"
    terminal.press(keys)
    print(f" {name} {terminal.wait_for(result):.2f};", end="", flush=True)
    terminal.wait_for_quiet()


def features(terminal: Terminal, subject: Subject) -> None:
    script = [
        ("findings", "D", r"\d findings? "),
        ("stats", ESCAPE + "S", r"\d node runs?"),
        ("report", "copy a report", r"(Sent|Copied) [\d,]+ characters"),
    ]
    if subject.name in GRAPHS:
        script += [
            ("try's rehearsal", "T", "try it"),
            ("try", "\r", "T again"),
            ("try again", "T", "(?s)Importing.*T again"),
            ("findings of all", "all findings", r"\d findings? "),
            ("check of all", "check threads", "with history"),
            ("stats of all", ESCAPE + "SS", r"\d,\d+ threads · "),
        ]
    print("  seconds:", end="")
    for name, keys, result in script:
        if " " in keys:
            terminal.press(ESCAPE)
        timed(terminal, name, keys, result)
    print()


def subagents(db: Path) -> None:
    with Terminal("-m", "explorer", db, "--thread", "chat-0") as terminal:
        terminal.wait_for("go to where it arose")
        terminal.wait_for_quiet()
        print("  seconds:", end="")
        timed(terminal, "into a failed subagent", "o", "› researcher")
        timed(terminal, "back", ESCAPE, "go to where it arose")
        print()


def long_term_store() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with SqliteStore.from_conn_string(db := f"{scratch}/store.db") as store:
            store.setup()
            text = " ".join(WORDS * 3)
            store.batch([PutOp(("users", str(n // 10)), str(n), {"text": text}) for n in range(STORE_ITEMS)])
        with Terminal("-m", "explorer", db) as terminal:
            terminal.wait_for("No threads yet")
            print(f"store of {STORE_ITEMS:,} items, in seconds:", end="")
            timed(terminal, "first items", "long-term store", r"the first \d+ items")
            timed(terminal, "search without a hit", "/nowhere\r", "No item holds")
            print()


def live(db: Path) -> None:
    """From the end of another process's run until its thread is painted, on a copy of the file."""
    with tempfile.TemporaryDirectory(dir=db.parent) as scratch:
        copy = shutil.copyfile(db, Path(scratch) / db.name)
        graph = desk(SqliteSaver(sqlite3.connect(copy, check_same_thread=False)))
        with Terminal("-m", "explorer", copy) as terminal:
            terminal.wait_for("live")
            samples = []
            for number in range(10):
                terminal.press("g")  # new threads come in at the top
                time.sleep(0.043 * number)  # falls at another point between two polls each time
                graph.invoke({"messages": [], "fate": ""}, {"configurable": {"thread_id": f"new-{number}"}})
                terminal.press("")
                samples.append(terminal.wait_for(f"new-{number} "))
    print(f"  a new thread shows within {max(samples):.2f} s")


def share_of_a_core(terminal: Terminal, seconds: float) -> float:
    before = terminal.cpu_seconds
    time.sleep(seconds)
    return (terminal.cpu_seconds - before) / seconds


def measure(db: Path, subject: Subject) -> None:
    empty, ours = first_paints(("painted", ["-c", EMPTY_APP]), ("▌. [clt]", ["-m", "explorer", db]))
    print(f"{subject.name}: first threads {ours:.2f} s, {ours / empty:.2f}× an empty app ({empty:.2f} s)")
    print(f"  key to paint while loading, 95th percentile: {while_loading(db, subject)}")
    opening = ["-m", "explorer", db, "--thread", subject.thread_id]
    with Terminal(*opening) as terminal:
        terminal.wait_for(r"\d checkpoints")
        terminal.wait_for_quiet(1)
        along_the_timeline(terminal, History(open_store(str(db)), subject.thread_id))
        if subject.name in ("fleet", "long"):
            for _ in range(30):  # the titles out of sight are still being read
                if share_of_a_core(terminal, 1) < 0.05:
                    break
            print(f"  idle: {share_of_a_core(terminal, 3):.1%} of a core")
        other_keys(terminal, subject)
        print(f"  peak memory: {terminal.peak_megabytes:.0f} MB")
    with Terminal(*opening, *(["--graph", GRAPHS[subject.name]] if subject.name in GRAPHS else [])) as terminal:
        terminal.wait_for(r"\d checkpoints")
        features(terminal, subject)
    if subject is AGENTS:
        subagents(db)
    if subject.name == "fleet":
        live(db)


if __name__ == "__main__":
    compile_bytecode()
    folder, *names = sys.argv[1:]
    for one in (*SUBJECTS, AGENTS):
        if one.name in names or not names:
            measure(Path(folder).absolute() / f"{one.name}.db", one)
    if "store" in names or not names:
        long_term_store()
