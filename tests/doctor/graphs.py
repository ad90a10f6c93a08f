"""Applications that break in the ways that public bug reports describe. A file in $FIXED stands for a deployed fix."""

import operator
import threading
import time
import uuid
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import ToolException, tool
from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt


class Log(TypedDict, total=False):
    log: Annotated[list, operator.add]
    x: Any
    fixed: str


def is_fixed(state):
    return "fixed" in state and Path(state["fixed"]).exists()


def chain(schema, **nodes):
    return StateGraph(schema).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def call(name, call_id, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": call_id}])


def check_as_a_provider(messages):
    waiting = []
    for message in messages:
        if message.type == "system":
            continue
        if message.type == "tool":
            if message.tool_call_id not in waiting:
                raise ValueError(f"400: the result {message.tool_call_id} follows no call")
            waiting.remove(message.tool_call_id)
        elif waiting:
            raise ValueError(f"400: the call {waiting[0]} has no result")
        elif not (waiting := [each["id"] for each in getattr(message, "tool_calls", ())]) and not message.content:
            raise ValueError("400: a message is empty")
    if sum(len(message.text) for message in messages) > 80_000:
        raise ValueError("400: context_length_exceeded")


class Model(BaseChatModel):
    """The user's words are its script: `a:x b:y` calls two tools in turn, `a:x+b:y` at once, and `a:x*` for ever."""

    strict: bool = True

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if self.strict:
            check_as_a_provider(messages)
        asked = max(n for n, message in enumerate(messages) if message.type == "human")
        script = [word for word in messages[asked].text.split() if ":" in word]
        done = sum(message.type == "ai" for message in messages[asked:])
        word = script[0] if script and script[0].endswith("*") else next(iter(script[done:]), None)
        name, _, text = (word or "").rstrip("*").partition(":")
        arguments = {"description": text, "subagent_type": "clerk"} if name == "task" else {"text": text}
        reply = call(name, f"call_{len(messages)}", **arguments) if word else AIMessage("ok")
        if word and "+" in word:
            parts = [each.split(":") for each in word.split("+")]
            calls = [{"name": name, "args": {"text": text}, "id": f"call_{text}"} for name, text in parts]
            reply = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def fetch(text: str) -> str:
    """Is cancelled."""
    raise KeyboardInterrupt


@tool
def crash(text: str) -> str:
    """Raises."""
    time.sleep(0.4)  # let the sibling tasks store their writes
    raise RuntimeError("the tool is down")


@tool
def sql(text: str) -> str:
    """Reports a mistake to the model."""
    if text != "select":
        raise ToolException("syntax error")
    return "3 rows"


sql.handle_tool_error = True
_pages = iter(range(10**6))


@tool
def page(text: str) -> str:
    """Gives something new each time."""
    return f"page {next(_pages)}"


@tool
def mail(text: str) -> str:
    """Needs approval."""
    return f"sent to {text}"


@tool
def api(text: str) -> str:
    """Returns its error as text, with a new id each time."""
    return f"Error: 503 (request {uuid.uuid4().hex[:8]}-{'abcd' if next(_pages) % 2 else '12ab'}-4abc-8def-{0:012})"


@tool
def read(text: str) -> str:
    """Gives much text."""
    return text * 30_000


@tool(response_format="content_and_artifact")
def book(text: str):
    """Has an artifact."""
    return "booked", {"day": date(2030, 1, 1) if text == "date" else text}


TOOLS = [fetch, crash, sql, page, mail, api, read, book]


def agent(checkpointer=None, *, strict=True):
    approval = HumanInTheLoopMiddleware({"mail": True})
    return create_agent(Model(strict=strict), TOOLS, middleware=[approval], checkpointer=checkpointer)


def lenient(checkpointer=None):
    return agent(checkpointer, strict=False)


class Approval(HumanInTheLoopMiddleware):
    pass


def approval_renamed(checkpointer=None):
    return create_agent(Model(), TOOLS, middleware=[Approval({"mail": True})], checkpointer=checkpointer)


def approval_removed(checkpointer=None):
    @tool
    def ask(text: str) -> str:
        """Makes `tools` a node that may ask."""
        return interrupt(text)

    return create_agent(Model(), [*TOOLS, ask], checkpointer=checkpointer)


def approval_replaced(checkpointer=None):
    return create_agent(Model(), TOOLS, middleware=[TodoListMiddleware()], checkpointer=checkpointer)


def nested(checkpointer=None, inner=agent):
    return chain(MessagesState, helper=inner()).compile(checkpointer)


def nested_lenient(checkpointer=None):
    return nested(checkpointer, lenient)


def private(checkpointer=None):
    """Its agent has messages of its own."""
    helper = agent()

    def ask(_):
        return {
            "log": [helper.invoke({"messages": [("user", "hi"), AIMessage(""), ("user", "?")]})["messages"][-1].text]
        }

    return chain(Log, ask=ask).compile(checkpointer)


def deep_lenient(checkpointer=None):
    return deep(checkpointer, strict=False)


def deep(checkpointer=None, *, strict=True):
    from deepagents import create_deep_agent

    clerk = {"name": "clerk", "description": "", "system_prompt": "Work.", "model": Model(), "tools": TOOLS}
    return create_deep_agent(
        Model(strict=strict), TOOLS, subagents=[clerk], interrupt_on={"mail": True}, checkpointer=checkpointer
    )


def swarm(checkpointer=None):
    """`ann` and `bob` hand over with Command(graph=PARENT). Asked to `argue`, they never stop."""

    def member(name, other):
        def model(state):
            messages = state["messages"]
            hands_over = name == "ann" or messages[0].text == "argue"
            return {"messages": [call(f"transfer_to_{other}", f"c{len(messages)}") if hands_over else AIMessage("ok")]}

        def tools(state):
            result = ToolMessage(f"Now with {other}", tool_call_id=state["messages"][-1].tool_calls[0]["id"])
            return Command(goto=other, graph=Command.PARENT, update={"messages": [*state["messages"], result]})

        builder = chain(MessagesState, model=model).add_node(tools)
        return builder.add_conditional_edges(
            "model", lambda s: "tools" if s["messages"][-1].tool_calls else END
        ).compile()

    builder = StateGraph(MessagesState).add_node("ann", member("ann", "bob")).add_node("bob", member("bob", "ann"))
    return builder.add_edge(START, "ann").compile(checkpointer)


def supervisor(checkpointer=None):
    """It routes without tools. Its worker counts if `x` is a number, and otherwise gets nowhere."""

    def boss(state):
        return Command(goto="worker")

    def worker(state):
        return Command(goto="boss", update={"x": state["x"] + 1} if isinstance(state["x"], int) else {"log": ["no"]})

    return StateGraph(Log).add_node(boss).add_node(worker).add_edge(START, "boss").compile(checkpointer)


class Appending(TypedDict):
    messages: Annotated[list, operator.add]


def doubling(checkpointer=None):
    def model(state):
        return {"messages": [*state["messages"], {"role": "assistant", "content": "hello"}]}

    return chain(Appending, model=model).compile(checkpointer)


def plain_dicts(checkpointer=None):
    return chain(Appending, model=lambda _: {"messages": [{"role": "assistant", "content": "hello"}]}).compile(
        checkpointer
    )


def conflicting(checkpointer=None):
    builder = (
        StateGraph(Log).add_node("a", lambda _: {"x": "a", "log": ["a"]}).add_node("join", lambda _: {"log": ["join"]})
    )
    builder.add_node("b", lambda state: {"log": ["b"]} if is_fixed(state) else {"x": "b", "log": ["b"]})
    return builder.add_edge(START, "a").add_edge(START, "b").add_edge(["a", "b"], "join").compile(checkpointer)


def asking(checkpointer=None):
    def ask(_):
        name, count = interrupt("Who?"), interrupt("How many?")
        if count == "later":
            raise TimeoutError("the shop did not answer")
        return {"x": f"{name}: {int(count)}"}

    return chain(Log, ask=ask).compile(checkpointer)


def nested_asking(checkpointer=None):
    return chain(Log, form=asking()).compile(checkpointer)


def swallowing(checkpointer=None):
    inner = chain(Log, researcher=lambda state: {"x": {"Germany": 1}[state["x"]]}).compile()

    def boss(_):
        try:
            for country in ("Germany", "France"):
                inner.invoke({"x": country})
        except KeyError:
            return {"log": ["nothing found"]}

    return chain(Log, boss=boss).compile(checkpointer)


def picking(checkpointer=None):
    def pick(_) -> Command[Literal["work"]]:
        return Command(update={"log": ["pick"]}, goto="work")

    builder = chain(Log, pick=pick).add_node("work", lambda state: {"log": [f"work {state.get('x')}"]})
    return builder.compile(checkpointer, interrupt_before=["work"])


def replying(checkpointer=None, during=lambda text: None):
    def reply(state):
        during(state["log"][-1])
        return {"log": [f"re {state['log'][-1]}"]}

    return chain(Log, reply=reply).compile(checkpointer)


def reading_pdf(checkpointer=None):
    def read(state):
        return {"x": "pdftext" if is_fixed(state) else "pdf\0text"}

    return chain(Log, read=read, z=lambda _: {"log": ["z"]}).compile(checkpointer)


class Connected(Log, total=False):
    lock: Annotated[Any, UntrackedValue]


def connecting(checkpointer=None):
    def connect(state):
        return {"lock": threading.Lock()} if is_fixed(state) else {"x": {"pool": [threading.Lock()]}}

    return chain(Connected, a=lambda _: {"log": ["a"]}, connect=connect, z=lambda _: {"log": ["z"]}).compile(
        checkpointer
    )
