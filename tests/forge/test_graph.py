import asyncio
import copy
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from langgraph.checkpoint.serde.event_hooks import register_serde_event_listener
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from forge import checkpoint, sample
from forge.demo.threads import DONE, GAVE_UP, REPAIRED, WAITING, start
from forge.errors import RefusedError
from forge.graph import build_graph
from forge.run import get_state, resume, run_forge, thread_config, thread_name, unused_thread_id
from forge.sandbox import run_tests
from forge.state import FileEdit, Plan
from tests.forge.support import Ran

REQUEST = {"issue": sample.issues()[DONE].text, "repo_path": sample.NAME, "model": "scripted"}


def test_a_run_goes_through_the_nodes_in_order(saver):
    ran = Ran()
    state = start(REPAIRED, saver, on_update=ran)
    assert ran == ["intake", "triage", "planner", "editor", "editor", "apply", "tester", "fixer", "tester"]
    assert (state["kind"], state["status"], state["attempts"]) == ("bug", "passed", 2)
    assert [message.name for message in state["messages"][1:]] == ran[1:]


def test_forge_gives_up_after_the_last_attempt():
    ran = Ran()
    state = start(GAVE_UP, checkpoint.in_memory(), max_attempts=2, on_update=ran)
    assert (state["status"], state["test_result"].passed, ran.count("tester")) == ("gave_up", False, 2)


def test_the_fixer_is_not_asked_when_no_test_ran(saver):
    state = start(DONE, saver, test_command="no-such-runner")
    assert (state["status"], state["attempts"]) == ("gave_up", 1)


def test_edits_that_change_nothing_do_not_count_as_passing(saver):
    start(WAITING, saver, approve=True)
    graph, config = build_graph(saver), thread_config(thread_name(WAITING))
    planned = next(snapshot for snapshot in graph.get_state_history(config) if snapshot.next == ("editor",))
    graph.update_state(planned.config, {"plan": Plan(summary="", files=["README.md"], steps=[])}, "planner")
    assert resume(thread_name(WAITING), saver)["status"] == "gave_up"


@pytest.mark.parametrize("number", [41, 42, 43, 44, 46, 47])
def test_each_of_tallys_issues_is_real(number):
    changes = sample.issues()[number].changes
    new_tests = [FileEdit(path=path, **change) for path, change in changes.items() if path.startswith("tests/")]
    assert "FAILED" in run_tests(sample.NAME, edits=new_tests).output


def test_a_crash_in_tester_runs_only_tester_again(saver, tmp_path):
    repo = shutil.copytree(sample.ROOT, tmp_path / "tally")

    def take_the_repository_away(node, update):
        if node == "apply":
            repo.rename(tmp_path / "away")

    with pytest.raises(RefusedError):
        run_forge(
            REQUEST["issue"],
            repo,
            thread_id="t",
            checkpointer=saver,
            model="scripted",
            test_command="python3 -m unittest",
            on_update=take_the_repository_away,
        )
    (task,) = get_state("t", saver).tasks
    assert (task.name, "not a folder" in task.error) == ("tester", True)

    (tmp_path / "away").rename(repo)
    ran = Ran()
    state = resume("t", saver, on_update=ran)
    assert (ran, state["status"], state["attempts"], len(state["edits"])) == (["tester"], "passed", 1, 2)


def test_threads_that_run_at_once_are_isolated(saver):
    with ThreadPoolExecutor() as pool:
        done, repaired = pool.map(lambda number: start(number, saver), [DONE, REPAIRED])
    assert (len(done["edits"]), len(repaired["edits"])) == (2, 3)
    assert "refund" not in str(done) and "thousands" not in str(repaired)
    assert get_state(thread_name(DONE), saver).values == done


def test_a_used_thread_id_is_refused(saver):
    assert unused_thread_id(saver) == "forge-issue-1"
    options = {"thread_id": "forge-issue-1", "checkpointer": saver, "model": "scripted"}
    first = run_forge(REQUEST["issue"], sample.NAME, **options)
    with pytest.raises(RefusedError, match="already has an issue"):
        run_forge("Another issue", sample.NAME, **options)
    assert get_state("forge-issue-1", saver).values == first
    assert unused_thread_id(saver) == "forge-issue-2"


def test_another_agents_thread_is_refused(saver):
    build_graph(saver).invoke(REQUEST, {**thread_config("t"), "metadata": {"agent": "other"}})
    with pytest.raises(RefusedError, match="another agent"):
        resume("t", saver)


def test_a_repair_needs_approval_too(saver):
    thread = thread_name(REPAIRED)
    assert "test_result" not in start(REPAIRED, saver, approve=True)
    assert resume(thread, saver, approved=True)["attempts"] == 1
    assert "sign =" in get_state(thread, saver).interrupts[0].value["patch"]
    assert resume(thread, saver, approved=True)["status"] == "passed"


def test_an_unclear_answer_is_asked_again_and_a_no_runs_no_test(saver):
    start(WAITING, saver, approve=True)
    graph, config = build_graph(saver), thread_config(thread_name(WAITING))
    (question,) = graph.invoke(Command(resume="maybe"), config)["__interrupt__"]
    assert question.value["question"].startswith("'maybe' is neither yes nor no.")
    state = graph.invoke(Command(resume="no"), config)
    assert (state["status"], "test_result" in state) == ("rejected", False)


def test_a_plain_saver_restores_forges_classes_without_a_warning(tmp_path):
    warnings = []
    unregister = register_serde_event_listener(warnings.append)
    with closing(sqlite3.connect(tmp_path / "plain.db", check_same_thread=False)) as connection:
        graph = copy.copy(build_graph())
        graph.checkpointer = SqliteSaver(connection)
        graph.invoke(REQUEST, thread_config("t"))
        head, *_ = list(graph.get_state_history(thread_config("t")))
    unregister()
    assert isinstance(head.values["plan"], Plan) and head.values["test_result"].passed
    assert (warnings, head.metadata["agent"]) == ([], "forge")


def test_the_graph_runs_with_an_async_saver_set_on_a_copy(tmp_path):
    async def run():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "async.db")) as saver:
            graph = copy.copy(build_graph())
            graph.checkpointer = saver
            return await graph.ainvoke(REQUEST, thread_config("t"))

    assert asyncio.run(run())["status"] == "passed"
