import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph

from explorer.api.history import Location
from tests.actions import deep_files
from tests.support import zoo_graphs as zoo
from tests.support.databases import config
from tests.support.screen import Miss, See, drive, explorer_on


def go(thread_id):
    return lambda app: app.browser.go(Location(thread_id))


def test_the_mark_survives_a_change_of_thread(sqlite_database):
    graph = deep_files.reporter(sqlite_database.saver)
    for thread_id, amount in (("one", "$9M"), ("two", "$90M")):
        graph.invoke({"messages": [HumanMessage(f"It was {amount}")]}, config(thread_id))
    away = [go("two"), See("It was [-$9M-]{+$90M+}"), See(") of one:"), See("mark: step")]
    back = [go("one"), Miss("mark: step"), See("No value differs from the marked step"), "m", Miss("the marked step")]
    drive(explorer_on(sqlite_database.location, thread="one"), "m", *away, *back)


def test_the_fork_dialog_opens_on_the_file_that_a_step_wrote(sqlite_database):
    graph = deep_files.agent([[deep_files.write("/r.md", "text")]], sqlite_database.saver)
    graph.invoke({"messages": [HumanMessage("hi")]}, config(), interrupt_after=["tools"])
    drive(explorer_on(sqlite_database.location, thread="t"), "f", See('Set files["/r.md"].content to this text'))


def test_a_large_result_shows_its_size_and_zoom_hides_the_other_panes(sqlite_database):
    call = AIMessage("", tool_calls=[{"name": "fetch", "args": {}, "id": "1"}])
    graph = StateGraph(zoo.Chat).add_node("idle", lambda _: None).add_edge(START, "idle")
    graph.compile(sqlite_database.saver).invoke(
        {"messages": [call, ToolMessage("é" * 85_000, tool_call_id="1")]}, config()
    )
    zoomed, whole = ["Z", See("esc to zoom out"), Miss("3 checkpoints")], [See("3 checkpoints"), Miss("zoom out")]
    older = ["J", See("step 0 ·"), See("zoom out")]
    leaving = [step for key in ("Z", "shift+tab") for step in (*zoomed, key, *whole)]
    script = ["4", See("← 170 kB"), *zoomed, *older, "escape", *whole, *leaving]
    drive(explorer_on(sqlite_database.location, thread="t"), *script, size=(100, 30))


def test_an_error_is_shown_and_found_as_text(sqlite_database, cli):
    def fail(_):
        raise ValueError("""{'error': "can't"}\nsecond line""")

    graph = StateGraph(zoo.Chat).add_node(fail).add_edge(START, "fail").compile(sqlite_database.saver)
    with pytest.raises(ValueError, match="second"):
        graph.invoke({"messages": []}, config())
    drive(explorer_on(sqlite_database.location, thread="t"), See("""ValueError: {'error': "can't"}  """))
    assert [len(cli.json("search", sqlite_database.location, text)) for text in ("can't", "second")] == [1, 1]
