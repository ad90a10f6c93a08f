"""`check --history`, held against a real run of the changed graph."""

import asyncio
import contextlib

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError

from tests.check import deploys
from tests.support.databases import config

EMPTY = {"log": []}


def steps(graph):
    return list(graph.get_state_history(config()))[::-1]


def first_other_step(old, today):
    """The id of the old checkpoint after which a real run of today's graph has other tasks."""
    new = today(InMemorySaver())
    with contextlib.suppress(GraphRecursionError):
        asyncio.run(new.ainvoke(EMPTY, {**config(), "recursion_limit": 9}))
    recorded = steps(old)
    pairs = enumerate(zip(recorded, steps(new), strict=False))
    return next(
        (recorded[n - 1].config["configurable"]["checkpoint_id"] for n, (a, b) in pairs if a.next != b.next), None
    )


@pytest.mark.parametrize(
    ("before", "today"),
    [
        (deploys.three_rounds, deploys.three_rounds),
        (deploys.three_rounds, deploys.two_rounds),
        (deploys.three_rounds, deploys.two_rounds_async),
        (deploys.three_rounds, deploys.ends_early),
        (deploys.three_rounds, deploys.keeps_two),
        (deploys.three_rounds, deploys.shouting),
        (deploys.jumping, deploys.jumping),
        (deploys.jumping, deploys.jumping_wider),
    ],
)
def test_the_first_step_that_goes_another_way(database, check, before, today):
    old = before(database.saver)
    old.invoke(EMPTY, config())
    assert check(database, today)["t"]["verdict"] == "fits"
    found = check(database, today, "--history")["t"]
    if expected := first_other_step(old, today):
        assert (found["verdict"], found["checkpoint_id"]) == ("reroutes", expected)
    else:
        assert (found["verdict"], found["reason"]) == ("fits", None)


def test_inside_a_subgraph(database, check):
    deploys.nested_three(database.saver).invoke(EMPTY, config())
    assert check(database, deploys.nested_three, "--history")["t"]["verdict"] == "fits"
    found = check(database, deploys.nested_two, "--history")["t"]
    assert found["reason"] == "After 'inner/work', it went to 'work'. Today's code goes to 'done'."
    saved = database.saver.get_tuple(config(checkpoint_ns=found["ns"], checkpoint_id=found["checkpoint_id"]))
    assert saved.checkpoint["channel_values"]["log"] == ["first"]


def test_an_abandoned_branch_does_not_count(sqlite_database, check):
    old = deploys.three_rounds(sqlite_database.saver)
    old.invoke(EMPTY, config())
    deploys.two_rounds(sqlite_database.saver).invoke(None, old.update_state(steps(old)[2].config, {"item": 1}))
    assert check(sqlite_database, deploys.two_rounds, "--history")["t"]["verdict"] == "fits"


def test_each_turn_gets_its_own_config(sqlite_database, check):
    graph = deploys.by_config(sqlite_database.saver)
    graph.invoke(EMPTY, config(plan="pro"))
    assert graph.invoke(EMPTY, config(plan=""))["log"] == ["work", "done", "work"]
    assert check(sqlite_database, deploys.by_config, "--history")["t"]["verdict"] == "fits"


@pytest.mark.parametrize(
    ("factory", "given", "options", "word", "right", "wrong"),
    [
        (deploys.by_config, config(plan={"a": 1}), {}, "plan", ("--config", "plan=1"), ("--config", "plan=0")),
        (
            deploys.by_context,
            config(),
            {"context": {"tier": "gold"}},
            "context",
            ("--context", "tier=gold"),
            ("--context", "tier=x"),
        ),
        (
            deploys.by_steps,
            {**config(), "recursion_limit": 6},
            {},
            "remaining_steps",
            ("--recursion-limit", 6),
            ("--recursion-limit", 7),
        ),
    ],
)
def test_what_is_not_stored_is_unknown_until_it_is_given(
    sqlite_database, check, factory, given, options, word, right, wrong
):
    factory(sqlite_database.saver).invoke(EMPTY, given, **options)
    assert check(sqlite_database, factory)["t"]["verdict"] == "fits"
    found = check(sqlite_database, factory, "--history")["t"]
    assert (found["verdict"], word in found["reason"]) == ("unknown", True)
    assert check(sqlite_database, factory, "--history", *right)["t"]["verdict"] == "fits"
    assert check(sqlite_database, factory, "--history", *wrong)["t"]["verdict"] == "reroutes"


def test_an_untracked_value_is_unknown(sqlite_database, check):
    assert deploys.by_untracked(sqlite_database.saver).invoke({"log": [], "client": 1}, config())["log"][-1] == "done"
    assert check(sqlite_database, deploys.by_untracked, "--history")["t"]["verdict"] == "unknown"


def test_a_router_that_raises_shows_no_secret(sqlite_database, check):
    deploys.three_rounds(sqlite_database.saver).invoke(EMPTY, config(api_key="hunter2-hunter2"))
    found = check(sqlite_database, deploys.raising, "--history")["t"]
    assert found["verdict"] == "reroutes"
    assert "raises ValueError" in found["reason"]
    assert "hunter2" not in found["reason"]
