"""Seeded bursts of keys and resizes at the real program, while another process writes. RANDOM_BURSTS runs more."""

import hashlib
import os
import random
import shutil
import sqlite3
import sys
import termios
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.agents import assistant
from explorer.tui import keys
from tests.support import zoo_graphs
from tests.support.databases import SqliteDatabase, config
from tests.support.dev_server import copy_of_project
from tests.support.observed_screen import CONFIRMED
from tests.support.terminal import Terminal

pytestmark = pytest.mark.usefixtures("recorded")

SEEDS = int(os.environ.get("RANDOM_BURSTS", "1"))
BURSTS = 2 if SEEDS == 1 else 10
ROOT = Path(__file__).parents[2]
ESCAPE, ENTER, PALETTE, QUIT = "\x1b[27u", "\r", "\x10", "\x11"
PASTE = "\x1b[200~{}\x1b[201~"
BACK_OUT = ESCAPE * 6
ARROWS_AND_PAGES = [f"\x1b[{code}" for code in ("A", "B", "C", "D", "5~", "6~", "Z")]
KEYS = [
    *(key for key in keys.KEYS if key not in ("escape", "q", "/", "d")),
    f"{BACK_OUT}d",  # in a try, it would hand the terminal to pdb
    f"{BACK_OUT}/",  # typed into a prompt, it could name a file outside the test's folder
    # What Enter does in the palette depends on how far its search has got, so the one standing seed leaves it out.
    *(f"{PALETTE}{PASTE.format(entry.label)}{ENTER}" for entry in keys.PALETTE_ONLY if SEEDS > 1),
    *"12345678gGhl \x13\x14\x7f",
    *ARROWS_AND_PAGES,
    *"jjjjjjkk\t\t\t",
    *[ENTER] * 12,
    *[ESCAPE] * 16,
]
SIZES = [(45, 160), (24, 80), (30, 119), (8, 30), (2, 5), (50, 200)]


def rows_of(location):
    def digest():
        with closing(sqlite3.connect(location, timeout=60)) as connection:
            tables = (f"SELECT * FROM {name} WHERE thread_id NOT LIKE 'live-%'" for name in ("checkpoints", "writes"))
            return [set(connection.execute(sql)) for sql in tables]

    return digest


@contextmanager
def sqlite_file(location, graph):
    with SqliteDatabase(location) as database:
        application = zoo_graphs.chat(database.saver)

        def write(number):
            with suppress(sqlite3.OperationalError):  # a confirmed delete locks the file while it rewrites it
                application.invoke({"messages": ["hello"]}, config(f"live-{number % 5}"))

        yield SimpleNamespace(arguments=[location, "--graph", graph], write=write, stored=rows_of(location))


def zoo():
    return sqlite_file("zoo.db", f"{zoo_graphs.__file__}:linear")


def agents():
    with SqliteDatabase("agents.db") as database:
        graph = assistant(database.saver)
        for wish in ("status", "explain", "refund", "outage"):
            with suppress(TimeoutError):
                graph.invoke({"messages": [f"{wish} my order"]}, config(wish))
    return sqlite_file("agents.db", "benchmarks.agents:assistant")


@contextmanager
def dev_folder():
    files, lock = sorted((copy_of_project(Path("shop")) / ".langgraph_api").iterdir()), threading.Lock()

    def write(number):
        with lock:
            Path(shutil.copyfile(files[number % len(files)], "saving")).replace(files[number % len(files)])

    def stored():
        with lock:
            return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in files[0].parent.iterdir()}

    yield SimpleNamespace(arguments=["shop"], write=write, stored=stored)


@contextmanager
def writing(write):
    stopped = threading.Event()

    def go_on():
        for number in range(sys.maxsize):
            write(number)
            if stopped.wait(1):
                return

    writer = threading.Thread(target=go_on)
    writer.start()
    try:
        yield
    finally:
        stopped.set()
        writer.join()


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("subject", [agents, zoo, dev_folder])
def test_the_screen_answers_and_writes_nothing_unasked(subject, seed, tmp_path, monkeypatch):
    for name in ("COLUMNS", "LINES", "DISPLAY", "WAYLAND_DISPLAY", "TMUX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    rng, log = random.Random(f"{subject.__name__} {seed}"), tmp_path / "observed.log"
    log.touch()
    project = SimpleNamespace(root=tmp_path, python=sys.executable)
    main = "from tests.support.observed_screen import run as main"
    with subject() as store, writing(store.write), Terminal(project, *store.arguments, main=main) as terminal:
        before = store.stored()
        terminal.skip_to("checkpoints")
        for _ in range(BURSTS):
            for _ in range(4):
                terminal.press("".join(rng.choices(KEYS, k=rng.randint(1, 12))))
                termios.tcsetwinsize(terminal.device, rng.choice(SIZES))
                terminal.read_for(rng.choice([0, 0, 0.05, 0.2, 1.5 * (SEEDS > 1)]))
            termios.tcsetwinsize(terminal.device, SIZES[1])
            marker = str(rng.random())
            terminal.skip_to(marker, f"{BACK_OUT}{PALETTE}{PASTE.format(marker)}")  # a late error may take these once
            terminal.press(ESCAPE)
            assert store.stored() == before or CONFIRMED in log.read_text()
        terminal.press(QUIT)
        assert terminal.end() == 0, terminal.text[-5000:]
    assert log.read_text().replace(CONFIRMED, "") == ""
