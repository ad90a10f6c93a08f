"""Applications that only work under `ainvoke`, though no node is a coroutine."""

import asyncio
from contextlib import asynccontextmanager
from typing import TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.store.sqlite.aio import AsyncSqliteStore

from explorer.runner.process import Workers
from tests.support.databases import config


class State(TypedDict, total=False):
    topic: str


def one_node(node):
    return StateGraph(State).add_node("work", node).add_edge(START, "work")


def remember(state, *, store):
    store.put(("notes",), "topic", {"text": "remembered"})
    return {"topic": store.get(("notes",), "topic").value["text"]}


@asynccontextmanager
async def with_async_store():
    async with AsyncSqliteStore.from_conn_string(":memory:") as store:
        await store.setup()
        yield one_node(remember).compile(store=store)


def made_in_the_loop():
    loop = asyncio.get_running_loop()
    return one_node(lambda _: asyncio.run_coroutine_threadsafe(remembered(None), loop).result(10)).compile()


async def remembered(_):
    return {"topic": "remembered"}


def hidden():
    return one_node(lambda _: RunnableLambda(remembered)).compile()  # a Runnable that a node returns is run too


def picking_agent(checkpointer=None):
    async def pick(state, runtime):
        return FakeListChatModel(responses=["ok"])

    return create_react_agent(pick, [], checkpointer=checkpointer)


def paused(app, name):
    app.graph, app.spec = one_node(remember).compile(app.saver), f"{__name__}:{name}"
    app.graph.invoke({"topic": "x"}, config(), interrupt_before=["work"])
    return app


@pytest.mark.parametrize("name", ["with_async_store", "made_in_the_loop"])
def test_a_plain_node_that_waits_for_the_applications_loop(local_app, name):
    paused(local_app, name).do("resume")
    assert local_app.values() == {"topic": "remembered"}


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_an_agent_whose_model_is_picked_by_a_coroutine(local_app):
    local_app.use(picking_agent).graph.invoke({"messages": ["hi"]}, config(), interrupt_before=["agent"])
    local_app.do("resume")
    assert local_app.values()["messages"][-1].content == "ok"


def test_an_error_that_comes_from_running_synchronously_is_not_stored(cli, make_app, sqlite_database, monkeypatch):
    app = paused(make_app(sqlite_database), "hidden")
    assert "FORGE_EXPLORER_ASYNC=1" in app.do("resume", status=1)["error"]
    assert [task.error for task in app.state().tasks] == [None]
    monkeypatch.setattr("explorer.runner.session.Workers", Workers)
    monkeypatch.setenv("FORGE_EXPLORER_ASYNC", "1")
    app.do("resume")
    assert app.values() == {"topic": "remembered"}
