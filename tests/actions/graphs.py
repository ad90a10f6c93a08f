"""More graphs, in the manner of the zoo: each node logs its run, and ZOO_FAULT makes the fragile ones fail."""

import asyncio
import dataclasses
import datetime
import operator
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Annotated

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph import channels
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import END, START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from tests.support.zoo_graphs import Chat, Trail, _ask, _chain, _ran, _step


def _fail(name):
    if os.environ.get("ZOO_FAULT"):
        raise RuntimeError(f"{name} lost its connection")


def _fragile(name):
    def node(state):
        _ran(name)
        _fail(name)
        return {"log": [name]}

    return node


def line(checkpointer=None):
    return _chain(Trail, a=_step("a"), b=_fragile("b"), c=_step("c")).compile(checkpointer)


def gated(checkpointer=None):
    nodes = {name: _step(name) for name in ("a", "b", "gate", "d")}
    return _chain(Trail, first=_fragile("first"), **nodes).compile(checkpointer, interrupt_before=["gate"])


def gated_after(checkpointer=None):
    return _chain(Trail, a=_step("a"), b=_step("b")).compile(checkpointer, interrupt_after=["a"])


def rewired(checkpointer=None):
    """`line` after a deploy that made `b` wait for a join."""
    builder = StateGraph(Trail)
    for name in "abc":
        builder.add_node(name, _step(name))
    return builder.add_edge(START, "a").add_edge("a", "b").add_edge(["a", "c"], "b").compile(checkpointer)


class Files(TypedDict, total=False):
    topic: str
    files: list[str]
    log: Annotated[list, operator.add]


def planned(checkpointer=None):
    def plan(state):
        _ran("plan")
        return {"files": ["a.py", "b.py", "bad.py"]}

    def edit(task):
        _ran(f"edit:{task['file']}")
        if task["file"] == "bad.py" and os.environ.get("ZOO_FAULT"):
            time.sleep(0.1)  # let the sibling tasks store their writes
            _fail("edit")
        return {"log": [task["file"]]}

    builder = StateGraph(Files).add_node("plan", plan).add_node("edit", edit).add_node("merge", _step("merge"))
    builder.add_conditional_edges("plan", lambda state: [Send("edit", {"file": name}) for name in state["files"]])
    return builder.add_edge(START, "plan").add_edge("edit", "merge").compile(checkpointer)


def fragile_router(checkpointer=None):
    def route(state):
        _fail("router")
        return "after"

    builder = StateGraph(Trail).add_node("pay", _step("pay")).add_node("after", _step("after"))
    return builder.add_edge(START, "pay").add_conditional_edges("pay", route).compile(checkpointer)


def coin_router(checkpointer=None):
    """Its router gives another answer each time that it is asked, as a model might."""

    def route(state):
        if state["topic"] == "x":
            return "old"
        _ran("router")
        return "heads" if Path(os.environ["ZOO_LOG"]).read_text().count("router") % 2 else "tails"

    builder = StateGraph(Trail)
    for name in ("toss", "old", "heads", "tails"):
        builder.add_node(name, _step(name))
    return builder.add_edge(START, "toss").add_conditional_edges("toss", route).compile(checkpointer)


def interview(checkpointer=None):
    def ask(state):
        _ran("ask")
        answers = [interrupt("Name?"), interrupt("Age?")]
        _fail("ask")
        return {"log": answers}

    return _chain(Trail, ask=ask).compile(checkpointer)


def long_interview(checkpointer=None):
    return _chain(Trail, ask=lambda state: {"log": [interrupt(n) for n in range(3)]}).compile(checkpointer)


def two_gates_inside(checkpointer=None):
    gates = _chain(Trail, first=_ask("first", "First?"), second=_ask("second", "Second?")).compile()
    return _chain(Trail, gates=gates).compile(checkpointer)


class Inner(TypedDict, total=False):
    topic: str
    draft: str


def with_subgraph(checkpointer=None):
    def write(state):
        _ran("write")
        return {"draft": "first"}

    def publish(state):
        _ran("publish")
        return {"topic": f"{state['draft']}:{interrupt('Publish?')}"}

    inner = _chain(Inner, write=write, publish=publish).compile()
    return _chain(Trail, before=_step("before"), editor=inner, after=_step("after")).compile(checkpointer)


class Notes(TypedDict, total=False):
    topic: str
    seen: Annotated[list, operator.add]


def with_memory(checkpointer=None):
    def note(state):
        _ran("note")
        return {"seen": [state["topic"]], "topic": "+".join([*state.get("seen", []), state["topic"]])}

    diary = _chain(Notes, note=note).compile(checkpointer=True)
    return _chain(Trail, before=_step("before"), diary=diary).compile(checkpointer, interrupt_before=["diary"])


class Order(BaseModel):
    topic: str = ""
    quantity: int = Field(1, gt=0)
    log: Annotated[list[str], operator.add] = []


def validated(checkpointer=None):
    return _chain(Order, a=_step("a"), b=_step("b")).compile(checkpointer)


def _capped(total, amount):
    if amount > 100:
        raise ValueError("over the budget")
    return total + amount


class Ledger(TypedDict, total=False):
    topic: str
    spent: Annotated[int, _capped]
    items: Annotated[list, lambda items, item: [*items, item]]
    maybe: Annotated[list | None, operator.add]


def reducers(checkpointer=None):
    return _chain(Ledger, a=lambda state: {"spent": 5, "items": "one"}, b=lambda state: None).compile(checkpointer)


class Topic(TypedDict):
    topic: str


def narrow_input(checkpointer=None):
    return StateGraph(Trail, input_schema=Topic).add_node("a", _step("a")).add_edge(START, "a").compile(checkpointer)


def indiscreet(config):
    raise ValueError(f"cannot connect to {config['configurable']['server']}")


def self_routing(checkpointer=None):
    builder = StateGraph(Trail).add_node("pick", _fragile("pick"), destinations=("left", "right"))
    return (
        builder.add_node("left", _step("left"))
        .add_node("right", _step("right"))
        .add_edge(START, "pick")
        .compile(checkpointer)
    )


def endless(checkpointer=None):
    builder = StateGraph(Trail).add_node("spin", _fragile("spin"))
    return builder.add_edge(START, "spin").add_edge("spin", "spin").compile(checkpointer)


def endless_inside(checkpointer=None):
    return _chain(Trail, outer=endless()).compile(checkpointer)


@dataclasses.dataclass
class Context:
    region: str


_STORE = InMemoryStore()
_STORE.put(("notes",), "motto", {"text": "kept"})


def configured(checkpointer=None):
    def use(state, config, runtime):
        _ran("use")
        _fail("use")
        given = config["configurable"]
        print("calling with", given["api_key"])
        motto = runtime.store.get(("notes",), "motto").value["text"]
        seen = [given["user"], given["api_key"][::-1], given.get("run_id"), runtime.context.region, motto]
        return {"log": [*seen, "api_key" in config["metadata"]]}

    def route(state, runtime):
        return "use" if runtime.context is None or runtime.context.region != "nowhere" else END

    builder = StateGraph(Trail, context_schema=Context).add_node("first", _step("first")).add_node("use", use)
    return builder.add_edge(START, "first").add_conditional_edges("first", route).compile(checkpointer, store=_STORE)


def _siblings(quick, slow, checkpointer):
    builder = StateGraph(Trail).add_node("quick", quick).add_node("slow", slow)
    return builder.add_edge(START, "quick").add_edge(START, "slow").compile(checkpointer, interrupt_before=["quick"])


def sync_siblings(checkpointer=None):
    is_running = threading.Event()

    def quick(state):
        _ran("quick")
        is_running.wait(3)  # a sibling whose thread has yet to start counts as queued, and is not run
        raise ValueError("quick is broken")

    def slow(state):
        is_running.set()
        time.sleep(0.1)
        return _step("slow")(state)

    return _siblings(quick, slow, checkpointer)


def async_siblings(checkpointer=None):
    async def quick(state):
        _ran("quick")
        raise ValueError("quick is broken")

    async def slow(state):
        await asyncio.sleep(0.1)
        return _step("slow")(state)

    return _siblings(quick, slow, checkpointer)


def async_router(checkpointer=None):
    async def route(state):
        return state["route"]

    builder = StateGraph(Trail).add_node("classify", lambda state: {"route": "billing"})
    builder.add_node("billing", _step("billing")).add_node("outage", _step("outage"))
    return builder.add_edge(START, "classify").add_conditional_edges("classify", route).compile(checkpointer)


def talkative(checkpointer=None):
    def speak(state):
        _fail("speak")
        print("about to \x1b[31mask[/]")
        subprocess.run([sys.executable, "-S", "-c", "print('from a child')"], check=True)
        assert sys.stdin.read() == ""
        model = GenericFakeChatModel(messages=iter([AIMessage("one two three"), AIMessage("four five")]))
        reply = model.invoke("Count.")
        list(model.stream("Go on."))
        return {"messages": [reply]}

    def crash(state):
        raise KeyError("no such customer")

    return _chain(Chat, speak=speak, crash=crash).compile(checkpointer)


def held(checkpointer=None):
    """`hold` starts a process in a session of its own, and waits until the file named by the topic exists."""

    def hold(state):
        _fail("hold")
        child = subprocess.Popen(["sleep", "60"], start_new_session=True)
        print(os.getpid(), child.pid)
        while not Path(state["topic"]).exists():
            time.sleep(0.01)
        child.kill()
        return _step("hold")(state)

    return _chain(Trail, hold=hold, after=_step("after")).compile(checkpointer)


def choosy(checkpointer=None):
    def work(state):
        _ran(f"work:{state['topic']}")
        if state["topic"] == "broken":
            raise RuntimeError("still broken")
        if state["topic"] == "asks":
            interrupt("Sure?")
        return Command(goto="gate") if state["topic"] == "gated" else {"log": ["work"]}

    builder = StateGraph(Trail).add_node("work", work).add_node("gate", _step("gate"))
    return builder.add_edge(START, "work").compile(checkpointer, interrupt_before=["gate"])


def asks_beside(checkpointer=None):
    builder = StateGraph(Trail).add_node("ask", _ask("ask", "Sure?")).add_node("paid", _step("paid"))
    return builder.add_edge(START, "ask").add_edge(START, "paid").compile(checkpointer)


def asks_beside_inside(checkpointer=None):
    return _chain(Trail, outer=asks_beside()).compile(checkpointer)


class _Reversing:
    def encrypt(self, plaintext):
        return "reversed", plaintext[::-1]

    def decrypt(self, ciphername, ciphertext):
        return ciphertext[::-1]


def encrypting():
    return EncryptedSerializer(_Reversing())


def encrypted():
    return line(InMemorySaver(serde=encrypting()))


def two_subgraphs(checkpointer=None):
    """One node asks, calls two subgraphs of which the second asks too, and then asks again."""
    research = _chain(Trail, look=_step("look")).compile()
    review = _chain(Trail, read=_step("read"), sign=_ask("sign", "Sign?")).compile()

    def both(state):
        log = [interrupt("Begin?"), *research.invoke({"log": []})["log"], *review.invoke({"log": []})["log"]]
        return {"log": [*log, interrupt("Send?")]}

    return _chain(Trail, both=both).compile(checkpointer)


def spaced(checkpointer=None):
    return _chain(Trail, **{"human review": _ask("ask", "Sure?")}).compile(checkpointer)


def routed_at_the_start(checkpointer=None):
    builder = StateGraph(Trail).add_node("billing", _step("billing")).add_node("outage", _step("outage"))
    return builder.add_conditional_edges(START, lambda state: _fail("router") or state["topic"]).compile(checkpointer)


def misrouted(checkpointer=None):
    def classify(state):
        _ran("classify")
        return {"route": "nonsense"}

    builder = StateGraph(Trail).add_node(classify).add_node("billing", _step("billing")).add_edge(START, "classify")
    return builder.add_conditional_edges("classify", lambda state: state["route"], ["billing"]).compile(checkpointer)


def goto_beside_a_router(checkpointer=None):
    builder = StateGraph(Trail).add_node("pay", lambda state: Command(goto="audit"), destinations=("audit",))
    builder.add_node("audit", _step("audit")).add_node("after", _step("after")).add_edge(START, "pay")
    return builder.add_conditional_edges("pay", lambda state: _fail("router") or "after").compile(checkpointer)


def spoiled(checkpointer=None):
    return _chain(Order, a=lambda state: {"quantity": "many"}, b=_step("b")).compile(checkpointer)


class Fleeting(TypedDict, total=False):
    topic: str
    hint: Annotated[str, channels.EphemeralValue]
    news: Annotated[list, channels.Topic(str)]
    archive: Annotated[list, channels.Topic(str, accumulate=True)]
    due: datetime.date
    log: Annotated[list, operator.add]


def fleeting(checkpointer=None):
    def read(state):
        _fail("read")
        return {"log": [state.get(key) for key in ("hint", "news", "archive")]}

    return _chain(Fleeting, tell=lambda _: {"hint": "h", "news": "n", "archive": "a"}, read=read).compile(checkpointer)


def leaky(checkpointer=None):
    def call(state, config, runtime):
        _fail("call")
        raise ValueError(runtime.context, config["configurable"]["model"], os.environ["SHOP_TOKEN"], Path.cwd())

    return _chain(Trail, call=call).compile(checkpointer)


def asks_with_memory(checkpointer=None):
    inner = _chain(Trail, ask=_ask("ask", "Sure?")).compile(checkpointer=True)
    return _chain(Trail, inner=inner).compile(checkpointer)
