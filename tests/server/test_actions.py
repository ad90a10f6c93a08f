"""Actions through the API of a real server, whose own status and state are the judge."""

import json
import threading
import uuid

import pytest

from explorer.api import events
from explorer.errors import BadInput, NotFound, Rejected, ThreadBusy, ThreadMoved, Unsupported
from tests.support.served import until

KEY = "sk-0123456789abcdef"


def texts(server, thread_id):
    return [message["content"] for message in server.values(thread_id)["messages"]]


def test_a_resume_has_the_context_of_the_failed_run_and_mends_the_servers_status(server, db, cli, outage):
    thread_id = server.start("orders", {"item": "tea", "outage": str(outage)}, context={"name": "ada", "api_key": KEY})
    before = server.history(thread_id)
    shown = cli("resume", server.location, thread_id, "--dry-run").output
    assert "ship  failed before" in shown and 'name="ada"' in shown and "no dry run" in shown and KEY not in shown
    assert server.history(thread_id) == before
    *told, outcome = db.thread(thread_id).resume().stream()
    assert outcome.status == "failed" and "the warehouse is down for ‹masked›" in outcome.error
    assert [type(each) for each in told if hasattr(each, "name")] == [events.TaskStarted, events.TaskFailed]
    outage.unlink()
    outcome = db.thread(thread_id).resume().run()
    assert (outcome.status, outcome.steps, server.status(thread_id)) == ("done", 2, "idle")
    assert server.values(thread_id)["log"] == ["pack", "tea to ada", "bill"]
    with pytest.raises(Rejected, match="is done"):
        db.thread(thread_id).resume()


def test_a_finished_sibling_is_reused_and_never_dropped(server, db, outage):
    thread = db.thread(server.start("siblings", {"outage": str(outage)}))
    with pytest.raises(Unsupported, match="would drop the others"):
        thread.resume(results={"flaky": {"log": ["mine"]}})
    with pytest.raises(Unsupported, match="would lose the result of good"):
        thread.fork(set={"item": "jam"})
    outage.unlink()
    [result] = db.resume_all(ids=[thread], failed=True).run()
    assert result.status == "done" and server.values(thread.thread_id)["log"] == ["flaky", "good", "last"]
    with pytest.raises(Unsupported, match="after parallel nodes"):
        thread.fork(thread.history()[1], set={"item": "jam"})


def test_a_reused_task_is_not_shown_as_running(server, db, outage):
    *told, _ = db.thread(server.start("siblings", {"outage": str(outage)})).resume().stream()
    assert [each.name for each in told if isinstance(each, events.TaskStarted)] == ["flaky"]


def test_a_failed_router_is_refused_and_a_replay_mends_it(server, db, outage):
    thread = db.thread(server.start("routed", {"outage": str(outage)}))
    outage.unlink()
    with pytest.raises(Unsupported, match=r"first, whose router may have failed.*Replay"):
        thread.resume()
    assert thread.replay(thread.head).run().status == "done"
    assert server.values(thread.thread_id)["log"] == ["first", "last"]


@pytest.mark.parametrize(
    ("graph", "asker", "log"), [("review", "approval/ask", ["yes", "last"]), ("joined", "c", ["b", "yes"])]
)
def test_a_question_in_a_subgraph_or_behind_a_join_is_answered(server, db, graph, asker, log):
    thread = db.thread(server.start(graph, {"item": "oil"}))
    with pytest.raises(Rejected, match=f"waits for an answer to .*{asker}"):
        thread.resume()
    plan = thread.resume(answer="yes")
    assert plan.rehearsal.answers == ((asker, "Ship oil?", "yes"),)
    assert (plan.run().status, server.status(thread.thread_id)) == ("done", "idle")
    assert server.values(thread.thread_id)["log"][-2:] == log
    assert thread.head.ran == (asker if graph == "joined" else "last",)


def test_each_answer_reaches_its_own_question_and_a_changed_one_is_refused(server, db):
    thread = db.thread(server.start("fanned", {"item": ""}))
    x, y = (task.interrupts[0].id for task in thread.head.tasks)
    with pytest.raises(BadInput, match="Several questions wait"):
        thread.resume(answer="yes")
    late = thread.resume(answers={x: "late"})
    outcome = thread.resume(answers={x: "one"}).run()
    assert [(question.id, question.value) for question in outcome.questions] == [(y, "Ship y?")]
    with pytest.raises(ThreadMoved):
        late.run()
    assert thread.resume(answer="two").run().status == "done"
    assert server.values(thread.thread_id)["log"] == ["one", "two"]


def test_an_agent_is_started_approved_talked_to_and_edited(server, db, cli):
    thread_id = str(uuid.uuid4())
    assert "only a UUID" in cli.refusal("send", server.location, "mine", "hi", "--create", "--graph", "agent")
    assert "Choose one with --graph" in cli.refusal("send", server.location, thread_id, "hi", "--create", "--yes")
    started = cli.json("send", server.location, thread_id, "refund 7", "--create", "--graph", "agent", "--yes")
    assert started["status"] == server.status(thread_id) == "interrupted"
    thread = db.thread(thread_id)
    with pytest.raises(Rejected, match="one decision for each tool call"):
        thread.resume(answer="fine")
    assert thread.resume(answer="approve").run().status == "done"
    told = list(thread.send("thanks").stream())
    assert "".join(each.text for each in told if isinstance(each, events.Token)) == "Noted: thanks"
    thread.edit_message("bye").run()
    assert texts(server, thread_id) == ["refund 7", "", "paid 7 back", "Noted: paid 7 back", "bye", "Noted: bye"]
    assert thread.fork(set={"messages[0].content": "hello"}, remove="messages[4:6]").run().status == "stored"
    assert texts(server, thread_id) == ["hello", "", "paid 7 back", "Noted: paid 7 back"]
    thread.restore().run()
    assert (texts(server, thread_id)[-1], server.status(thread_id)) == ("Noted: bye", "idle")


def test_the_doctor_repairs_a_call_that_new_input_left_unanswered(server, db, cli):
    thread_id = server.chat("refund 7")
    plan = db.thread(thread_id).send("never mind")
    assert "refund is left without a result" in " ".join(note.text for note in plan.rehearsal.notes)
    plan.run()
    assert [each["code"] for each in cli.json("doctor", server.location, thread_id)] == ["unanswered-tool-call"]
    assert cli("doctor", server.location, thread_id, "--fix", "--yes").exit_code == 0
    messages = server.values(thread_id)["messages"]
    assert [each["type"] for each in messages] == ["human", "ai", "tool", "human", "ai"]
    assert messages[1]["usage_metadata"]["input_tokens"] == 10
    assert (cli.json("doctor", server.location, thread_id), server.status(thread_id)) == ([], "idle")


def test_a_fork_overwrites_a_reducers_value_and_is_undone(server, db):
    thread = db.thread(server.start("orders", {"item": "tea"}, context={"name": "ada"}))
    done, before_ship = server.values(thread.thread_id), thread.history()[2]
    outcome = thread.fork(before_ship, set={"item": "jam", "log[0]": "boxed"}).run()
    assert (outcome.status, outcome.next, server.status(thread.thread_id)) == ("stored", ("ship",), "interrupted")
    assert thread.fork(append={"log": "sealed"}, step=True, context={"name": "bo"}).run().reason == "step"
    assert server.values(thread.thread_id)["log"] == ["boxed", "sealed", "jam to bo"]
    first_end = next(step for step in thread.history() if step.next == [])
    thread.restore(first_end).run()
    assert (server.values(thread.thread_id), server.status(thread.thread_id)) == (done, "idle")
    outcome = thread.replay(before_ship, until="bill").run()
    assert (outcome.reason, outcome.next) == ("until", ("bill",))
    with pytest.raises(NotFound, match="no node 'bil'"):
        thread.resume(until="bil")
    with pytest.raises(Rejected, match="no such key"):
        thread.fork(set={"itme": "jam"})
    assert thread.resume(results={"bill": {"log": ["waived"]}}).run().status == "done"
    assert server.values(thread.thread_id)["log"] == ["pack", "tea to ada", "waived"]


def test_a_router_is_asked_again_and_a_schedule_that_was_to_be_kept_is_put_back(server, db):
    thread = db.thread(server.start("branching", {"count": 1}))
    routed, done = thread.history()[1], server.values(thread.thread_id)
    outcome = thread.fork(routed, set={"count": 5}, keep_schedule=True, run=True).run()
    assert not outcome.ok and "left many due, in place of few" in outcome.error
    assert (server.values(thread.thread_id), server.status(thread.thread_id)) == (done, "idle")
    plan = thread.fork(routed, set={"count": 5}, run=True)
    assert "may pick few or many" in " ".join(note.text for note in plan.rehearsal.notes)
    plan.run()
    assert server.values(thread.thread_id)["log"] == ["first", "many"]


def test_an_edit_that_could_turn_objects_into_dicts_is_refused(server, db):
    thread = db.thread(server.start("branching", {"count": 1, "log": [{"a": 1}]}))
    with pytest.raises(Unsupported, match="may hold objects"):
        thread.fork(set={"log[1]": "x"})
    assert thread.fork(set={"log": [{"a": 2}]}).run().ok and server.values(thread.thread_id)["log"] == [{"a": 2}]


def test_a_busy_thread_is_refused_and_our_own_run_can_be_cancelled(server, db, tmp_path):
    thread = db.thread(server.start("orders", {"item": "tea"}))
    (gate := tmp_path / "gate").touch()
    try:
        second, plan = thread.send(input={"item": "jam"}), thread.send(input={"gate": str(gate)})
        told = []
        running = threading.Thread(target=lambda: told.extend(plan.stream()))
        running.start()
        until(lambda: any(isinstance(each, events.TaskStarted) for each in told))
        for action in (second.run, thread.resume):
            with pytest.raises(ThreadBusy):
                action()
        plan.cancel()
        running.join()
    finally:
        gate.unlink()
    assert (told[-1].status, told[-1].reason) == ("paused", "cancelled")
    assert server.status(thread.thread_id) != "busy"


def test_a_run_is_stopped_by_either_limit(server, db):
    thread = db.thread(server.start("counting", {"count": 5000}, config={"recursion_limit": 3}))
    assert "GraphRecursionError" in thread.error
    outcome = thread.resume().run()
    assert (outcome.status, outcome.reason) == ("paused", "recursion_limit")
    outcome = thread.resume(recursion_limit=9000, max_steps=2).run()
    assert outcome.reason == "max_steps" and server.values(thread.thread_id)["count"] > 0


def test_what_needs_rows_is_refused_with_the_way_forward(server, cli, tmp_path):
    thread_id = server.start("review", {"item": "oil"})
    out, test = tmp_path / "out.db", tmp_path / "test_it.py"
    for command, *rest in (["try"], ["check"], ["capture", "--to", test], ["export", out]):
        assert "the project's folder" in cli.refusal(command, server.location, thread_id, *rest)
    head = cli.json("show", server.location, thread_id)
    inside = ["--ns", head["tasks"][0]["subgraphs"][0]]
    for options in (inside, ["--new-thread", "t"], ["--rename-node", "a=b"]):
        assert "through a server's API" in cli.refusal("fork", server.location, thread_id, "--set", "count=1", *options)
    assert json.dumps(cli.json("show", server.location, thread_id)) == json.dumps(head) and not out.exists()


def test_the_applications_breakpoints_hold_and_our_own_stops_do_not_last(server, db):
    thread = db.thread(
        server.start("orders", {"item": "tea"}, context={"name": "a"}, interrupt_before=["pack", "bill"])
    )
    [skipped] = db.resume_all(ids=[thread]).rehearsal.skipped
    assert "waits at the breakpoint before pack" in skipped.reason.text
    assert thread.resume(step=True).run().next == ("ship",)
    outcome = thread.resume().run()
    assert (outcome.reason, outcome.next) == ("breakpoint", ("bill",))


def test_a_join_that_failed_or_waits_is_not_taken_for_the_end(server, db, outage):
    failed = db.thread(server.start("uneven", {"outage": str(outage)}))
    paused = db.thread(server.start("uneven", {"item": "tea"}, interrupt_before=["c"]))
    assert server.history(failed.thread_id)[0]["next"] == []  # the server's fault
    assert (failed.status, failed.node, paused.status, paused.next) == ("failed", "c", "pending", ["c"])
    assert [step.next for step in failed.history()] == [["c"], ["b"], ["a", "x"], ["__start__"]]
    outage.unlink()
    for thread in (failed, paused):
        assert thread.resume().run().status == "done"
        assert server.values(thread.thread_id)["log"] == ["a", "x", "b", "flaky"]


def test_a_fork_that_would_lose_a_commands_route_is_undone(server, db):
    thread = db.thread(server.start("jumping", {"item": "tea"}))
    done = server.values(thread.thread_id)
    outcome = thread.fork(thread.history()[1], set={"item": "jam"}, run=True).run()
    assert not outcome.ok and "Command(goto" in outcome.error
    assert (server.values(thread.thread_id), server.status(thread.thread_id)) == (done, "idle")
