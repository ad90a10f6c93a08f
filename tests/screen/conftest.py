import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from explorer.history import times

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(autouse=True)
def plain_surroundings(monkeypatch, tmp_path):
    for name in ("NO_COLOR", "TEXTUAL_THEME", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FORGE_SCRIPTED_DELAY", "0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recorded(monkeypatch):
    """Copies of a recorded demo, `demo.db`, and of the zoo, `zoo.db`, at a fixed time."""
    shutil.copyfile(DATA / "demo.db", "demo.db")
    shutil.copyfile(DATA / "zoo" / "langgraph-1.3.6.db", "zoo.db")
    monkeypatch.setattr(times, "now", lambda: datetime(2027, 1, 2, 10, 30, tzinfo=UTC))
