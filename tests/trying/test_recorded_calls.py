"""Models and tools, live or from the record. Without a record, nothing falls through to a live call."""

import asyncio
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from explorer.history.sends import input_hint
from tests.trying import graphs


def verdicts(results):
    return [(result.name, result.verdict) for result in results]


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        said = {"role": "assistant", "content": f"reply {len(self.server.requests)}"}
        usage = {"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": 9}
        choice = {"index": 0, "finish_reason": "stop", "delta" if request.get("stream") else "message": said}
        body = json.dumps({"id": f"chat-{said['content']}", "model": "gpt-mock", "choices": [choice], "usage": usage})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


def record_openai(app, provider, way):
    if way not in ("ainvoke", "astream", "gather"):
        return app.record("openai", url=provider.url, way=way)

    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(app.database.location)) as saver:
            config = {"configurable": {"thread_id": "t", "url": provider.url, "way": way}}
            await graphs.async_openai().copy({"checkpointer": saver}).ainvoke({"messages": [("user", "hi")]}, config)

    asyncio.run(run())
    app.graph = "tests.trying.graphs:async_openai"
    return app


WAYS = ["invoke", "stream", "streaming", "events", "batch", "fallback", "swallow", "ainvoke", "astream", "gather"]


@pytest.mark.filterwarnings("ignore:.*beta")
@pytest.mark.parametrize("way", WAYS)
def test_a_real_client_reaches_its_provider_only_when_live(app, provider, way):
    record_openai(app, provider, way)
    [result] = app.tried("model", model="recorded")
    [call] = result.model_calls
    assert (result.verdict, result.differences) == ("same", ())
    assert call.source == "recorded" and "reply 1" in str(call.reply["content"])

    [result] = app.tried("model", model="recorded", today={"calls": 2})
    assert (result.verdict, [call.source for call in result.model_calls]) == ("stopped", ["recorded", "none"])
    assert "No reply is on record" in result.reason

    [result] = app.tried("model", model="none")
    [call] = result.model_calls
    assert (result.verdict, call.model, call.messages[0]["content"], call.reply) == ("stopped", "gpt-mock", "hi", None)
    assert len(provider.requests) == 1

    [result] = app.tried("model")
    [call] = result.model_calls
    assert (result.verdict, call.source, call.tokens, len(provider.requests)) == ("changed", "live", (7, 2), 2)


def test_a_thread_that_outlives_its_node_is_stopped_too(app, provider):
    with record_openai(app, provider, "invoke").plan("model", model="recorded", today={"way": "late"}) as plan:
        plan.run()
        app.log.write_text("go")
        deadline = time.monotonic() + 10
        while app.log.read_text() != "Stopped" and time.monotonic() < deadline:
            time.sleep(0.01)
    assert (app.effects(), len(provider.requests)) == (["Stopped"], 1)


def test_a_completion_model_is_stopped_too(app, provider):
    [result] = record_openai(app, provider, "invoke").tried("model", model="recorded", today={"way": "completion"})
    assert (result.verdict, len(provider.requests)) == ("stopped", 1)


def test_the_prompt_is_that_of_todays_code_and_its_secrets_are_masked(app):
    today = {"prompt": "Use hunter2-abc-9981.", "api_key": "hunter2-abc-9981"}
    [result] = app.record("agent").tried("model", 1, model="none", today=today)
    [call] = result.model_calls
    assert (call.system, [message["type"] for message in call.messages[1:]]) == (
        "Use ‹masked›.",
        ["human", "ai", "tool"],
    )
    assert call.tools[0]["function"]["parameters"]["required"] == ["to"]
    assert "hunter2" not in repr(result) and app.effects() == []


def test_a_message_that_the_node_made_is_no_reply(app):
    assert verdicts(app.record("parsing").tried("model", model="recorded")) == [("model", "stopped")]


def test_a_live_model_with_recorded_tools_sends_no_mail(app):
    results = app.record("agent").tried("model", steps=3, tools="recorded", today={"says": "Sent"})
    assert verdicts(results) == [("model", "same"), ("tools", "same"), ("model", "changed")]
    assert app.effects() == ["model", "model"]
    results = app.tried("model", steps=3, tools="recorded", today={"to": "eve"})
    assert (verdicts(results), app.effects()) == ([("model", "changed"), ("tools", "stopped")], ["model"])
    assert results[1].tool_calls[0][1:] == ("mail", "none", {"to": "eve"})


def test_a_recorded_model_with_live_tools(app):
    results = app.record("agent").tried("model", steps=3, model="recorded")
    assert ({result.verdict for result in results}, app.effects()) == ({"same"}, ["mail:hi"])


def test_an_old_approval_does_not_reach_a_call_that_a_live_model_made_up(app):
    app.record("agent", then=[Command(resume=True)], approval=True)
    assert (verdicts(app.tried("tools")), app.effects()) == ([("tools", "same")], ["mail:hi"])
    results = app.tried("model", steps=2, today={"to": "eve"})
    assert (results[1].verdict, results[1].questions, app.effects()) == ("asks", ("Mail eve?",), ["model"])


def test_a_call_that_a_reviewer_edited_is_answered_from_the_record(app):
    edit = {"type": "edit", "edited_action": {"name": "mail", "args": {"to": "eve"}}}
    app.record("approved", then=[Command(resume={"decisions": [edit]})])
    results = app.tried("model", steps=9, model="recorded", tools="recorded")
    assert ({result.verdict for result in results}, app.effects()) == ({"same"}, [])
    assert [call.arguments for result in results for call in result.tool_calls] == [{"to": "eve"}]


def test_deep_agents_offline_with_their_files_and_subagents(app):
    app.record("deep")
    results = app.tried("model", steps=9, model="recorded", tools="recorded")
    assert ({result.verdict for result in results}, app.effects()) == ({"same"}, [])
    assert any("/done.md" in result.output.get("files", ()) for result in results)
    ann, bob = app.tried("tools", model="recorded")
    assert (ann.verdict, bob.verdict, app.effects()) == ("same", "same", ["mail:ann", "mail:bob"])
    assert [call.reply["content"] for call in bob.model_calls] == ["", "Done: sent to bob"]


def test_a_deep_agents_turn_is_kept_whole(any_app):
    app = any_app.record("deep")
    plan = app.plan("model", steps=9, tools="recorded", today={"says": "Finished"})
    plan.run()
    plan.keep()
    state = graphs.deep().copy({"checkpointer": app.database.saver}).get_state({"configurable": {"thread_id": "t"}})
    assert [message.type for message in state.values["messages"]] == ["human", "ai", "tool", "tool", "ai", "tool", "ai"]
    assert state.values["messages"][-1].text.startswith("Finished") and "/done.md" in state.values["files"]


def test_inside_an_agent_that_a_tool_calls(app):
    [ns] = app.record("deep").step("tools").tasks[1].subgraphs
    [result] = app.tried("model", 1, ns=ns, tools="recorded", today={"says": "Sent"})
    assert (result.output["messages"][0]["content"], app.effects()) == ("Sent: sent to bob", ["model"])
    assert result.model_calls[0].system.startswith("You mail.")
    results = app.tried("model", ns=ns, steps=20, model="recorded", tools="recorded")
    assert ({result.verdict for result in results}, app.effects()) == ({"same"}, [])
    assert results[-1].ns == ns and "tools" in [result.label for result in results]


def test_a_result_inside_such_an_agent_is_kept_and_resumed(any_app):
    app = any_app.record("deep")
    [ns] = app.step("tools").tasks[1].subgraphs
    plan = app.plan("model", 1, ns=ns, today={"says": "Sent"})
    plan.run()
    plan.keep()
    assert app.effects() == ["model"]
    assert app.db.thread("t").resume(graph=app.graph).run().status == "done"
    said = [message["content"] for message in app.db.thread("t").head.values["messages"][2:4]]
    assert (said, app.effects()) == (["Done: sent to ann", "Sent: sent to bob"], ["model", "model"])


def test_a_subagents_node_over_its_recorded_calls(app):
    tried = app.record("deep").db.try_all("tools/model", graph=app.graph, model="recorded", jobs=1).run()
    assert ([verdicts(each.outcome.results) for each in tried], app.effects()) == ([[("model", "same")]] * 4, [])


def test_a_later_task_is_named_by_todays_call_and_not_the_recorded_one(app):
    ns = next(ns for ns in app.record("deep").db.store.namespaces("t") if ns)
    _, stopped = app.tried("model", ns=ns, today={"to": "zed"}, tools="recorded", steps=2)
    assert (stopped.verdict, input_hint(stopped.input)) == ("stopped", 'mail("zed")')
