"""POSIX calls, and what happens without them. Windows is simulated: see tests/support/windows.py."""

import ast
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import explorer
from explorer import system
from explorer.errors import Unsupported
from tests.support.windows import MISSING_MODULES, MISSING_NAMES

ROOT = Path(__file__).parents[1]
KILLED = "forge-issue-47"


@pytest.fixture
def db(tmp_path):
    return shutil.copy(ROOT / "tests/data/demo.db", tmp_path / "a #1 100%.db")


def on_windows(*arguments, target="explorer.cli:main", status=0):
    command = [sys.executable, "-m", "tests.support.windows", target, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stderr if status else done.stdout


def test_only_the_system_module_and_the_worker_make_posix_calls():
    missing = {f"{module.__name__}.{name}" for module, names in MISSING_NAMES.items() for name in names.split()}
    missing |= {*MISSING_MODULES, "start_new_session", "preexec_fn", "pass_fds"}
    users = set()
    for path in (ROOT / "explorer").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Attribute(ast.Name(module), name):
                    used = {f"{module}.{name}"}
                case ast.ImportFrom(module, names):
                    used = {module, *(f"{module}.{each.name}" for each in names)}
                case ast.alias(name) | ast.keyword(name):
                    used = {name}
                case _:
                    continue
            if used & missing:
                users.add(path.relative_to(ROOT / "explorer").as_posix())
    assert {user for user in users if not user.startswith("worker/")} == {"system.py"}


@pytest.mark.parametrize(
    "arguments", [["history", KILLED], ["show", KILLED], ["blame", KILLED, "plan"], ["search", "ledger"], ["size"]]
)
def test_windows_browses_like_any_other_system(cli, db, arguments):
    command, *rest = arguments
    assert json.loads(on_windows(command, db, *rest, "--json")) == cli.json(command, db, *rest)


def test_windows_lists_and_exports_threads(cli, db, tmp_path):
    assert on_windows("threads", db).count("forge-issue-") == 7
    on_windows("export", db, KILLED, tmp_path / "one.db")
    assert [thread["thread_id"] for thread in cli.json("threads", tmp_path / "one.db")] == [KILLED]


@pytest.mark.parametrize("action", ["resume", "replay", "fork", "restore"])
def test_windows_refuses_an_action(cli, db, action):
    at = [cli.json("history", db, KILLED)[1]["checkpoint_id"]] if action in ("replay", "restore") else []
    before = db.read_bytes()
    assert "is not supported on Windows" in on_windows(action, db, KILLED, *at, "--yes", status=2)
    assert db.read_bytes() == before


def use_the_library():
    with explorer.open(sys.argv[1]) as database:
        [thread] = database.threads("pending")
        assert "editor" in thread.head.next
        for action in (thread.resume, database.resume_all):
            with pytest.raises(Unsupported, match="not supported on Windows"):
                action()


def test_the_library_on_windows_browses_and_refuses_an_action(db):
    on_windows(db, target="tests.test_system:use_the_library")


def use_the_screen():
    from tests.support.screen import See, drive, explorer_on

    drive(explorer_on(sys.argv[1], thread=KILLED), See("planner"), "r", See("not supported on Windows"))


def test_the_screen_on_windows_browses_and_refuses_an_action(db):
    on_windows(db, target="tests.test_system:use_the_screen")


def test_forge_and_the_demo_refuse_windows(tmp_path):
    new = tmp_path / "new.db"
    assert "The demo is not supported on Windows" in on_windows("demo", "--db", new, status=2)
    for target, arguments in {"forge.cli": ["run", "Fix it", "--db", new], "forge.demo.__main__": [new]}.items():
        assert "Forge is not supported on Windows" in on_windows(*arguments, target=f"{target}:main", status=2)
    assert not any(tmp_path.iterdir())


def test_sqlite_takes_the_uri_of_a_drive_and_of_a_share(db):
    assert system.sqlite_uri(PureWindowsPath(r"C:\my data\a#1.db")) == "file:///C:/my%20data/a%231.db"
    assert system.sqlite_uri(PureWindowsPath(r"\\server\share\a.db")) == "file:////server/share/a.db"
    as_share = system.sqlite_uri(PureWindowsPath(f"/{db}"))  # Linux reads //tmp/… as /tmp/…
    with closing(sqlite3.connect(f"{as_share}?immutable=1", uri=True)) as connection:
        assert connection.execute("SELECT count(DISTINCT thread_id) FROM checkpoints").fetchone() == (7,)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_only_a_process_with_one_thread_may_fork():
    script = """
import _thread, time
import explorer
from explorer import system
from explorer.errors import Unsupported
assert system.can_fork()
with system.forked(lambda pipe: pipe.write(b"read in the child")) as output:
    assert output.read() == b"read in the child"
_thread.start_new_thread(time.sleep, (60,))  # `threading` does not know of this one
assert not system.can_fork()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
