import asyncio
import json

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from explorer.worker.saving.copying import copy_thread
from tests.actions import agents
from tests.support.databases import config

ASK = {"messages": [("user", "ada")]}
APPROVE = json.dumps({"decisions": [{"type": "approve"}]})
REJECT = json.dumps({"decisions": [{"type": "reject", "message": "no"}]})
GATE = "HumanInTheLoopMiddleware.after_model"


def test_an_approval_is_given_then_replayed_as_a_rejection(app):
    app.start(agents.assistant, ASK).do("resume", "--answer", f"{GATE}={APPROVE}")
    assert app.ran() == ["mail:ada", "model:mail"]
    app.do("replay", app.before(GATE), "--answer", REJECT)
    assert (app.ran(), app.values()["messages"][2].status) == (["model:mail"], "error")


def test_a_corrected_tool_call_is_what_the_tool_gets(local_app):
    app = local_app.start(agents.assistant, ASK)
    app.do("resume", "--answer", APPROVE, "--until", "tools")
    app.do("fork", "--set", "messages[-1].tool_calls[0].args.to=bob", "--run")
    assert app.ran() == ["mail:bob", "model:mail"]


def test_a_tool_that_has_sent_its_mail_is_marked_done(local_app):
    app = local_app.start(agents.assistant, ASK)
    app.do("resume", "--answer", APPROVE, "--until", "tools")
    result = {"messages": [{"role": "tool", "content": "sent by hand", "tool_call_id": "call1"}]}
    app.do("resume", "--result", f"tools={json.dumps(result)}")
    assert (app.ran(), app.values()["messages"][-1].content) == (["model:mail"], "sent by hand")


def test_the_users_words_are_edited_at_the_input(local_app):
    app = local_app.start(agents.assistant, ASK)
    app.do("fork", app.before("__start__"), "--set", "messages[0].content=eve", "--run")
    app.do("resume", "--answer", APPROVE)
    assert app.ran() == ["model:mail", "mail:eve", "model:mail"]


@pytest.mark.parametrize("agent", [agents.with_async_tool, agents.with_async_middleware, agents.with_sync_middleware])
def test_an_agent_runs_in_the_one_way_that_it_can(local_app, agent):
    graph = agent(memory := InMemorySaver())
    graph.invoke(ASK, config()) if agent is agents.with_sync_middleware else asyncio.run(graph.ainvoke(ASK, config()))
    list(copy_thread(memory, local_app.saver, "t"))
    assert local_app.use(agent).do("resume", "--answer", APPROVE)["status"] == "done"
    assert local_app.ran() == ["mail:ada", "model:mail"]


def test_an_agent_inside_a_tool_is_answered(local_app):
    app = local_app.start(agents.supervisor, ASK)
    assert "does not see the edit" in app.words("fork", "--set", "messages[0].content=x")
    app.do("resume", "--answer", APPROVE)
    assert app.ran() == ["mail:ada", "model:mail", "model:delegate"]
