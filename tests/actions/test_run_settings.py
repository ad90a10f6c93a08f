"""The run gets the config, the context and the limits that the application's own would."""

import enum
import json
from dataclasses import dataclass, field

import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.cache.memory import InMemoryCache
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy
from pydantic import BaseModel

from explorer.cli.actions import prompts
from tests.actions.portable import (
    Log,
    async_fan,
    chain,
    counting,
    fan,
    gives_up,
    gives_up_inside,
    unsaved_call,
    unsaved_node,
)
from tests.support.databases import config
from tests.support.releases import python_of


def pause(app, graph, given=None, run_config=None, **options):
    """Leaves the thread after its first node."""
    graph.invoke(given or {"log": []}, run_config or config(), interrupt_after=["gate"], **options)
    return app


def _sees(key):
    return lambda _, config: {"log": [config["configurable"].get(key)]}


def with_model(checkpointer=None, model="good"):
    return chain(("use", _sees("model"))).compile(checkpointer).with_config(configurable={"model": model})


@pytest.fixture
def stale(app):
    return pause(app.use(with_model), with_model(app.saver, "typo"))


def test_a_value_on_which_the_thread_and_the_code_differ_is_not_taken_unasked(stale):
    both = 'model is "typo" in the thread, and "good" in today\'s code'
    assert both in stale.words("resume")
    assert both in stale.refused("resume")
    assert stale.do("resume", "--config", "model=good")["rehearsal"]["config"] == [
        {"key": "model", "value": "good", "source": "given"}
    ]
    assert (stale.values()["log"], stale.state().metadata["model"]) == (["good"], "good")


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(prompts, "_can_ask", lambda: True)


@pytest.mark.parametrize(("side", "model"), [("thread", "typo"), ("code", "good")])
def test_the_user_chooses_between_them(stale, terminal, side, model):
    assert stale.cli(*stale.arguments("resume"), input=f"{side}\ny\n").exit_code == 0
    assert stale.values()["log"] == [model]


def test_a_value_on_which_they_agree_needs_no_choice(local_app):
    pause(local_app.use(with_model), local_app.graph).do("resume")
    assert local_app.values()["log"] == ["good"]


def small_subgraph(checkpointer=None):
    inner = chain(("inner", _sees("model"))).compile().with_config(configurable={"model": "small"})
    return chain(("sub", inner), ("outer", _sees("model"))).compile(checkpointer)


def test_a_subgraphs_config_does_not_reach_the_root(app):
    app.start(small_subgraph, {"log": []}).do("replay", *app.inside("branch:to:inner"))
    assert app.values()["log"] == ["small", None]


class Mode(enum.StrEnum):
    LIVE = "live"
    SANDBOX = "sandbox"


@dataclass
class Shop:
    mode: Mode = Mode.LIVE
    user: str = "nobody"
    blocked: list[str] = field(default_factory=list)


def _pay(_, runtime: Runtime[Shop]):
    return {"log": [repr(runtime.context)]}


def shop(checkpointer=None):
    return chain(("pay", _pay), context_schema=Shop).compile(checkpointer)


def shop_without_schema(checkpointer=None):
    return chain(("pay", _pay)).compile(checkpointer)


def shop_in_subgraph(checkpointer=None):
    return chain(("sub", shop())).compile(checkpointer)


@pytest.mark.parametrize("factory", [shop, shop_without_schema, shop_in_subgraph])
def test_a_context_is_never_dropped_in_silence(local_app, factory):
    app = pause(local_app.use(factory), local_app.graph, context=Shop(Mode.SANDBOX))
    assert 'to fill in: mode: Mode ("live" or "sandbox") = "live"' in app.words("resume")
    assert "accept the defaults with --context '{}'" in app.refused("resume")
    app.do("resume", "--context", "mode=sandbox", "--context", "user=42")
    assert app.values()["log"] == [repr(Shop(Mode.SANDBOX, "42"))]


@pytest.mark.parametrize(("given", "seen"), [("{}", Shop()), ("null", None)])
def test_the_defaults_or_no_context_can_be_accepted(local_app, given, seen):
    pause(local_app.use(shop), local_app.graph).do("resume", "--context", given)
    assert local_app.values()["log"] == [repr(seen)]


def test_the_context_is_filled_in_at_a_prompt(local_app, terminal):
    app = pause(local_app.use(shop), local_app.graph)
    assert app.cli(*app.arguments("resume"), input='sandbox\n\n["acme"]\ny\n').exit_code == 0
    assert app.values()["log"] == [repr(Shop(Mode.SANDBOX, blocked=["acme"]))]


class Tenant(BaseModel):
    tenant: str


def routed_by_tenant(checkpointer=None):
    builder = StateGraph(Log, context_schema=Tenant).add_node("gate", lambda _: None).add_edge(START, "gate")
    builder.add_node("serve", lambda _, runtime: {"log": [runtime.context.tenant]})
    builder.add_conditional_edges("gate", lambda _, runtime: "serve" if runtime.context.tenant else END)
    return builder.compile(checkpointer)


def test_a_context_that_a_server_has_copied_into_the_metadata_is_taken(app):
    pause(
        app.use(routed_by_tenant),
        app.graph,
        run_config=config(tenant="acme", graph_id="g"),
        context=Tenant(tenant="acme"),
    )
    assert app.do("resume")["rehearsal"]["context"] == [{"key": "tenant", "value": "acme", "source": "thread"}]
    assert app.values()["log"] == ["acme"]


def test_a_fork_whose_router_reads_the_context_asks_for_it(local_app):
    app = pause(local_app.use(routed_by_tenant), local_app.graph, context=Tenant(tenant="acme"))
    for options in ([], ["--as-node", "gate"]):
        assert "does not store: tenant: str" in app.refused("fork", "--set", "topic=y", *options)
    assert "tenant" in app.refused("fork", "--set", "topic=y", "--context", "{}")
    app.do("fork", "--set", "topic=y", "--keep-schedule")


@pytest.mark.parametrize("options", [["--recursion-limit", "200"], ["--config", '{"recursion_limit": 200}']])
def test_the_applications_recursion_limit(local_app, options):
    app = local_app.use(counting)
    for thread in "tu":
        pause(app, app.graph, run_config=config(thread))
    app.do("resume", *options)
    assert app.values()["log"] == app.graph.invoke(None, {**config("u"), "recursion_limit": 200})["log"]


@pytest.mark.parametrize("factory", [gives_up, gives_up_inside])
@pytest.mark.parametrize(("options", "last"), [([], "the real answer"), (["--recursion-limit", "25"], "gave up")])
def test_only_a_limit_that_somebody_has_set_makes_an_agent_give_up(local_app, factory, options, last):
    app = pause(local_app.use(factory), local_app.graph)
    assert "--recursion-limit" not in app.words("resume")
    app.options = ["--python", python_of("1.0.5"), *options]
    assert ("LangGraph's default of 25" in app.words("resume")) == (not options)
    assert (app.do("resume")["status"], app.values()["log"][-1]) == ("done", last)


@pytest.mark.parametrize("release", [None, "1.0.0", "1.1"])
@pytest.mark.parametrize("factory", [unsaved_node, unsaved_call])
def test_a_subgraph_without_a_checkpointer(local_app, factory, release):
    app = pause(local_app.use(factory), local_app.graph)
    app.options = ["--python", python_of(release)] if release else []
    assert (app.do("resume")["status"], app.values()["log"]) == ("done", ["a", "b"])


class TwoWays(BaseChatModel):
    """Like most providers, it leaves the usage out of a stream."""

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, *_, **__):
        usage = {"input_tokens": 5, "output_tokens": 1, "total_tokens": 6}
        return ChatResult(generations=[ChatGeneration(message=AIMessage("whole", usage_metadata=usage))])

    def _stream(self, *_, **__):
        yield ChatGenerationChunk(message=AIMessageChunk("streamed"))


def chatting(checkpointer=None):
    return chain(("llm", lambda _: {"messages": [TwoWays().invoke("hi")]}), state=MessagesState).compile(checkpointer)


def test_the_model_is_not_made_to_stream(local_app):
    pause(local_app.use(chatting), local_app.graph, {"messages": []}).do("resume")
    [reply] = local_app.values()["messages"]
    assert (reply.content, reply.usage_metadata["total_tokens"], "whole" in local_app.stderr) == ("whole", 6, True)


@pytest.mark.parametrize("release", [None, "1.0.5"])
@pytest.mark.parametrize("factory", [fan, async_fan])
def test_a_failure_starts_no_queued_sibling_and_keeps_the_running_ones(local_app, factory, release):
    app = pause(local_app.use(factory), local_app.graph)
    app.options = ["--python", python_of(release)] if release else []
    assert app.do("resume", status=1)["error"] == "ValueError: 401"
    tasks = app.state().tasks
    kept, failed = [task for task in tasks if task.result], [task for task in tasks if task.error]
    assert len(failed) == 1
    assert 1 <= len(kept) < 10
    assert len(app.ran()) == len(kept) + 1


def cached(checkpointer=None):
    builder = chain().add_node("use", _sees("model"), cache_policy=CachePolicy()).add_edge("gate", "use")
    return builder.compile(checkpointer, cache=InMemoryCache())


def test_a_task_that_the_cache_may_answer_is_pointed_out(local_app):
    assert "use has a cache policy" in pause(local_app.use(cached), local_app.graph).words("resume")


def needs_key(checkpointer=None):
    def call(state, config):
        if state.get("topic") == "fail":
            raise RuntimeError(f"429 for https://example.com/?key={config['configurable']['api_key']}")
        return {"log": [config["configurable"]["api_key"][::-1]]}

    return chain(("call", call)).compile(checkpointer)


@pytest.mark.parametrize("stored", [{}, {"api_key": "THEIRKEY77"}])
def test_a_secret_that_is_given_is_used_but_not_stored(app, stored):
    pause(app.use(needs_key), app.graph, run_config=config(**stored))
    app.do("fork", "--set", "topic=fail", "--run", "--config", "api_key=MYOWNKEY99", status=1)
    done = app.do("fork", "--set", "topic=ok", "--run", "--config", "api_key=MYOWNKEY99")
    assert app.values()["log"] == ["99YEKNWOYM"]
    assert "MYOWNKEY99" not in repr(app.rows()) + json.dumps(done)
    assert "api_key" not in app.state().metadata
