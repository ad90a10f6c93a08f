"""Replays and forks inside an agent that a tool calls, and of one task among several."""

import asyncio
from itertools import groupby

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import explorer
from explorer.worker.saving.copying import copy_thread
from tests.actions import delegating, portable_agents
from tests.actions.support import marks
from tests.support.databases import config
from tests.support.releases import python_of

ASK = {"messages": [("user", "go")]}
MODEL, TOOL = "branch:to:model", "__pregel_tasks"
ANSWER = "lead(ann(a), bob(b))"


def started(app, factory):
    app.start(factory, ASK)
    return app


def answer(app, thread="t"):
    return app.values(thread)["messages"][-1].text


def step_of(app, who, due):
    """The arguments that name the last step of the subagent's first run at which that channel held something."""
    stored = sorted(app.saver.list(config()), key=lambda saved: saved.checkpoint["id"])
    called = (s for s in stored if f"'{who}-0'" in repr(s.pending_writes))
    ns = next(called).config["configurable"]["checkpoint_ns"]
    inside = [s.checkpoint for s in stored if s.config["configurable"]["checkpoint_ns"] == ns]
    return [each["id"] for each in inside if each["channel_values"].get(due, []) != []][-1], "--ns", ns


def fan_out(app):
    return app.before("tools", "tools")


@pytest.mark.parametrize("factory", [delegating.deep, delegating.unnamed, delegating.built_late])
def test_a_replay_inside_a_subagent_calls_nothing_before_it_or_beside_it(app, factory):
    old_head = started(app, factory).head
    last, tool = step_of(app, "ann", MODEL), step_of(app, "ann", TOOL)
    assert "tools/model" in app.words("replay", *last)
    done = app.do("replay", *last)
    assert (app.ran(), answer(app)) == (["model:ann", "model:lead"], ANSWER)
    assert (marks(done), marks(done, "reused")) == ([("tools/model", "finished")], [("tools", None)])
    app.do("replay", *tool, "--new-thread", "copy")
    assert (app.ran(), answer(app, "copy")) == (["look:a", "model:ann", "model:lead"], ANSWER)
    app.do("restore", old_head)
    assert (app.ran(), answer(app), app.state().next) == ([], ANSWER, ())


@pytest.mark.parametrize("factory", [delegating.deep, delegating.built_late])
def test_every_step_of_a_subagent_can_be_replayed(local_app, factory):
    app = started(local_app, factory)
    ns = step_of(app, "ann", MODEL)[2]
    calls = []
    for saved in list(app.saver.list(config(checkpoint_ns=ns))):
        app.do("replay", saved.checkpoint["id"], "--ns", ns)
        assert answer(app) == ANSWER
        calls.append(app.ran())
    whole = ["model:ann", "look:a", "model:ann", "model:lead"]
    assert [ran for ran, _ in groupby(calls)] == [whole[3:], whole[2:], whole[1:], whole]


def test_rerun_runs_the_siblings_of_the_enclosing_task_again(local_app):
    app = started(local_app, delegating.deep)
    app.do("replay", *step_of(app, "ann", MODEL), "--rerun")
    assert sorted(app.ran()) == ["look:b", "model:ann", "model:bob", "model:bob", "model:lead"]


@pytest.mark.parametrize("factory", [delegating.deep, delegating.unnamed])
def test_a_subagent_is_edited_and_the_application_goes_on_from_there(app, factory):
    started(app, factory).do("fork", *step_of(app, "ann", MODEL), "--set", "messages[-1].content=edited")
    assert app.ran() == []
    app.invoke(None)
    assert answer(app) == "lead(ann(edited), bob(b))"


def test_an_edited_tool_call_is_routed_by_the_subagents_own_edge(local_app):
    app = started(local_app, delegating.deep)
    app.do("fork", *step_of(app, "ann", TOOL), "--set", "messages[-1].tool_calls[0].args.up=z", "--run")
    assert (app.ran(), answer(app)) == (["look:z", "model:ann", "model:lead"], "lead(ann(z), bob(b))")


def test_a_subagent_of_a_subagent(app):
    started(app, delegating.two_deep)
    app.do("fork", *step_of(app, "ann", MODEL), "--set", "messages[-1].content=edited", "--run")
    assert app.ran() == ["model:ann", "model:lead", "model:boss"]
    assert answer(app) == "boss(cat(c), lead(ann(edited), bob(b)))"


def test_an_agent_that_its_tool_builds_is_not_edited(local_app):
    app = started(local_app, delegating.built_late)
    for edit in (("--set", "messages[-1].content=edited"), ("--as-node", "model")):
        assert "Cannot edit inside tools" in app.refused("fork", *step_of(app, "ann", MODEL), *edit)


@pytest.mark.parametrize("factory", [delegating.asking, delegating.built_late_asking])
def test_a_subagents_question_gets_another_answer(app, factory):
    started(app, factory).invoke(Command(resume="old"))
    app.do("replay", *step_of(app, "ann", TOOL), "--answer", "new")
    assert (app.ran(), answer(app)) == (["look:new", "model:ann", "model:lead"], "lead(ann(new), bob(b))")


@pytest.mark.parametrize("factory", [delegating.asking, delegating.built_late_asking])
def test_a_fork_and_a_restore_of_the_parent_keep_a_subagents_progress(app, factory):
    waiting = started(app, factory).head
    for action in (("fork", "--set", "messages[0].content=edited"), ("restore", waiting)):
        app.do(*action)
        app.do("resume", "--answer", "tools=s")
        assert (app.ran(), answer(app)) == (["look:s", "model:ann", "model:lead"], "lead(ann(s), bob(b))")


def test_one_task_runs_again_by_any_of_its_names(app):
    step = fan_out(started(app, delegating.deep))
    task = app.graph.get_state(config(checkpoint_id=step)).tasks[1]
    for name in ("bob", "lead-1", task.id[:8]):
        app.do("replay", step, "--task", name)
        assert (app.ran(), answer(app)) == (["model:bob", "look:b", "model:bob", "model:lead"], ANSWER)
    assert "Several tasks match 'tools'" in app.refused("replay", step, "--task", "tools")
    assert f"{task.id[:8]} (tools bob task lead-1)" in app.refused("replay", step, "--task", "eve")


def test_one_task_takes_another_answer_in_the_library(local_app):
    app = started(local_app, delegating.asking)
    app.invoke(Command(resume="old"))
    assert "nothing to answer" in app.refused("replay", fan_out(app), "--task", "bob", "--answer", "new")
    with explorer.open(app.location) as database:
        database.thread("t").replay(fan_out(app), task="ann", answer="new", graph=app.spec, idle=0).run()
    assert app.ran() == ["model:ann", "look:new", "model:ann", "model:lead"]


def test_a_reused_agent_keeps_its_memory_of_that_call(local_app):
    app = started(local_app, delegating.remembering)

    def remembered():
        return [
            m.text for m in app.saver.get_tuple(config(checkpoint_ns="tools")).checkpoint["channel_values"]["messages"]
        ]

    first, last = remembered(), step_of(app, "ann", MODEL)
    app.invoke(ASK)
    assert len(remembered()) > len(first)
    app.do("replay", *last)
    assert (app.ran(), remembered()) == (["model:ann", "model:lead"], first)


@pytest.mark.parametrize(
    ("factory", "ran"), [(delegating.gathering, ["sum:z"]), (delegating.in_turn, ["sum:z", "search:c", "sum:c"])]
)
def test_calls_beside_the_edited_one_are_reused_and_those_after_it_run_again(app, factory, ran):
    asyncio.run(factory(memory := InMemorySaver()).ainvoke({"topic": "x"}, config()))
    list(copy_thread(memory, app.saver, "t"))
    ns = next(ns for ns in memory.storage["t"] if ns.endswith("|1"))
    app.use(factory).do("fork", sorted(memory.storage["t"][ns])[-2], "--ns", ns, "--set", "topic=z", "--run")
    assert (app.ran(), app.values()["notes"]) == (ran, ["sum a", "sum z", "sum c"])


def test_agents_that_one_task_runs_in_threads_are_not_mixed_up(local_app):
    app = started(local_app, delegating.in_threads)
    assert "several agents at once in threads" in app.refused("replay", *step_of(app, "ann", MODEL))


def test_an_agent_with_a_memory_is_edited_in_an_earlier_turn(local_app):
    app = started(local_app, delegating.remembering)
    last = step_of(app, "bob", MODEL)
    app.invoke(ASK)
    app.do("fork", *last, "--set", "messages[-1].content=edited", "--run")
    assert (app.ran(), answer(app)) == (["model:bob", "model:lead"], "lead(ann(a), bob(edited))")


@pytest.mark.parametrize("factory", [delegating.deep, delegating.built_late])
def test_a_step_of_a_subagent_is_tried(local_app, factory):
    app = started(local_app, factory)
    app.do("try", *step_of(app, "ann", MODEL))
    assert app.ran() == ["model:ann"]


def test_a_copied_agent_reads_like_the_original(app):
    started(app, delegating.built_late)
    checkpoint, _, ns = step_of(app, "ann", MODEL)
    assert "copied as it is stored" in app.words("fork", checkpoint, "--ns", ns)
    app.do("fork", checkpoint, "--ns", ns)
    copy = max(app.saver.list(config()), key=lambda saved: saved.checkpoint["id"]).config["configurable"]
    shown = [
        app.cli.json("show", app.location, "t", at, "--ns", inside)
        for at, inside in ((checkpoint, ns), (copy["checkpoint_id"], copy["checkpoint_ns"]))
    ]
    assert len(shown[0]["values"]["messages"]) == 3
    assert (shown[1]["values"], shown[1]["next"]) == (shown[0]["values"], ["model"])


def test_a_copied_agent_keeps_what_came_before_its_last_snapshot(app):
    started(app, delegating.built_late_with_snapshots)
    app.do("replay", *step_of(app, "ann", "branch:to:sum"))
    assert (app.ran(), answer(app)) == (["model:lead"], "lead(bob(b), go 1 2 3 4)")


@pytest.mark.parametrize("release", ["1.0.5", "1.2.5"])
@pytest.mark.parametrize("factory", [portable_agents.found, portable_agents.built_late])
def test_on_earlier_releases(local_app, release, factory):
    app = local_app.start(factory)
    app.options = ["--python", python_of(release)]
    app.do("replay", *app.inside("branch:to:second"))
    assert (app.ran(), app.values()["log"]) == (["second"], ["first", "second", "other"])


def test_a_renamed_node_of_a_subagent_is_noticed_and_mended(local_app):
    app = started(local_app, delegating.before_a_rename).use(delegating.after_a_rename)
    assert "has no node 'ask'" in app.refused("resume", "--answer", "s")
    app.do("fork", "--rename-node", "tools/ask=confirm")
    app.do("resume", "--answer", "s")
    assert (app.ran(), answer(app)) == (["look:s", "model:lead"], "lead(s)")


def test_a_try_takes_a_subagents_name_too(local_app):
    app = started(local_app, delegating.deep)
    app.do("try", fan_out(app), "--task", "bob")
    assert app.ran() == ["model:bob", "look:b", "model:bob"]


def test_classes_that_only_the_running_tool_imports_survive_a_fork(local_app):
    app = local_app.start(portable_agents.importing_late)
    app.do("fork", "--set", "topic=new")
    app.do("resume", "--answer", "yes")
    assert app.values()["log"] == ["yes", "kept", "other"]
