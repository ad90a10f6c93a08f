import json

import pytest

from tests.actions import graphs
from tests.support.databases import config


@pytest.fixture
def fleet(app):
    app.use(graphs.choosy)
    for topic in ("one", "two", "broken", "forked"):
        app.graph.invoke({"topic": topic}, config(topic), interrupt_before=["work"])  # as a kill leaves it
    for topic in ("asks", "gated", "finished"):
        app.invoke({"topic": topic}, thread=topic)
    app.graph.update_state(config("forked"), None, "__copy__")
    graphs.line(app.saver).invoke({"topic": "x"}, config("foreign"), interrupt_before=["b"])
    return app


def resume_all(app, *options, status=0):
    result = app.cli(*app.arguments("resume", "--yes", "--json", "--jobs", 2, *options, thread="--all"))
    assert result.exit_code == status, result.stderr
    document = json.loads(result.stdout)
    results = {outcome["thread_id"]: outcome["status"] for outcome in document["results"]}
    return results, {skip["thread_id"]: skip["reason"] for skip in document["skipped"]}


def test_pending_threads_run_and_the_others_are_skipped_with_a_reason(fleet):
    results, skipped = resume_all(fleet, "--idle", "0", status=1)
    assert results == {"one": "done", "two": "done", "broken": "failed"}
    assert sorted(fleet.ran()) == ["work:broken", "work:one", "work:two"]
    expected = {"asks": "person", "gated": "breakpoint before gate", "forked": "never run", "foreign": "does not fit"}
    assert skipped.keys() == expected.keys()
    assert all(expected[thread] in reason for thread, reason in skipped.items())

    results, skipped = resume_all(fleet, "--idle", "0")
    assert (results, "--failed" in skipped["broken"]) == ({}, True)
    assert resume_all(fleet, "--idle", "0", "--failed", status=1)[0] == {"broken": "failed"}


def test_only_the_chosen_threads_run(fleet):
    assert resume_all(fleet, "--idle", "0", "--older-than", "1h") == ({}, {})
    results, skipped = resume_all(fleet, "--idle", "0", "--limit", "4", status=1)
    assert (results, skipped.keys()) == ({"broken": "failed"}, {"foreign", "forked", "gated"})
    assert resume_all(fleet, "--idle", "0", "--status", "failed", status=1) == ({"broken": "failed"}, {})
    assert fleet.ran() == ["work:broken", "work:broken"]


def test_recently_active_threads_are_left_to_their_owners(fleet):
    fleet.idle = "10m"
    results, skipped = resume_all(fleet)
    assert (results, fleet.ran()) == ({}, [])
    assert "another process may still own it" in skipped["one"]


def test_a_dry_run_lists_the_plan(fleet):
    words = fleet.cli(*fleet.arguments("resume", "--idle", "0s", "--dry-run", thread="--all")).stdout
    assert ("Resume 3 threads" in words, "Skip 4 threads" in words, fleet.ran()) == (True, True, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["t", "--all"], "Give either a thread or --all."),
        ([], "Give either a thread or --all."),
        (["--all", "--step"], "--step goes only with one thread."),
        (["t", "--where", "a=1"], "--where goes only with --all."),
        (["t", "--failed"], "--failed goes only with --all."),
    ],
)
def test_options_of_the_other_form_are_refused(cli, arguments, message):
    assert cli.refusal("resume", "any.db", *arguments).strip() == message


def test_a_graph_that_fits_no_thread_is_refused(local_app):
    app = local_app.start(graphs.line, fail=True).use(graphs.choosy)
    assert "does not fit" in app.cli.refusal(*app.arguments("resume", "--failed", "--idle", "0", thread="--all"))
