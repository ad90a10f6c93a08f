import os
import shutil
import subprocess
from contextlib import closing

import pytest

from forge import checkpoint
from forge.models.scripted import DELAY_VARIABLE


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.setenv(DELAY_VARIABLE, "0")
    monkeypatch.delenv("FORGE_MODEL", raising=False)


@pytest.fixture(scope="session")
def bubblewrap():
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    if not shutil.which("bwrap") or subprocess.run(trial).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("bubblewrap is not installed, or cannot work here.")


@pytest.fixture
def saver(tmp_path):
    saver = checkpoint.sqlite(tmp_path / "threads.db")
    with closing(saver.conn):
        yield saver


@pytest.fixture
def make_repo(tmp_path):
    def make(files, *, git=False):
        root = tmp_path / "repo"
        root.mkdir()
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if git:
            subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        return root

    return make
