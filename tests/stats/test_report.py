"""A report explains the thread, holds no secret, has a bound, and keeps stored text in its place."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt
from markdown_it import MarkdownIt

import explorer
from tests.stats.graphs import Billed, lookup
from tests.support.agent_threads import deep_agent
from tests.support.databases import config

MARKUP = "```\n# BREAK\n````\n~~~\n"
MARKUP += "</pre></code></title><img src=BREAK.png><script>document.title='BREAK'</script>\r# BREAK\u2028`"
OWN_TAGS = {"html", "head", "meta", "title", "style", "body", "h1", "h2", "p", "code", "figure", "figcaption", "pre"}
OWN_TAGS |= {"div", "table", "tr", "th", "td"}


def report(cli, database, *arguments):
    result = cli("report", database.location, *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_a_failure_inside_a_subagent(cli, database):
    helper = create_agent(Billed(model="small", turns=[[("lookup", {"order": "boom"})]]), [lookup], name="clerk")

    def delegate(job: str) -> str:
        """Asks the clerk."""
        return helper.invoke({"messages": [("user", job)]})["messages"][-1].content

    boss = Billed(model="big", turns=[[("delegate", {"job": "find the parcel"})]])
    with pytest.raises(TimeoutError):
        create_agent(boss, [delegate], checkpointer=database.saver).invoke({"messages": "Where is it?"}, config())
    text = report(cli, database, "t")
    sections = {part.partition("\n")[0]: part for part in text.split("\n## ")}
    assert list(sections) == [
        "# LangGraph thread `t`: failed",
        *("Cause", "Errors", "Path", "Conversation", "Conversation in `clerk`", "Stats"),
    ]
    assert "the shop is down" in sections["Cause"]
    assert sections["Errors"].count("TimeoutError: the shop is down") == 1
    assert "`clerk › tools` calling `lookup`" in sections["Errors"]
    assert 'delegate("find the parcel")' in sections["Path"]
    assert sections["Path"].count("Where is it?") == 1
    assert "Where is it?" in sections["Conversation"]
    assert '→ lookup {order: "boom"}' in sections["Conversation in `clerk`"]
    with explorer.open(database.location) as db:
        assert db.thread("t").report() == text


@pytest.mark.parametrize("form", [(), ("--html",)])
def test_no_secret_is_left_even_in_part(cli, database, form):
    key, issued = "Zq7xB3dE9xQwLm42", "sk-Ab3dEf6hIj9kLm2nOp5q"

    def talk(state):
        call = {"name": "login", "args": {"password": "hunter2otter", "note": f"{'x' * 40}{key}"}, "id": "1"}
        cut = [HumanMessage("." * length + key + "." * 2000) for length in (150, 990, 994)]
        return {"messages": [*cut, AIMessage(issued, tool_calls=[call]), ToolMessage(f"?k={key}", tool_call_id="1")]}

    def fail(_):
        raise ValueError(f"401 for {key}")

    graph = StateGraph(MessagesState).add_sequence([talk, fail]).add_edge(START, "talk").compile(database.saver)
    with pytest.raises(ValueError, match="401"):
        graph.invoke({"messages": f"use {key}"}, config(api_key=key))
    text = report(cli, database, "t", *form)
    assert "use ‹masked›" in text
    assert [part for part in (key[:4], key[-4:], issued[:7], "hunter2") if part in text] == []


def fill(database, text, *, steps, asks=False):
    """A thread that has `text` wherever an application can put one."""
    names = [f"{number}{text}".replace("|", "").replace(":", "") for number in range(min(steps, 12))]
    state = type(
        "State", (MessagesState,), {"__annotations__": dict.fromkeys((f"k{n}{text}" for n in range(steps)), str)}
    )

    def talk(state):
        number = len(state["messages"]) // 2
        calls = [{"name": f"{n}{text}", "args": {text: text}, "id": f"{number}-{n}"} for n in range(min(steps, 9))]
        reply = AIMessage(text * 3, name=text, tool_calls=calls, response_metadata={"model_name": f"{number}{text}"})
        result = ToolMessage(text * 3, tool_call_id=f"{number}-0", status="error")
        return {"messages": [reply, result], f"k{number % steps}{text}": text}

    def last(_):
        interrupt(text * 3) if asks else None
        raise ValueError(text * 3)

    builder = StateGraph(state).add_edge(START, names[0])
    for name in names:
        builder.add_node(name, talk)
        builder.add_conditional_edges(
            name,
            lambda s: (
                names[len(s["messages"]) // 2 % len(names)]
                if len(s["messages"]) < 2 * steps
                else [f"end{n}" for n in names]
            ),
        )
    for name in names:
        builder.add_node(f"end{name}", last).add_edge(f"end{name}", END)
    try:
        builder.compile(database.saver).invoke({"messages": text}, config(text))
    except ValueError:
        assert not asks


@pytest.mark.parametrize("asks", [False, True])
@pytest.mark.parametrize("text", ["word " * 120, "`" * 600, "😀\x01" * 300], ids=["words", "backticks", "wide"])
def test_markdown_has_a_bound(cli, sqlite_database, text, asks):
    fill(sqlite_database, text, steps=50, asks=asks)
    written = report(cli, sqlite_database, text)
    assert len(written.encode()) < 65_536
    assert all(f"forge-explorer {command} DB" in written for command in ("history", "show", "stats"))
    assert "[0] human" in written
    assert "[100] tool" in written


@pytest.mark.parametrize("asks", [False, True])
def test_stored_text_stays_code_in_markdown(cli, sqlite_database, asks):
    fill(sqlite_database, MARKUP, steps=2, asks=asks)
    tokens = MarkdownIt("commonmark").enable("table").parse(report(cli, sqlite_database, MARKUP))
    leaves = [leaf for token in tokens for leaf in token.children or [token]]
    assert {leaf.type for leaf in leaves if "BREAK" in leaf.content} == {"fence", "code_inline"}
    assert not [leaf for leaf in leaves if leaf.type.startswith(("html", "link", "image"))]


def test_stored_text_stays_text_in_the_page(cli, sqlite_database):
    fill(sqlite_database, MARKUP, steps=2)
    page = Tags(report(cli, sqlite_database, MARKUP, "--html"))
    assert page.tags <= OWN_TAGS
    assert page.attributes <= {"lang", "charset", "http-equiv", "content", "name", "class"}
    assert "<script>document.title='BREAK'</script>" in page.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_a_browser_builds_only_the_pages_own_elements(cli, sqlite_database, tmp_path):
    fill(sqlite_database, MARKUP, steps=2)
    (tmp_path / "report.html").write_text(report(cli, sqlite_database, MARKUP, "--html"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        "--disable-sync",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    built = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "report.html").as_uri()], capture_output=True, check=True, timeout=120
    )
    page = Tags(built.stdout.decode())
    assert page.tags <= OWN_TAGS | {"tbody"}
    assert "<title>LangGraph thread" in built.stdout.decode()
    assert "<img src=BREAK.png>" in page.text


def test_the_path_says_which_subagent_failed(cli, sqlite_database):
    with pytest.raises(TimeoutError):
        deep_agent(sqlite_database.saver, orders=("FR",))
    rows = [line.split(maxsplit=1) for line in report(cli, sqlite_database, "t").splitlines()]
    assert ["failed", 'clerk-FR("Check FR")'] in rows
