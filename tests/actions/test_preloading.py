"""Libraries stay imported between actions, and outdated code never runs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import certifi
import psutil
import pytest

import explorer
from explorer.errors import Refusal
from explorer.runner import events
from explorer.runner.preloading import preloading
from explorer.runner.process import Worker
from tests.actions.test_processes import assert_gone
from tests.support.edited_project import EditedProject


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = EditedProject(tmp_path)
    monkeypatch.chdir(project.root)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    before = set(psutil.Process().children(recursive=True))
    with explorer.open(project.record()) as project.database:
        project.database.keep_libraries_loaded()
        yield project
        started = set(psutil.Process().children(recursive=True)) - before
    assert_gone(started)


def plan(project):
    thread = project.database.thread("t")
    return thread.replay(project.checkpoint, python=project.python, idle=0)


def answer(project):
    """What the node returns now, and whether its library had been imported ahead of time."""
    assert plan(project).run().ok
    values = project.database.thread("t").history().head.values
    return values["answer"], values["preloaded"]


def test_only_the_users_modules_load_anew(project):
    assert answer(project) == ("one", False)
    for word in ("two", "six"):  # one size, and one time in whole seconds
        project.write("helper.py", f"WORD = {word!r}")
        os.utime(project.root / "helper.py", (1e9, 1e9))
        assert answer(project) == (word, True)

    project.write("helper.py", "WORD = (")
    with pytest.raises(Refusal, match="SyntaxError"):
        plan(project)
    project.write("helper.py", "WORD = 'ten'")
    assert answer(project) == ("ten", True)


@pytest.mark.parametrize("importer", ["helper", "library"])
def test_an_editable_install_loads_anew(project, tmp_path, importer):
    (source := tmp_path / "shared").mkdir()
    (source / "editable.py").write_text("WORD = 'one'")
    project.install("editable.pth", str(source))
    project.install("between.py", "from editable import WORD")
    project.write("helper.py", f"from {'editable' if importer == 'helper' else 'between'} import WORD")
    assert answer(project)[0] == "one"
    (source / "editable.py").write_text("WORD = 'two'")
    assert answer(project) == ("two", True)


def test_an_installed_application_is_not_preloaded(project):
    project.write("helper.py", "import os; WORD = str(os.getpid())")
    (project.site / "installed").mkdir()
    for name in ("app.py", "helper.py"):
        text = (project.root / name).read_text().replace("import helper", "from . import helper")
        project.install(f"installed/{name}", text)
    project.write("langgraph.json", json.dumps({"graphs": {"app": "installed.app:graph"}}))
    (first, _), (second, preloaded), (third, _) = (answer(project) for _ in range(3))
    assert len({first, second, third}) == 3 and preloaded


@pytest.mark.parametrize("loader", ["manifest", "code", "library"])
def test_a_library_that_read_the_environment_sees_the_new_one(project, loader):
    loading = "import dotenv; dotenv.load_dotenv('settings.env')\n"
    project.install("reader.py", (loading if loader == "library" else "") + "import os; WORD = os.environ['WORD']")
    project.write("helper.py", (loading if loader == "code" else "") + "from reader import WORD")
    if loader == "manifest":
        project.write("langgraph.json", json.dumps({"graphs": {"app": "./app.py:graph"}, "env": "settings.env"}))
    for word in ("one", "two"):
        project.write("settings.env", f"WORD={word}")
        assert [answer(project), answer(project)] == [(word, False), (word, True)]


@pytest.mark.parametrize("importing", ["import reader", "import importlib; reader = importlib.import_module('reader')"])
def test_the_order_of_settings_and_imports_counts(project, importing):
    project.install("reader.py", "import os; WORD = os.environ.get('WORD', 'unset')")
    setting = "import os; os.environ['WORD'] = 'set'"
    for lines, word in [([importing, setting], "unset"), ([setting, importing], "set"), ([importing], "unset")]:
        project.write("helper.py", "\n".join([*lines, "WORD = reader.WORD"]))
        assert answer(project) == (word, False)


def test_an_upgraded_shadowed_or_dropped_package_is_not_kept(project):
    project.install("package.py", "WORD = 'one'")
    project.write("helper.py", "from package import WORD")
    assert [answer(project), answer(project)] == [("one", False), ("one", True)]
    project.install("package.py", "import library; WORD = library.MARK = 'second'")
    assert [answer(project), answer(project)] == [("second", False), ("second", True)]
    project.write("helper.py", "import library; WORD = getattr(library, 'MARK', 'unmarked')")
    assert answer(project) == ("unmarked", False)
    project.write("helper.py", "from package import WORD")
    assert [answer(project), answer(project)] == [("second", True)] * 2
    project.write("package.py", "WORD = 'mine'")
    assert answer(project)[0] == "mine"


@pytest.mark.parametrize(
    "patch",
    [
        "import base; base.word = lambda: 'patched'",
        "import base, sys, types; sys.modules['base'] = types.SimpleNamespace(word=lambda: 'patched')",
    ],
)
def test_a_library_binds_what_the_application_patched_first(project, patch):
    project.install("base.py", "def word(): return 'plain'")
    project.install("binder.py", "from base import word")
    project.write("helper.py", "import base\nfrom binder import word as WORD")
    assert answer(project) == ("plain", False)
    project.write("helper.py", f"{patch}\nfrom binder import word as WORD")
    assert [answer(project), answer(project)] == [("patched", False), ("patched", True)]


@pytest.mark.parametrize("patcher", ["gevent", "eventlet"])
def test_nothing_is_preloaded_ahead_of_a_monkey_patcher(project, patcher):
    project.install(f"{patcher}.py", "import base\ndef patch_all(): base.word = lambda: 'patched'")
    project.install("base.py", "def word(): return 'plain'")
    project.install("binder.py", "from base import word")
    project.write("helper.py", "from binder import word as WORD")
    assert [answer(project), answer(project)] == [("plain", False), ("plain", True)]
    project.write("helper.py", f"import {patcher}; {patcher}.patch_all()\nfrom binder import word as WORD")
    assert [answer(project), answer(project)] == [("patched", False)] * 2


def test_certificates_that_were_read_ahead_are_current_and_not_shared(project):
    end = "-----END CERTIFICATE-----\n"
    certificates = [each + end for each in Path(certifi.where()).read_text().split(end)]
    made = f"ssl.create_default_context(cafile={str(project.root / 'ca.pem')!r})"
    project.write("helper.py", f"import ssl; a, b = {made}, {made}; WORD = [len(a.get_ca_certs()), a is b]")
    for count in (1, 2):
        project.write("ca.pem", "".join(certificates[:count]))
        assert [answer(project), answer(project)] == [([count, False], False), ([count, False], True)]


def test_a_changed_manifest_counts(project):
    answer(project)
    project.write("other.py", (project.root / "app.py").read_text().replace("helper.WORD", "'other'"))
    project.write("langgraph.json", json.dumps({"graphs": {"app": "./other.py:graph"}}))
    assert answer(project) == ("other", True)


@pytest.mark.parametrize(
    "holding",
    [
        "import threading; t = threading.Thread(target=threading.Event().wait, daemon=True); t.start()\n"
        "check = t.is_alive",
        "file = open(__file__); check = lambda: file.read(1) == 'f'",
    ],
)
def test_a_library_that_cannot_be_forked_gets_a_spare_process(project, holding):
    project.install("holder.py", holding)
    project.write("helper.py", "import holder; WORD = holder.check()")
    assert [answer(project) for _ in range(3)] == [(True, False), (True, True), (True, True)]


def test_numpys_threads_do_not_prevent_a_fork(project):
    project.install("holder.py", "import os, numpy; IMPORTER = os.getpid()")
    square = "holder.numpy.ones((300, 300))"
    project.write("helper.py", f"import holder; WORD = [holder.IMPORTER, float(({square} @ {square})[0, 0])]")
    _, (second, _), (third, _) = (answer(project) for _ in range(3))
    assert second == third and third[1] == 300


def test_a_crash_keeps_its_status_and_a_killed_preloader_is_replaced(project):
    before = set(psutil.Process().children())
    answer(project)
    project.write("helper.py", "import os\ndef WORD(): os._exit(7)")
    assert plan(project).run().error == "exit status 7"
    [preloader] = set(psutil.Process().children()) - before
    preloader.kill()
    project.write("helper.py", "WORD = 'two'")
    assert [answer(project), answer(project)] == [("two", False), ("two", True)]


HOLDING = """
import os, subprocess, time
def WORD():
    print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
    time.sleep(600)
"""


def test_killing_a_forked_worker_leaves_no_process(project):
    answer(project)
    project.write("helper.py", HOLDING)
    with plan(project) as running:
        run = running.stream()
        printed = next(event for event in run if isinstance(event, events.Printed))
        processes = [psutil.Process(int(pid)) for pid in printed.text.split()]
        running.cancel()
        running.cancel()
        assert [*run][-1].status == "killed"
    assert_gone(processes)


def test_an_action_can_be_cancelled_while_the_preloader_imports(project):
    project.install("slow.py", "import os, time; time.sleep(600 if os.path.exists('seen') else 0)")
    project.write("helper.py", "import slow; WORD = open('seen', 'w').close()")
    answer(project)
    worker = Worker(project.python, {})
    worker.kill()
    assert worker.pid is None and not worker.is_alive


def test_everything_ends_with_the_explorer(project):
    script = f"""
import explorer
database = explorer.open("runs.db")
database.keep_libraries_loaded()
for text in ["WORD = 1", {HOLDING!r}]:
    open("helper.py", "w").write(text)
    for event in database.thread("t").replay({project.checkpoint!r}, python={project.python!r}, idle=0).stream():
        if type(event).__name__ == "Printed":
            print("holding", flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as command:
        assert command.stdout.readline() == "holding\n"
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal.SIGKILL)
    assert len(family) >= 3
    assert_gone(family)


def test_the_files_that_the_code_used_are_reported(project, monkeypatch):
    used = []
    monkeypatch.setattr(preloading, "listeners", [used.append])
    project.write("prompt.txt", "hello")
    project.write("helper.py", "WORD = open('prompt.txt').read(); open('log.txt', 'a').close()")
    answer(project)
    mine = {(os.path.basename(f.path), f.is_written) for f in used if f.path.startswith(str(project.root.parent))}  # noqa: PTH119
    assert mine == {("app.py", False), ("helper.py", False), ("prompt.txt", False), ("log.txt", True)}
