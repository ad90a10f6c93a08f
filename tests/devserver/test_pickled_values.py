"""Values that msgpack cannot hold, which `langgraph dev` pickles."""

import json
import subprocess
import sys

import pytest

APPLICATION = """
from fractions import Fraction
from typing import Any, TypedDict
from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph

class Cart:
    def __init__(self, share):
        self.share = share

class State(TypedDict, total=False):
    cart: Any
    said: Any
    total: str

def fill(state):
    return {"cart": Cart(Fraction(1, 3)), "said": [AIMessage("hi")]}

def pay(state):
    return {"total": f"{state['cart'].share * 2} {state['said'][0].content}", "cart": Cart(0)}

builder = StateGraph(State).add_sequence([fill, pay]).add_edge(START, "fill")
graph = builder.compile()
"""
_RECORD = """
import pathlib, shop
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from tests.support.dev_server import FolderSaver
saver = FolderSaver(pathlib.Path())
saver.serde = JsonPlusSerializer(pickle_fallback=True)
shop.builder.compile(saver).invoke({}, {"configurable": {"thread_id": "t"}}, interrupt_before=["pay"])
"""
_RESUME = """
import shop, sqlite3
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
saver = SqliteSaver(sqlite3.connect("copy.db", check_same_thread=False), serde=JsonPlusSerializer(pickle_fallback=True))
print(shop.builder.compile(saver).invoke(None, {"configurable": {"thread_id": "t"}})["total"])
"""


@pytest.fixture
def python(tmp_path, monkeypatch, request):
    """Runs code in a project that has one thread, which waits before `pay`."""
    (tmp_path / "shop.py").write_text(APPLICATION)
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": {"shop": "./shop.py:graph"}}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)

    def run(code):
        with_tests = f"import sys; sys.path.append({str(request.config.rootpath)!r})\n{code}"
        return subprocess.check_output([sys.executable, "-c", with_tests], text=True).strip()

    run(_RECORD)
    return run


def test_a_try_and_a_capture_rebuild_the_projects_own_class(python, cli):
    tried = cli("try", ".", "t", "--yes")
    assert tried.exit_code == 0 and "2/3 hi" in tried.stdout, tried.output
    captured = cli("capture", ".", "t", "--to", "test_pay.py")
    assert captured.exit_code == 0, captured.output
    assert "1 passed" in python("import pytest; pytest.main(['-q', '-p', 'no:cacheprovider', 'test_pay.py'])")


def test_an_export_goes_on_in_a_saver_that_pickles(python, cli):
    cli.json("export", ".", "t", "copy.db")
    assert python(_RESUME) == "2/3 hi"
