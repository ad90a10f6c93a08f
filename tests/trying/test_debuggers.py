"""pdb on a real pseudo-terminal, and debugpy with a client of the Debug Adapter Protocol."""

import itertools
import json
import socket
import termios

import psutil
import pytest

from tests.actions.test_processes import assert_gone
from tests.support.edited_project import APP, EditedProject
from tests.support.terminal import Terminal

PROMPT = "(Pdb) "
PARALLEL = """
import asyncio, operator, time
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Send

class State(TypedDict):
    question: str
    words: Annotated[list, operator.add]

{define} work(word):
    first = word
    {pause}
    second = word * 2
    return {{"words": [second]}}

graph = StateGraph(State).add_node(work)
graph.add_conditional_edges(START, lambda state: [Send("work", "a"), Send("work", "b")])
"""
AGENT = """
from langchain.agents import create_agent
from langchain.tools import tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
import helper

class Model(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self

@tool(return_direct=True)
{define} price(item: str) -> str:
    '''Looks a price up.'''
    wanted = item.upper()
    return helper.WORD[wanted] if isinstance(helper.WORD, dict) else "3"

call = {{"name": "price", "args": {{"item": "tea"}}, "id": "1"}}
graph = create_agent(Model(messages=iter([AIMessage("", tool_calls=[call])])), [price]).builder
"""


def recorded(folder, app=APP):
    project = EditedProject(folder, app)
    project.record()
    return project


def debug(project, *options, **more):
    return Terminal(project, "try", "runs.db", "t", project.checkpoint, "--yes", *options, **more)


def say(terminal, command, *expected):
    terminal.type(command)
    return terminal.see(*expected, PROMPT)


def test_pdb_stops_at_the_first_line_at_a_breakpoint_and_after_an_exception(tmp_path):
    project = recorded(tmp_path)
    project.write("helper.py", "def WORD():\n    found = 41\n    breakpoint()\n    return {}[found + 1]")
    with debug(project, "--pdb", "--json", stdout=tmp_path / "out") as terminal:
        terminal.see("── reply", "app.py", '-> return {"answer"', PROMPT)
        say(terminal, "p state", "'question': 'Why?'")
        say(terminal, "c", "helper.py(4)")
        say(terminal, "c", "reply raised KeyError: 42", "helper.py(4)")
        say(terminal, "p found", "41")
        say(terminal, "up", "app.py")
        terminal.type("c")
        assert terminal.end() == 1
    [result] = json.loads((tmp_path / "out").read_text())
    assert (result["verdict"], result["error"]) == ("failed", "KeyError: 42")
    assert "debugging.py" not in result["traceback"]


def test_parallel_threads_take_turns(tmp_path):
    project = recorded(tmp_path, PARALLEL.format(define="def", pause="time.sleep(0.1)"))
    with debug(project, "--pdb") as terminal:
        words = set()
        for _ in range(2):
            terminal.see("── work", "-> first = word", PROMPT)
            for line in ("time.sleep", "second =", "return", "--Return--"):
                assert "──" not in say(terminal, "n", line)
            words.add(say(terminal, "p second").split()[2])
            terminal.type("n")  # off the end, and not into LangGraph
        terminal.see("2 same")
        assert (words, terminal.end()) == ({"'aa'", "'bb'"}, 0)


def test_parallel_coroutines_keep_their_own_steps(tmp_path):
    project = recorded(tmp_path, PARALLEL.format(define="async def", pause="await asyncio.sleep(0.1)"))
    with debug(project, "--pdb") as terminal:
        terminal.see("-> first = word", PROMPT)
        say(terminal, "n", "-> await")
        say(terminal, "n", "── work", "-> first = word")
        say(terminal, "c", "── work", "-> second =")
        say(terminal, "p word", "'a'")
        terminal.type("c")
        terminal.see("2 same")


@pytest.mark.parametrize("define", ["def", "async def"])
def test_an_agent_stops_in_the_users_tool(tmp_path, define):
    project = recorded(tmp_path, AGENT.format(define=define))
    project.write("helper.py", "WORD = {}")
    with debug(project, "--pdb") as terminal:
        terminal.see("── the tool price", "-> wanted = item.upper()", PROMPT)
        say(terminal, "c", "the tool price raised KeyError: 'TEA'")
        say(terminal, "p wanted", "'TEA'")
        terminal.type("c")
        terminal.see("1 failed")


@pytest.mark.parametrize(("keys", "said"), [("q\n", "The debugger was quit"), ("\x03", "Cancelled")])
def test_leaving_pdb_ends_the_try_and_restores_the_terminal(tmp_path, keys, said):
    project = recorded(tmp_path, PARALLEL.format(define="def", pause="open('ran', 'w')"))
    (project.root / "ran").unlink()
    with debug(project, "--pdb") as terminal:
        modes = termios.tcgetattr(terminal.device)
        terminal.see(PROMPT)
        terminal.press(keys)
        terminal.see(said)
        terminal.end()
        assert termios.tcgetattr(terminal.device) == modes
    assert not (project.root / "ran").exists()


class Ide:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._input, self._numbers = self._socket.makefile("rb"), itertools.count(1)

    def send(self, command, **arguments):
        body = json.dumps({"seq": next(self._numbers), "type": "request", "command": command, "arguments": arguments})
        self._socket.sendall(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def wait(self, name):
        while True:
            size = int(self._input.readline().split()[1])
            self._input.readline()
            message = json.loads(self._input.read(size))
            if name in (message.get("event"), message.get("command")):
                return message.get("body")

    def ask(self, command, **arguments):
        self.send(command, **arguments)
        return self.wait(command)


def test_debugpy_waits_for_an_ide_on_loopback(tmp_path):
    project = recorded(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with debug(project, "--debugpy", port) as terminal:
            terminal.see(f"debugpy cannot listen on 127.0.0.1:{port}")
            assert terminal.end() == 2
    with debug(project, "--debugpy", port) as terminal:
        terminal.see(f"Waiting for an IDE to attach to 127.0.0.1:{port}")
        assert listening(port) == ["127.0.0.1"]
        ide = Ide(port)
        ide.ask("initialize", adapterID="test", pathFormat="path", linesStartAt1=True)
        ide.send("attach", justMyCode=True)
        ide.wait("initialized")
        line = next(n for n, text in enumerate(APP.split("\n"), 1) if "return {" in text)
        ide.ask("setBreakpoints", source={"path": str(project.root / "app.py")}, breakpoints=[{"line": line}])
        ide.send("configurationDone")
        thread = ide.wait("stopped")["threadId"]
        frame = ide.ask("stackTrace", threadId=thread)["stackFrames"][0]
        assert ide.ask("evaluate", expression="state['question']", frameId=frame["id"])["result"] == "'Why?'"
        ide.send("continue", threadId=thread)
        terminal.see("1 same")
        assert terminal.end() == 0
        ide.wait("terminated")


def listening(port):
    return [each.laddr.ip for each in psutil.net_connections() if each.laddr.port == port and each.status == "LISTEN"]


def test_a_cancelled_wait_for_an_ide_leaves_nothing_behind(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with debug(recorded(tmp_path), "--debugpy", port) as terminal:
        terminal.see("Waiting for an IDE")
        [pid] = [each.pid for each in psutil.net_connections() if each.laddr.port == port and each.status == "LISTEN"]
        adapter = psutil.Process(pid)
        assert terminal.interrupt() == 1
    assert_gone([adapter])


def test_refusals(tmp_path, cli, monkeypatch):
    project = recorded(tmp_path)
    project.write("debugpy.py", "raise ModuleNotFoundError(name='debugpy')")
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("os.isatty", lambda _: False)
    for options, said in [
        (["--debugpy", 5678], "has no debugpy. Install it with: "),
        (["--pdb"], "pdb needs a terminal"),
        (["--pdb", "--debugpy", 5678], "not both"),
        (["--pdb", "--repeat", 2], "runs once"),
    ]:
        result = cli("try", "runs.db", "t", project.checkpoint, "--yes", "--python", project.python, *options)
        assert result.exit_code == 2 and said in result.stderr
