"""Application environments on earlier releases of LangGraph, with no explorer in them. `.ci/run` builds them.

Each has the SQLite saver. Only 1.0.5 and 1.1 also have the Postgres saver.
"""

import os
from pathlib import Path

import pytest

RELEASES = ("1.0.0", "1.0.5", "1.1", "1.2.5")
FULL = "full"
"""The newest release, with `langgraph dev`."""


def python_of(release):
    assert release in (*RELEASES, FULL), f".ci/run builds no environment for LangGraph {release}"
    folder = os.environ.get("LANGGRAPH_RELEASES")
    if not folder or not (python := Path(folder, release, "bin/python").absolute()).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"$LANGGRAPH_RELEASES/{release}/bin/python is missing.")
    return str(python)
