"""`try --watch`, as a real process whose files are saved."""

import json
import signal

import psutil
import pytest

from tests.actions.test_processes import assert_gone
from tests.support.edited_project import EditedProject
from tests.support.terminal import Terminal

WAITING = "Watching for a save"


@pytest.fixture
def project(tmp_path):
    project = EditedProject(tmp_path)
    project.record()
    return project


def watch(project, *options, **more):
    return Terminal(project, "try", "runs.db", "t", project.checkpoint, "--watch", *options, **more)


def test_it_asks_once_and_follows_every_save(project):
    with watch(project) as terminal:
        terminal.see("again at each save", "Go on?")
        terminal.type("y")
        terminal.see("1 same", WAITING)
        project.write("helper.py", "WORD = open('prompt.txt').read()")
        terminal.see("helper.py changed", "FileNotFoundError", WAITING)
        project.write("prompt.txt", "two")
        terminal.see("prompt.txt changed", "Since the last try", "same → changed", "two", WAITING)
        project.write("helper.py", "WORD = (")
        terminal.see("SyntaxError", WAITING)
        project.write("helper.py", "from new import WORD")
        terminal.see("No module named 'new'", WAITING)
        project.write("new.py", "import os; WORD = os.environ.get('WORD', 'two')")
        terminal.see("new.py changed", "Nothing came out differently", WAITING)
        project.write("langgraph.json", "{")
        terminal.see("langgraph.json cannot be read", WAITING)
        project.write("langgraph.json", json.dumps({"graphs": {"app": "./app.py:graph"}, "env": "my.env"}))
        terminal.see("Since the last try", WAITING)
        project.write("my.env", "WORD=three")
        terminal.see("my.env changed", "another output", "three", WAITING)
        assert terminal.interrupt() == 0
    assert terminal.text.count("Go on?") == 1


def test_a_save_supersedes_a_try_that_hangs(project, tmp_path):
    project.write("helper.py", "WORD = (")
    with watch(project, "--yes", "--json", stdout=tmp_path / "out") as terminal:
        terminal.see("SyntaxError", WAITING)
        project.write("helper.py", "import os, time\ndef WORD(): print('pid', os.getpid(), 'hangs'); time.sleep(600)")
        hanging = psutil.Process(int(terminal.see("hangs").split()[-2]))
        project.write("helper.py", "def WORD(): raise KeyError('gone')")
        terminal.see("Superseded", WAITING)
        assert_gone([hanging])
        assert terminal.interrupt() == 1
    assert [json.loads(line)[0]["verdict"] for line in (tmp_path / "out").read_text().splitlines()] == ["failed"]


def test_what_the_try_writes_does_not_start_it_for_ever(project):
    project.write("count.txt", "")
    project.write(
        "helper.py",
        "import os, time\n"
        "def WORD():\n"
        "    open('own.txt', 'a').write('x'); open('own.txt').read(); open('own.txt', 'a').write('x')\n"
        "    open('count.txt').read(); os.system('echo x >> count.txt'); time.sleep(0.2)\n",
    )
    with watch(project, "--yes") as terminal:
        terminal.see("count.txt changes during every try")
        terminal.see(WAITING)
        project.write("count.txt", "mine")
        terminal.see("count.txt changed")
        assert "own.txt" not in terminal.text
        family = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.process.send_signal(signal.SIGKILL)
    assert_gone(family)


def test_a_mistake_that_no_save_can_mend_ends_it(project):
    with watch(project, "--yes", "--task", "nobody") as terminal:
        terminal.see("nobody")
        assert terminal.end() == 2
