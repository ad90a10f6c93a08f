"""Each way in which an application breaks ends with the cause named, and the thread going again."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command

import explorer
from tests.doctor import graphs
from tests.doctor.graphs import call
from tests.doctor.support import act, attempt, codes, dangle, findings, fix, headline
from tests.support.databases import config

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def texts(app, thread="t"):
    return [message.text for message in app.values(thread)["messages"]]


def test_an_unanswered_call_gets_its_result_in_place(app):
    dangle(app.use(graphs.agent))
    [found] = app.cli.json("doctor", app.location)
    assert found == {
        "thread_id": "t",
        "ns": "",
        "checkpoint_id": app.head,
        "code": "unanswered-tool-call",
        "message": 'The call fetch("news") (call_1) in messages[1] has no result, and none is coming.',
        "path": "messages[1]",
        "repair": "Insert an error result at messages[2].",
        "likely": False,
        "blocks": True,
    }
    assert headline(app) == found["message"]
    assert found["message"] in app.cli("show", app.location, "t").stdout
    assert app.cli.json("show", app.location, "t")["findings"] == [found]
    assert "⚠ unanswered-tool-call" in app.cli("threads", app.location).stdout
    assert app.cli.json("threads", app.location, "--group")[0]["findings"] == ["unanswered-tool-call"]
    assert "`doctor --fix` repairs it" in act(app, "resume", "t", "--dry-run").stdout
    assert "would fail the same way" in act(app, "resume", "--all", "--failed").stderr

    fix(app, "t")
    result = app.values()["messages"][2]
    assert (result.type, result.tool_call_id, result.status) == ("tool", "call_1", "error")
    assert attempt(app, "now?")["messages"][-1].text == "ok"
    rows = app.rows()
    fix(app, "t")
    fix(app)
    assert (codes(app), app.rows()) == ([], rows)


def test_a_repair_is_undone_by_restore(local_app):
    dangle(app := local_app.use(graphs.agent))
    before = texts(app)
    with explorer.open(app.location) as database:
        thread = database.thread("t")
        assert thread.mend(graph=app.spec, idle=0).run().status == "stored"
        assert thread.findings() == []
        thread.restore(graph=app.spec, idle=0).run()
        assert (texts(app), thread.status, codes(app)) == (before, "failed", ["unanswered-tool-call"])


HI, AGAIN = HumanMessage("hi"), HumanMessage("again")
TWO_CALLS = AIMessage("", tool_calls=[{"name": "page", "args": {}, "id": name} for name in "ab"])
NO_RESULT = "This tool call did not complete, and its result is unknown."
BROKEN = {
    "empty": ([HI, AIMessage(""), AGAIN], ["empty-message"], ["hi", "again"]),
    "orphan": ([ToolMessage("42", tool_call_id="x"), AIMessage("42"), AGAIN], ["orphan-tool-result"], ["42", "again"]),
    "misplaced": (
        [HI, call("page", "a"), AGAIN, ToolMessage("late", tool_call_id="a")],
        ["unanswered-tool-call"],
        ["hi", "", "late", "again"],
    ),
    "second result": (
        [HI, call("page", "a"), ToolMessage("1", tool_call_id="a"), ToolMessage("2", tool_call_id="a"), AGAIN],
        ["duplicate-messages"],
        ["hi", "", "1", "again"],
    ),
    "several": (
        [HI, TWO_CALLS, AIMessage(""), ToolMessage("?", tool_call_id="x"), AGAIN],
        ["unanswered-tool-call", "unanswered-tool-call", "orphan-tool-result", "empty-message"],
        ["hi", "", NO_RESULT, NO_RESULT, "again"],
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_messages_that_providers_reject(app, name):
    messages, expected, mended = BROKEN[name]
    attempt(app.use(graphs.agent), {"messages": [message.model_copy() for message in messages]})
    assert codes(app) == expected
    fix(app, "t", "--run")
    assert (texts(app), codes(app)) == ([*mended, "ok"], [])


@pytest.mark.parametrize(
    "content", ["page " * 40_000, [{"type": "text", "text": "page " * 40_000}]], ids=["text", "blocks"]
)
def test_one_result_overflows_the_context(app, content):
    attempt(
        app.use(graphs.agent), {"messages": ["hi", call("page", "a"), ToolMessage(content, tool_call_id="a"), "on"]}
    )
    assert headline(app) == "messages[2] holds 200,000 characters, 99% of the conversation's text."
    fix(app, "t", "--run")
    assert "[196,000 characters were cut here.]" in texts(app)[2]
    assert (texts(app)[-1], codes(app)) == ("ok", [])


def test_a_reducer_doubled_the_list(app):
    app.use(graphs.doubling)
    for text in ("hi", "hi", "bye"):
        attempt(app, text)
    assert codes(app) == ["duplicate-messages"]
    fix(app, "t")
    assert [each["content"] for each in app.values()["messages"]] == ["hi", "hello", "hi", "hello", "bye", "hello"]
    assert codes(app) == []


def test_plain_dicts_get_a_plain_result(local_app):
    asking = {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "function": {"name": "f"}}]}
    attempt(app := local_app.use(graphs.plain_dicts), {"messages": [{"role": "user", "content": "hi"}, asking]})
    fix(app, "t")
    assert app.values()["messages"][2] == {"role": "tool", "tool_call_id": "a", "content": NO_RESULT}


@pytest.mark.parametrize("factory", [graphs.lenient, graphs.nested_lenient])
def test_a_waiting_approval_survives_a_repair(app, factory):
    attempt(app.use(factory), {"messages": ["hi", call("fetch", "old"), "mail:ann"]})
    [asked] = app.state().interrupts
    assert [(found.code, found.blocks) for found in findings(app.location)] == [("unanswered-tool-call", False)]
    fix(app, "--run")
    assert [question.value for question in app.state().interrupts] == [asked.value]
    assert app.cli.json("threads", app.location)[0]["status"] == "interrupted"
    assert codes(app) == []
    assert [message.text for message in attempt(app, APPROVE)["messages"]][2:] == [
        NO_RESULT,
        "mail:ann",
        "",
        "sent to ann",
        "ok",
    ]


def test_a_subgraph_fails_on_its_parents_messages(app):
    attempt(app.use(graphs.nested), {"messages": ["hi", call("fetch", "old"), "again"]})
    assert [(found.ns, found.blocks) for found in findings(app.location)] == [("", True)]
    fix(app, "t", "--run")
    assert texts(app) == ["hi", "", NO_RESULT, "again", "ok"]


def test_a_subagents_own_messages(local_app):
    attempt(app := local_app.use(graphs.private), {"log": []})
    [found] = findings(app.location)
    assert (found.code, found.ns.partition(":")[0]) == ("empty-message", "ask")
    fix(app, "t", "--run")
    assert app.values()["log"] == ["ok"]


def test_a_tool_that_finished_beside_a_failed_one_gets_its_real_result(app):
    app.use(graphs.agent)
    for text in ("sql:select+crash:now", "hello?", "anyone?"):
        attempt(app, text)
    assert [found.repair for found in findings(app.location)] == [
        "Insert the tool's stored result at messages[2].",
        "Insert an error result at messages[2].",
    ]
    fix(app, "t", "--run")
    assert texts(app)[2:] == ["3 rows", NO_RESULT, "hello?", "anyone?", "ok"]


def test_a_recovered_artifact_is_exact_or_left_out(local_app):
    for text in ("book:monday+book:date+crash:now", "hello?"):
        attempt(app := local_app.use(graphs.agent), text)
    assert fix(app, "t").output.count("without its artifact") == 1
    results = app.values()["messages"][2:4]
    assert [(each.text, each.artifact) for each in results] == [("booked", {"day": "monday"}), ("booked", None)]


def test_a_moved_artifact_is_not_turned_into_text(local_app):
    late = ToolMessage("late", tool_call_id="a", artifact=date(2030, 1, 1))
    attempt(app := local_app.use(graphs.agent), {"messages": ["hi", call("page", "a"), "again", late]})
    assert "without its artifact" in " ".join(fix(app, "t").output.split())
    moved = app.values()["messages"][2]
    assert (moved.text, moved.artifact) == ("late", None)


def test_several_results_overflow_the_context_together(local_app):
    attempt(app := local_app.use(graphs.agent), "read:a+read:b+read:c")
    assert codes(app) == ["oversized-message"] * 3
    fix(app, "t", "--run")
    assert texts(app)[-1] == "ok"
    attempt(app.use(graphs.lenient), "read:a+read:b+read:c+read:d", "accepted")
    assert codes(app, "accepted") == []


def test_a_loop_whose_error_is_text_with_a_new_id_each_time(local_app):
    attempt(app := local_app.use(graphs.agent), "api:x*", limit=25)
    assert codes(app) == ["loop"]
    assert "in a loop" in act(app, "resume", "--all").stderr


def test_a_subagents_question_outlasts_a_repair(local_app):
    given = {"messages": [HumanMessage("hi"), AIMessage("word " * 21_000), HumanMessage("task:mail:ann")]}
    attempt(app := local_app.use(graphs.deep_lenient), given)
    assert codes(app) == ["oversized-message"]
    fix(app, "t")
    assert codes(app) == []
    assert app.state().interrupts[0].value["action_requests"][0]["name"] == "mail"
    assert attempt(app, APPROVE)["messages"][-1].text == "ok"


def test_deep_agents(local_app):
    attempt(app := local_app.use(graphs.deep), "fetch:news")
    app.graph.update_state(config(), None, as_node="__end__")
    assert codes(app) == ["unanswered-tool-call"]
    fix(app, "t")
    assert codes(app) == []
    assert [message.text for message in attempt(app, "on")["messages"]] == ["fetch:news", "", NO_RESULT, "on", "ok"]


def test_many_threads_at_once(app):
    app.use(graphs.agent)
    for thread in "abc":
        dangle(app, thread)
    attempt(app, "hi", "well")
    attempt(app, "sql:x*", "looping")
    rows = app.rows("a")
    assert "3 × unanswered-tool-call" in fix(app, "--dry-run").stdout
    assert app.rows("a") == rows
    done = json.loads(fix(app, "--run", "--json").stdout)
    assert sorted((each["thread_id"], each["status"]) for each in done["results"]) == [(name, "done") for name in "abc"]
    assert done["skipped"] == [{"thread_id": "looping", "reason": "No repair is known for loop."}]
    assert json.loads(fix(app, "--json").stdout)["planned"] == []


def test_equal_repairs_of_a_thread_share_a_line(local_app):
    attempt(local_app.use(graphs.agent), {"messages": ["hi", TWO_CALLS.model_copy(), "again"]})
    [example] = [line for line in fix(local_app, "--dry-run").stdout.splitlines() if line.startswith("    t  ")]
    assert example.endswith("(×2)")


def test_a_loop_is_named_and_not_resumed(app):
    attempt(app.use(graphs.agent), "sql:selct*", limit=24)
    [found] = findings(app.location)
    assert found.message == (
        'In a loop, sql("selct") ran 8 times since messages[1], each time with the same error: syntax error'
    )
    assert (found.checkpoint_id, found.repair) == (app.before("HumanInTheLoopMiddleware.after_model"), None)
    rows = app.rows()
    assert "It is in a loop" in act(app, "resume", "--all").stderr
    assert app.rows() == rows
    assert "it will go round again" in act(app, "resume", "t", "--dry-run").stdout
    assert act(app, "fork", "t", "--set", "messages[0].content=stop", "--keep-schedule", "--run").exit_code == 0
    assert texts(app)[-1] == "ok"


def test_conflicting_writes(app, tmp_path):
    attempt(app.use(graphs.conflicting), {"fixed": str(tmp_path / "fixed")})
    assert headline(app).startswith("Likely: a and b both wrote x in one step")
    assert codes(app) == ["conflicting-writes"]
    skipped = act(app, "resume", "--all").stderr
    assert "Skip 1 thread" in skipped
    assert "`fork --rerun` starts it over" in skipped
    (tmp_path / "fixed").touch()
    fix(app, "t", "--run")
    assert app.values()["log"] == ["a", "b", "join"]


def test_one_of_the_conflicting_results_is_replaced(local_app):
    attempt(app := local_app.use(graphs.conflicting), {"log": []})
    assert act(app, "resume", "t", "--result", 'b={"log": ["mine"]}').exit_code == 0
    assert app.values() == {"log": ["a", "mine", "join"], "x": "a"}


@pytest.mark.parametrize("factory", [graphs.asking, graphs.nested_asking])
def test_a_bad_answer_is_asked_for_again(app, factory):
    app.use(factory)
    for given in ({"log": []}, Command(resume="ann"), Command(resume="three")):
        attempt(app, given)
    [found] = findings(app.location)
    assert (found.code, found.likely) == ("bad-answer", False)
    assert 'ask failed on the answer "three": ValueError' in found.message
    fix(app, "t")
    assert ([question.value for question in app.state().interrupts], codes(app)) == (["How many?"], [])
    assert attempt(app, Command(resume="3"))["x"] == "ann: 3"


def test_an_edit_dropped_the_due_node(app):
    attempt(app.use(graphs.picking), {"log": []})
    app.graph.update_state(config(), {"x": 1})
    [found] = findings(app.location)
    assert headline(app) == "Likely: An edit dropped work, which was due at step 1 and never ran."
    assert act(app, "fork", "t", found.checkpoint_id, "--set", "x=1", "--run").exit_code == 0
    assert (app.values()["log"], codes(app)) == (["pick", "work 1"], [])


def test_two_runs_overlapped(app):
    def during(text):
        if text == "slow":
            with ThreadPoolExecutor() as pool:  # in this thread, it would run as a subgraph
                pool.submit(attempt, app, {"log": ["quick"]}).result()

    app.use(graphs.replying)
    graphs.replying(app.saver, during).invoke({"log": ["slow"]}, config(), durability="sync")
    [found] = findings(app.location)
    assert (found.code, app.values()["log"]) == ("lost-turn", ["slow", "re slow"])
    assert 'Two runs overlapped, and the turn "quick" is not in the head' in headline(app)
    assert act(app, "restore", "t", found.checkpoint_id).exit_code == 0
    assert app.values()["log"][-1] == "re quick"


def test_a_nul_byte_on_postgres(make_app, postgres_database):
    attempt(app := make_app(postgres_database).use(graphs.reading_pdf), {"log": []})
    assert headline(app) == "read wrote a NUL byte into x, at character 4, and Postgres cannot store that."
    failed = act(app, "resume", "t")
    assert failed.exit_code == 1
    assert "resume --result read=JSON" in failed.stderr
    assert "Failed: x holds a NUL byte" in failed.stderr
    assert act(app, "resume", "t", "--result", 'read={"x": "pdftext"}').exit_code == 0
    assert app.values() == {"log": ["z"], "x": "pdftext"}


def test_an_unserialisable_value(app, tmp_path):
    attempt(app.use(graphs.connecting), {"fixed": str(tmp_path / "fixed")})
    failed = act(app, "resume", "t")
    assert failed.exit_code == 1
    assert "connect returned a value that cannot be serialised: x.pool[0] is a _thread.lock" in failed.stderr
    assert "✓ connect" not in failed.stderr
    (tmp_path / "fixed").touch()
    assert "✓ connect" in act(app, "resume", "t").stderr
    assert app.values()["log"] == ["a", "z"]


def test_options_that_do_not_go_together(local_app):
    assert "--run goes only with --fix" in local_app.cli.refusal("doctor", local_app.location, "--run")
    assert "either a thread or" in local_app.cli.refusal("doctor", local_app.location, "t", "--limit", "1")
