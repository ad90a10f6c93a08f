"""A secret that replaces a stored one is never stored, and the old one never comes back."""

import pytest
from langgraph.graph import START, StateGraph

from tests.support.databases import config
from tests.support.zoo_graphs import Trail

OLD, NEW = "sk-old-4fG7aa11", "sk-new-9hJ2bb22"


def keyed(checkpointer=None):
    def call(_, config):
        return {"log": [config["configurable"].get("api_key", "no-key")[3:6]]}

    builder = StateGraph(Trail).add_sequence([(name, call) for name in "abc"])
    return builder.add_edge(START, "a").compile(checkpointer)


@pytest.fixture
def app(local_app):
    local_app.use(keyed).graph.invoke({"topic": "x"}, config(api_key=OLD), interrupt_before=["a"])
    return local_app


def test_the_next_action_needs_the_key_again(app):
    app.do("resume", "--step", "--config", f"api_key={NEW}")
    metadata = app.state().metadata
    assert (metadata["explorer_given"], "api_key" in metadata) == ("api_key", False)
    assert "--config api_key=VALUE" in app.refused("resume")
    assert "to give again: api_key" in app.words("resume")
    app.do("resume", "--step", "--config", f"api_key={NEW}")
    assert "api_key" in app.refused("resume")
    app.do("resume", "--config", "api_key=null")
    assert app.values()["log"] == ["new", "new", "key"]
    assert NEW not in repr(app.rows())


@pytest.mark.parametrize("given", [NEW, "null"])
def test_the_old_key_does_not_come_back_through_a_fork(app, given):
    app.do("fork", "--set", "topic=y", "--config", f"api_key={given}")
    app.do("fork", "--set", "topic=z")  # it runs nothing, so it needs no key
    assert "api_key" in app.refused("resume")
    app.do("resume", "--config", "api_key=null")
    assert app.values()["log"] == ["key"] * 3


def test_the_stored_key_stays_if_it_is_not_replaced(app):
    app.do("resume", "--step", "--config", f"api_key={OLD}")
    app.do("resume")
    assert app.values()["log"] == ["old"] * 3


def test_a_terminal_asks_without_showing_it(app, monkeypatch):
    app.do("resume", "--step", "--config", f"api_key={NEW}")
    monkeypatch.setattr("explorer.cli.actions.prompts._can_ask", lambda: True)
    result = app.cli(*app.arguments("resume"), input=f"{NEW}\ny\n")
    assert (app.values()["log"], NEW in result.output) == (["new"] * 3, False)


def test_what_an_export_left_out_is_named_until_it_is_given(app, tmp_path):
    assert app.cli("export", app.location, "t", tmp_path / "out.db").exit_code == 0
    app.location = str(tmp_path / "out.db")
    app.do("resume", "--step")
    assert "an export that left out api_key" in app.words("resume")
    assert "left out" not in app.words("resume", "--config", f"api_key={NEW}")
