"""What is a finding, and above all what is not."""

import shutil
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

import explorer
from tests.doctor import graphs
from tests.doctor.support import attempt, codes, findings, headline
from tests.support import random_graphs
from tests.support.databases import config

TESTS = Path(__file__).parents[1]
RECORDED = sorted([*TESTS.glob("data/**/*.db"), *TESTS.glob("reading/recorded/*.db")])
REJECT = Command(resume={"decisions": [{"type": "reject", "message": "Not Ann."}]})


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_the_zoo_and_the_demo_have_no_findings(path, tmp_path):
    with explorer.open(shutil.copy(path, tmp_path)) as database:
        assert [found for thread in database.threads() for found in thread.findings()] == database.findings() == []


def test_random_graphs_have_only_the_tasks_that_their_edits_dropped(sqlite_database):
    runs = {str(seed): random_graphs.run(seed, sqlite_database.saver, config(str(seed))) for seed in range(300)}
    with explorer.open(sqlite_database.location) as database:
        found = database.findings()
        assert found == [finding for thread in database.threads() for finding in thread.findings()]
    assert {finding.code for finding in found} == {"dropped-task"}
    for finding in found:
        graph, thread = runs[finding.thread_id], finding.thread_id
        head, before = (
            graph.get_state(config(thread)),
            graph.get_state(config(thread, checkpoint_id=finding.checkpoint_id)),
        )
        assert head.metadata["source"] == "update"
        assert set(head.next) < {task.name for task in before.tasks}


HEALTHY = {
    "a call that waits for approval": ["mail:ann"],
    "a rejected call": ["mail:ann", REJECT],
    "a cancelled tool that is still due": ["fetch:news"],
    "the call of a failed tool": ["crash:now"],
    "paging": ["page:next*"],
    "a corrected mistake": ["sql:selct sql:select"],
    "the same words again": ["sql:select"] * 7,
    "a subagent": ["task:page:1 page:2"],
    "a subagent that waits for approval": ["task:mail:ann"],
}


@pytest.mark.parametrize("durability", ["sync", "exit"])
@pytest.mark.parametrize("factory", [graphs.agent, graphs.nested, graphs.deep], ids=lambda factory: factory.__name__)
def test_healthy_agents(local_app, factory, durability):
    local_app.use(factory)
    threads = {name: turns for name, turns in HEALTHY.items() if factory is graphs.deep or "subagent" not in name}
    for name, turns in threads.items():
        for given in turns:
            attempt(local_app, given, name, durability=durability)
    assert {name: codes(local_app, name) for name in threads} == {name: [] for name in threads}


def test_a_message_added_while_an_approval_waits(local_app):
    attempt(app := local_app.use(graphs.agent), "mail:ann")
    app.graph.update_state(config(), {"messages": ["quickly, please"]}, as_node="HumanInTheLoopMiddleware.after_model")
    assert app.state().next == ("tools",)
    assert codes(app) == []


def test_a_hand_off_is_no_crash(app):
    attempt(app.use(graphs.swarm), "hi")
    with explorer.open(app.location) as database:
        [ns] = [ns for ns in database.store.namespaces("t") if ns.startswith("ann")]
    assert (codes(app), headline(app, ns)) == ([], "ann handed off to bob.")


def test_hand_offs_in_a_circle(local_app):
    attempt(local_app.use(graphs.swarm), "argue", limit=12)
    [found] = findings(local_app.location)
    assert found.message.startswith("In a loop, transfer_to_bob() → transfer_to_ann() ran 6 times since messages[1]")


def test_a_supervisor_loops_only_without_progress(local_app):
    attempt(app := local_app.use(graphs.supervisor), {"x": 0}, limit=30)
    attempt(app, {"x": "stuck"}, "stuck", limit=30)
    assert codes(app) == []
    assert headline(app).endswith("stopped at a breakpoint or the recursion limit.")
    [found] = findings(app.location, "stuck")
    assert found.message.startswith("Likely: In a loop, boss → worker ran 15 times since step 1")


def test_a_loop_inside_a_subagent(local_app):
    attempt(app := local_app.use(graphs.nested), "sql:x*", limit=20)
    [found] = findings(app.location)
    assert (found.code, found.ns.partition(":")[0], found.blocks) == ("loop", "helper", True)


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_caught_error_of_a_subgraph(app, durability):
    attempt(app.use(graphs.swallowing), {"log": []}, durability=durability)
    [found] = findings(app.location)
    assert found.message == headline(app) == "boss › researcher failed, and the run went on: KeyError: 'France'"
    assert found.ns.endswith("|1")


def test_a_tool_error_leads_the_headline_only_in_its_own_turn(local_app):
    attempt(app := local_app.use(graphs.deep), "sql:selct")
    assert headline(app) == 'The tool sql("selct") failed, and the run went on: syntax error'
    attempt(app, "thanks")
    assert (codes(app), headline(app).partition(" ")[0]) == (["swallowed-error"], "Finished")


def test_an_outage_after_an_answer_is_not_the_answers_fault(local_app):
    app = local_app.use(graphs.asking)
    for given in ({"log": []}, Command(resume="ann"), Command(resume="later")):
        attempt(app, given)
    assert (codes(app), headline(app)) == ([], "ask raised TimeoutError: the shop did not answer")


def test_a_kill_after_parallel_writes_to_a_reducer(local_app, tmp_path):
    attempt(app := local_app.use(graphs.conflicting), {"fixed": str(tmp_path)})
    app.database.execute("DELETE FROM checkpoints WHERE checkpoint_id > ?", app.before("a", "b"))
    assert codes(app) == []


def test_deliberate_branches_and_edits(local_app):
    app = local_app.use(graphs.replying)
    for text in ("one", "two"):
        attempt(app, {"log": [text]})
    first_end = app.before()
    app.graph.invoke({"log": ["two, reworded"]}, config(checkpoint_id=first_end))
    app.use(graphs.picking)
    for thread, edit, node in (("cleared", None, "__end__"), ("stood in", {"x": 1}, "work")):
        attempt(app, {"log": []}, thread)
        app.graph.update_state(config(thread), edit, as_node=node)
    assert app.cli.json("doctor", app.location) == []


def test_a_secret_is_masked(local_app):
    secret = "sk-live-4f9a8b7c6d5e4f3a2b1c"
    failure = ToolMessage(f"{'.' * 145} {secret}", tool_call_id="a", status="error")
    messages = ["hi", graphs.call("sql", "a", text=secret), failure, AIMessage("Sorry."), "again"]
    local_app.use(graphs.agent).graph.invoke({"messages": messages}, config(api_key=secret))
    [found] = findings(local_app.location)
    assert "sk-live" not in found.message
    assert found.message.count("‹masked›") == 2


def test_progress_can_cancel(local_app):
    attempt(local_app.use(graphs.replying), {"log": ["hi"]})

    def stop(done, total):
        raise KeyboardInterrupt(done, total)

    with explorer.open(local_app.location) as database, pytest.raises(KeyboardInterrupt, match=r"\(1, 1\)"):
        database.findings(progress=stop)
