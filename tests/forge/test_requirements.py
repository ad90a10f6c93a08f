"""What Forge says where a package is missing or old. `.ci/install-beside` tries it beside real applications."""

import subprocess
import sys
from pathlib import Path

import pytest

from forge.errors import RefusedError
from forge.run import run_forge
from tests.support.releases import python_of


def test_a_missing_ollama_package_is_named_before_a_thread_is_made(saver, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_ollama", None)
    with pytest.raises(RefusedError, match=r"needs the `ollama` extra\. Run: .*pip install.* langchain-ollama$"):
        run_forge("Fix it", "sample:tally", thread_id="t", checkpointer=saver)
    assert not list(saver.list(None))


def test_an_old_serializer_is_refused_before_a_file_is_made(tmp_path):
    python = python_of("1.0.5")
    command = [python, "-c", "import sys, forge.checkpoint; forge.checkpoint.sqlite(sys.argv[1])", tmp_path / "new.db"]
    said = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stderr
    assert "RefusedError: Forge needs langgraph-checkpoint 4.0.1 or newer" in said
    assert python in said.splitlines()[-1]
    assert not any(tmp_path.iterdir())
