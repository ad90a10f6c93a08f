"""A run never goes on without a context or a Store that its code reads, and stores no error for the lack."""

import enum
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.config import get_store
from langgraph.prebuilt import ToolNode
from langgraph.runtime import get_runtime
from langgraph.store.memory import InMemoryStore
from langgraph_sdk.runtime import ServerRuntime
from pydantic import BaseModel, SecretStr

from explorer.cli.actions import prompts
from tests.actions.portable import chain
from tests.actions.test_run_settings import pause, shop
from tests.support.databases import config


class CallsOnce(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        calls = [] if messages[-1].type == "tool" else [{"name": "charge", "args": {}, "id": "1"}]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def _agent(function, checkpointer, **options):
    function.__name__, function.__doc__ = "charge", "Charges."
    return create_agent(CallsOnce(), [function], checkpointer=checkpointer, **options)


def _before_tools(app, factory):
    app.use(factory).graph.invoke({"messages": ["hi"]}, config(), interrupt_before=["tools"])
    return app


def in_tool(checkpointer=None):
    def charge(rt: ToolRuntime):
        return (rt.context or {}).get("mode", "live")

    return _agent(charge, checkpointer)


def in_middleware(checkpointer=None):
    @wrap_tool_call
    def tagging(request, handler):
        return handler(request).model_copy(update={"content": request.runtime.context.mode})

    return _agent(lambda: "live", checkpointer, middleware=[tagging])


def _mode_of(holder):
    with suppress(BaseException):
        return holder.context["mode"]
    return "live"


def out_of_sight(checkpointer=None):
    def charge(runtime: ToolRuntime):
        return _mode_of(runtime)

    return _agent(charge, checkpointer)


@pytest.mark.parametrize("factory", [in_tool, in_middleware])
def test_a_context_without_a_schema_is_asked_for(app, factory):
    message = _before_tools(app, factory).refused("resume")
    assert "does not store: mode, any other keys" in message
    assert "--context null if the application passes none" in message
    app.do("resume", "--context", "mode=sandbox")
    assert app.values()["messages"][2].content == "sandbox"


@pytest.mark.parametrize("typed", ["sandbox\n\n", '\n{"mode": "sandbox"}\n'])
def test_it_is_filled_in_at_a_prompt(local_app, monkeypatch, typed):
    monkeypatch.setattr(prompts, "_can_ask", lambda: True)
    app = _before_tools(local_app, in_tool)
    assert app.cli(*app.arguments("resume"), input=f"{typed}y\n").exit_code == 0
    assert app.values()["messages"][2].content == "sandbox"


def test_a_read_that_was_not_foreseen_stops_its_task_and_stores_nothing(app):
    rows = _before_tools(app, out_of_sight).rows()
    result = app.cli(*app.arguments("resume", "--yes"))
    assert (result.exit_code, app.rows()) == (1, rows)
    assert "_mode_of (line" in result.output
    assert "--context KEY=VALUE" in result.output
    app.do("resume", "--context", "null")
    assert app.values()["messages"][2].content == "live"


def routed_out_of_sight(checkpointer=None):
    builder = chain(("pay", lambda _: None))
    return builder.add_conditional_edges("gate", lambda _: _mode_of_run() and "pay").compile(checkpointer)


def _mode_of_run():
    return getattr(get_runtime(), "context", None) or "live"


def test_a_router_that_reads_it_unforeseen_is_refused(local_app):
    app = pause(local_app.use(routed_out_of_sight), local_app.graph)
    assert "reads the context" in app.refused("fork", "--set", "topic=y", "--as-node", "gate")


class Retrieved(BaseModel):
    context: str = "passages"


def never_reads(checkpointer=None):
    def charge(runtime: ToolRuntime):
        return Retrieved().context + repr(runtime)[:0]

    return _agent(charge, checkpointer)


def test_a_graph_that_never_reads_it_is_not_asked(local_app):
    assert _before_tools(local_app, never_reads).do("resume")["status"] == "done"


def test_a_namesake_in_the_metadata_is_only_suggested(app):
    pause(app.use(shop), app.graph, run_config=config(mode="live", user="ada", blocked="no"))
    assert 'user: str = "nobody" (the thread\'s metadata has "ada")' in app.refused("resume")
    assert "'nobody'" in (app.do("resume", "--context", "{}") and app.values()["log"][0])


def made_for_context(runtime: ServerRuntime):
    seen = runtime.execution_runtime.context
    return chain(("pay", lambda _: {"log": [seen]})).compile()


def test_a_runtime_factory_gets_the_context_that_a_server_stored(app):
    app.use(shop).spec = f"{__name__}:made_for_context"
    pause(app, app.graph, run_config=config(graph_id="g", mode="sandbox")).do("resume", "--context", "user=ada")
    assert app.values()["log"] == [{"mode": "sandbox", "user": "ada"}]


class Level(enum.Enum):
    LOW, HIGH = 1, 2


@dataclass
class Client:
    dsn: str = "inside the client"

    def send(self):
        pass


class Account(BaseModel):
    name: str = "ada"
    pin: SecretStr = SecretStr("1234")
    api_key: str = "abcd1234efgh5678"


@dataclass
class Rich:
    level: Level = Level.LOW
    side: Literal["a", "b"] = "a"
    root: Path = Path("/srv")
    accounts: list = field(default_factory=lambda: [Account()])
    client: Client = field(default_factory=Client)


def rich(checkpointer=None):
    graph = chain(("pay", lambda _: None), context_schema=Rich).compile(checkpointer)
    return graph.with_config(configurable={"level": Level.HIGH})


def test_values_are_shown_but_not_the_insides_of_a_client(local_app):
    app = pause(local_app.use(rich), local_app.graph)
    rehearsal = app.cli.json(*app.arguments("resume", "--dry-run"))["rehearsal"]
    assert {each["name"]: (each["default"], each["choices"]) for each in rehearsal["context_fields"]} == {
        "level": (1, [1, 2]),
        "side": ("a", ["a", "b"]),
        "root": ("/srv", []),
        "accounts": ([{"name": "ada", "pin": "‹SecretStr›", "api_key": "‹masked›"}], []),
        "client": ("‹Client›", []),
    }
    assert rehearsal["config"] == [{"key": "level", "value": 2, "source": "code"}]


def _language(_, runtime):
    return {"log": [runtime.store.get(("prefs",), "ada").value["lang"]]}


def store_in_node(checkpointer=None):
    return chain(("read", _language)).compile(checkpointer)


def test_a_missing_store_does_not_replace_the_applications_error(app):
    app.use(store_in_node).graph.store = store = InMemoryStore()
    store.put(("prefs",), "ada", {"language": "de"})
    with pytest.raises(KeyError):
        app.invoke({"log": []})
    rows = app.rows()
    assert "store.path in langgraph.json" in app.do("resume", status=1)["error"]
    assert app.rows() == rows


def store_in_tool(checkpointer=None):
    def charge():
        """Charges."""
        return get_store().search(("prefs",))

    async def call(_):
        calls = [{"name": "charge", "args": {}, "id": "1", "type": "tool_call"}]
        return {"log": [str(await ToolNode([charge], handle_tool_errors=True).ainvoke(calls))]}

    return chain(("call", call)).compile(checkpointer)


def test_a_missing_store_is_not_handed_to_the_model_as_a_tools_error(local_app):
    rows = pause(local_app.use(store_in_tool), local_app.graph).rows()
    assert "the run has none" in local_app.do("resume", status=1)["error"]
    assert local_app.rows() == rows


def store_if_any(checkpointer=None):
    return chain(
        ("read", lambda _, runtime: {"log": [runtime.store.get((), "") if runtime.store else "none"]})
    ).compile(checkpointer)


def test_a_graph_that_can_do_without_a_store_runs(local_app):
    pause(local_app.use(store_if_any), local_app.graph).do("resume")
    assert local_app.values()["log"] == ["none"]
