"""Random graphs that use all that a run can depend on. The seed decides everything, in any process and release."""

import inspect
import operator
import random
import zlib
from dataclasses import dataclass
from typing import Annotated

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.runtime import get_runtime
from langgraph.types import Command, RetryPolicy, Send, interrupt
from typing_extensions import TypedDict

from tests.actions.graphs import _fail
from tests.support.zoo_graphs import _ran

HAS_HANDLERS = "error_handler" in inspect.signature(StateGraph.add_node).parameters
KINDS = {"plain": 3, "silent": 1, "fails": 4, "asks": 2, "asks twice": 0.5, "goto": 1, "retries": 1, "handled": 1.5}
KINDS |= {"model": 2.5, "streams": 0.5}


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    left: RemainingSteps


@dataclass
class Context:
    mode: str = "live"


def record(*parts):
    _ran("/".join(map(str, parts)).replace(" ", ""))


class Model(BaseChatModel):
    """Records each request. Like many real ones, it counts tokens only where it does not stream."""

    _llm_type = property(lambda _: "scripted")

    def _generate(self, messages, stop=None, run_manager=None, **options):
        record("request", "whole", [message.content for message in messages], stop)
        usage = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
        return ChatResult(generations=[ChatGeneration(message=AIMessage("ok", usage_metadata=usage))])

    def _stream(self, messages, stop=None, run_manager=None, **options):
        record("request", "streamed", [message.content for message in messages], stop)
        yield from (ChatGenerationChunk(message=AIMessageChunk(letter)) for letter in "ok")


class Listener(BaseCallbackHandler):
    def on_chat_model_start(self, *_, **__):
        record("callback")


class Shape:
    """What holds for a whole graph, and the dice for its parts."""

    def __init__(self, seed):
        self.rng = random.Random(f"varied {seed}")
        self.is_async = self.rng.random() < 0.35
        self.context = {"mode": "sandbox"} if self.rng.random() < 0.4 else None


def varied(checkpointer, config):
    shape = Shape(config["configurable"]["seed"])
    graph = _builder(shape, "", stored=True).compile(checkpointer, **_breakpoint(shape.rng, ""))
    if shape.rng.random() < 0.5:
        given = {"configurable": {"tier": "gold"}, "metadata": {"team": "ops"}, "tags": ["mine"]}
        graph = graph.with_config(given, callbacks=[Listener()], max_concurrency=3, recursion_limit=77)
    return graph


def _breakpoint(rng, prefix):
    side = rng.choice(["interrupt_before", "interrupt_after"])
    return {side: [prefix + rng.choice("ab")]} if rng.random() < 0.15 else {}


def _builder(shape, prefix, stored):
    """Edges lead forwards, so every run ends. Where nothing is `stored`, nothing can wait for an answer."""
    rng = shape.rng
    names = [prefix + letter for letter in "abcdef"[: rng.randint(3 - bool(prefix), 6 - 2 * len(prefix))]]
    builder = StateGraph(State, context_schema=Context if shape.context else None)
    for position, name in enumerate(names):
        if len(prefix) < 2 and rng.random() < (0.08 if prefix else 0.2):
            node, options = _subgraph(shape, name, stored, rng.choice([None, None, False])), {}
        else:
            node, options = _node(shape, name, names[position + 1 :], stored)
        builder.add_node(name, node, defer=rng.random() < 0.12, **options)
    builder.add_edge(START, names[0])
    for position, name in enumerate(names[1:], 1):
        if rng.random() < 0.3 and position > 1:
            builder.add_edge(rng.sample(names[:position], 2), name)
        else:
            builder.add_edge(rng.choice([START, *names[:position], *names[:position]]), name)
    for name in rng.sample(names[:-1], rng.randint(0, min(2, len(names) - 1))):
        builder.add_conditional_edges(name, _router(rng, names[names.index(name) + 1 :]))
    if not prefix and rng.random() < 0.15:  # after `a`, which runs once: a memory cannot be shared by parallel calls
        builder.add_node("m", _subgraph(shape, "m", stored, True)).add_edge("a", "m")
    return builder


def _router(rng, later):
    targets, width = [rng.choice([*later, END]) for _ in range(3)], rng.choice([0, 2, 3])

    def route(state):
        target = targets[len(state["log"]) % 3]
        return [Send(target, {"log": ["sent"] * n}) for n in range(width)] if width and target != END else target

    return route


def _subgraph(shape, name, stored, checkpointer):
    rng = shape.rng
    stored = stored and checkpointer is not False
    inner = _builder(shape, name, stored).compile(checkpointer, **(_breakpoint(rng, name) if stored else {}))
    if rng.random() < 0.3:
        inner = inner.with_config(metadata={"part": name})

    def call(_):
        return {"log": [f"{name}({_digest(inner.invoke({'log': []}))})"]}

    async def async_call(_):
        return {"log": [f"{name}({_digest(await inner.ainvoke({'log': []}))})"]}

    return rng.choice([inner, async_call if shape.is_async else call])


def _digest(state):
    return f"{len(state['log'])}:{zlib.crc32(repr(state['log']).encode()):x}"


def _node(shape, name, later, stored):
    rng = shape.rng
    kind, target = rng.choices(list(KINDS), list(KINDS.values()))[0], rng.choice([*later, END])
    questions = {"asks": 1, "asks twice": 2}.get(kind, 0) if stored else 0
    model, tried = Model(), set()

    def begin(state, config):
        metadata, tags = config["metadata"], [tag for tag in config.get("tags", ()) if ":" not in tag]
        settings = [config["configurable"].get(key) for key in ("tier", "user")]
        settings += [metadata.get(key) for key in ("team", "part", "langgraph_step")]
        limits = config.get("max_concurrency"), config.get("recursion_limit", 10_007), state.get("left")
        record("node", name, _digest(state), settings, tags, limits, get_runtime().context)
        if kind == "fails":
            _fail(name)
        if kind == "handled" and HAS_HANDLERS:
            raise LookupError(name)
        if kind == "retries" and (task := metadata["langgraph_checkpoint_ns"]) not in tried:
            tried.add(task)
            raise ConnectionError(name)
        tried.discard(metadata["langgraph_checkpoint_ns"])
        return [interrupt(f"{name}{n}") for n in range(questions)]

    def end(state, answers, replies):
        said = [(reply.content, reply.usage_metadata and reply.usage_metadata["total_tokens"]) for reply in replies]
        update = {"log": [f"{name} {_digest(state)} {answers} {said}"]}
        return None if kind == "silent" else Command(update=update, goto=target) if kind == "goto" else update

    def node(state, config):
        answers, prompt = begin(state, config), f"{name} {_digest(state)}"
        replies = [model.invoke(prompt)] if kind == "model" else list(model.stream(prompt)) if kind == "streams" else []
        return end(state, answers, replies)

    async def async_node(state, config):
        answers, prompt = begin(state, config), f"{name} {_digest(state)}"
        if kind == "streams":
            return end(state, answers, [chunk async for chunk in model.astream(prompt)])
        return end(state, answers, [await model.ainvoke(prompt)] if kind == "model" else [])

    def handler(state, config):
        record("handler", name, "@" + config["metadata"]["langgraph_checkpoint_ns"])
        return {"log": [f"{name} handled"]}

    options = {"error_handler": handler} if kind == "handled" and HAS_HANDLERS else {}
    if kind == "retries":
        options = {"retry_policy": RetryPolicy(initial_interval=0.001, jitter=False)}
    is_async = shape.is_async and (rng.random() < 0.6 or name == "a")
    return async_node if is_async else node, options
