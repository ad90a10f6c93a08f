import os

import pytest

from explorer.worker.dev_folder.files import RUNS
from tests.support.dev_server import copy_of_project


@pytest.fixture
def project(tmp_path):
    """A copy of the recorded project, whose files were saved just after its last run. Git keeps no times."""
    copy = copy_of_project(tmp_path / "shop")
    saved_at = max(run.updated_at for run in RUNS.read(copy / ".langgraph_api").values()) + 1
    for file in (copy / ".langgraph_api").iterdir():
        os.utime(file, (saved_at, saved_at))
    return copy


@pytest.fixture
def folder(project):
    return project / ".langgraph_api"
