import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from forge import sample
from forge.sandbox import run_tests
from forge.sandbox.process import MAX_OUTPUT_BYTES
from tests.forge.support import contents, edit

UNIT_TEST = """
import unittest, shop

class T(unittest.TestCase):
    def test_price(self):
        self.assertEqual(shop.PRICE, 2)
"""


@pytest.fixture(params=[True, False], ids=["confined", "unconfined"])
def confined(request):
    if request.param:
        request.getfixturevalue("bubblewrap")
    return request.param


@pytest.fixture
def fifo(tmp_path):
    """Reading it ends only when every process that has it open for writing is gone."""
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def test_tally_passes_its_own_tests():
    result = run_tests(sample.NAME)
    assert result.passed and "Ran 8 tests" in result.output


def test_tests_see_the_edits_and_leave_the_repository_alone(make_repo, confined):
    root = make_repo({"a.txt": "old\n", "run.sh": "#!/bin/sh\ncat link; echo x > link; rm a.txt; touch b.txt; pwd\n"})
    (root / "run.sh").chmod(0o755)
    (root / "link").symlink_to(root / "a.txt")
    before = contents(root)
    result = run_tests(root, edits=[edit("a.txt", "old", "new")], command="./run.sh", confined=confined)
    assert (result.passed, result.output, contents(root)) == (True, "new\n.\n", before)


def test_tests_get_no_secrets(monkeypatch):
    monkeypatch.setenv("INNOCENT_NAME", "hunter2")
    output = run_tests(sample.NAME, command="env").output
    assert "PATH=" in output and "hunter2" not in output and f"HOME={Path.home()}\n" not in output


@pytest.mark.parametrize(("then", "timeout", "summary"), [("wait", 0.3, "stopped after 0.3 s"), ("true", 60, "passed")])
def test_no_child_outlives_the_tests(fifo, confined, then, timeout, summary):
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        command = f"exec 5>{fifo}; sleep 600 & {then}"
        result = run_tests(sample.NAME, timeout, command=command, confined=confined, allow_read=[fifo])
        os.set_blocking(reader.fileno(), True)
        assert reader.read() == b""
    assert summary in result.summary


def test_tests_end_when_forge_is_killed(fifo, confined, tmp_path):
    options = {"command": f"sleep 600 >{fifo}", "confined": confined, "allow_read": [str(fifo)]}
    command = [
        sys.executable,
        "-c",
        f"from forge.sandbox import run_tests; run_tests('sample:tally', 600, **{options})",
    ]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as forge, fifo.open("rb") as reader:
        forge.kill()
        assert reader.read() == b""


def test_only_the_end_of_a_long_output_is_kept():
    output = run_tests(sample.NAME, command="seq 100000; printf '\\377'").output
    assert output.endswith("100000\n�") and len(output) == MAX_OUTPUT_BYTES + 1


def test_the_repositorys_own_python_runs_the_copy_and_not_its_editable_install(make_repo, confined):
    root = make_repo({"src/shop.py": "PRICE = 1\n", "tests/test_shop.py": UNIT_TEST})
    venv.create(root / ".venv", symlinks=True)
    (next(root.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(str(root / "src"))
    result = run_tests(root, edits=[edit("src/shop.py", "1", "2")], confined=confined)
    assert (result.command, result.passed) == ("python3 -m unittest discover -s tests", True)


def test_pytest_is_used_where_it_is_installed(make_repo, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    result = run_tests(make_repo({"test_a.py": "def test_a():\n    assert 1 == 2\n"}))
    assert (result.command, result.passed, result.found_tests) == ("python3 -m pytest -q", False, True)


def test_no_tests_is_not_a_pass(make_repo):
    result = run_tests(make_repo({"a.py": ""}), command="python3 -m unittest")
    assert (result.passed, result.found_tests) == (False, False)
