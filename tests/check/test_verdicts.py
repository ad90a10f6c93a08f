"""Each verdict, held against what LangGraph really does with the changed graph."""

import json
import shlex
import sys
import types

import pytest
from langchain_core.messages import AIMessage
from langgraph.types import Command
from pydantic import BaseModel, ValidationError

from tests.check import deploys
from tests.support.databases import config
from tests.support.releases import RELEASES, python_of

YES = Command(resume="yes")


def start(database, factory=deploys.review, **given):
    """`waits` asks at `review`, and `ended` has been answered."""
    graph = factory(database.saver)
    for thread in ("waits", "ended"):
        graph.invoke({"log": [], **given}, config(thread))
    graph.invoke(YES, config("ended"))


def verdicts(found):
    return {thread: each["verdict"] for thread, each in found.items()}


def test_a_rename_after_which_langgraph_drops_the_answer(database, check):
    start(database)
    found = check(database, deploys.renamed)
    assert verdicts(found) == {"waits": "breaks", "ended": "fits"}
    assert found["waits"]["mends"] == [{"option": "rename_node", "text": "review=approve"}]
    assert found["waits"]["checkpoint_id"] == database.saver.get_tuple(config("waits")).checkpoint["id"]

    today = deploys.renamed(database.saver)
    assert today.invoke(YES, config("waits")) == {"log": ["draft"]}
    today.invoke({"log": []}, config("ended"))
    assert today.invoke(YES, config("ended"))["log"] == ["draft", "yes", "send"] * 2


def test_a_rename_inside_a_subgraph(database, check):
    start(database, deploys.nested)
    assert verdicts(check(database, deploys.nested_renamed)) == {"waits": "breaks", "ended": "fits"}
    assert "yes" not in deploys.nested_renamed(database.saver).invoke(YES, config("waits"))["log"]


@pytest.mark.parametrize("today", [deploys.without_item, deploys.renamed_item])
def test_a_key_that_is_gone_loses_data_only_where_it_has_a_value(database, check, today):
    start(database, item="tea")
    graph = deploys.review(database.saver)
    graph.invoke({"log": []}, config("empty"))
    graph.invoke(YES, config("empty"))
    assert verdicts(check(database, today)) == {"waits": "loses-data", "ended": "loses-data", "empty": "fits"}
    assert today(database.saver).invoke(YES, config("waits")) == {"log": ["draft", "yes", "send"]}


def test_a_removed_key_that_holds_a_thread_at_its_breakpoint(sqlite_database, check):
    deploys.gated(sqlite_database.saver).invoke({"log": [], "item": "tea"}, config())
    assert "breakpoint" in (found := check(sqlite_database, deploys.gated_without_item)["t"])["reason"]
    assert found["verdict"] == "breaks"
    today = deploys.gated_without_item(sqlite_database.saver)
    for _ in range(2):
        today.invoke(None, config())
    assert (today.get_state(config()).next, today.get_state(config()).interrupts) == (("review",), ())


def test_a_newly_required_key_also_breaks_a_finished_thread(database, check):
    start(database)
    found = check(database, deploys.needs_tenant)
    assert verdicts(found) == {"waits": "breaks", "ended": "breaks"}
    assert found["ended"]["mends"] == found["waits"]["mends"] == [{"option": "set", "text": "tenant"}]
    for thread, given in (("waits", YES), ("ended", {"log": []})):
        with pytest.raises(ValidationError):
            deploys.needs_tenant(database.saver).invoke(given, config(thread))


@pytest.mark.parametrize(
    ("module", "fields", "verdict", "loaded"),
    [
        ("old_models", {}, "breaks", {"name": "tea"}),
        (deploys.__name__, {"size": "L"}, "loses-data", deploys.Order(name="tea")),
    ],
)
def test_a_class_that_has_moved_or_lost_a_field(sqlite_database, check, monkeypatch, module, fields, verdict, loaded):
    annotations = dict.fromkeys(["name", *fields], str)
    old = type("Order", (BaseModel,), {"__module__": module, "__annotations__": annotations})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, module, types.SimpleNamespace(Order=old))
        start(sqlite_database, item=old(name="tea", **fields))
    assert verdicts(check(sqlite_database, deploys.review)) == {"waits": verdict, "ended": verdict}
    assert deploys.review(sqlite_database.saver).get_state(config("ended")).values["item"] == loaded


def test_the_printed_command_mends_the_group(sqlite_database, check, cli):
    start(sqlite_database)
    deploys.review(sqlite_database.saver).invoke({"log": []}, config("waits too"))
    printed = cli("check", sqlite_database.location, "--graph", "tests.check.deploys:renamed").stdout
    assert printed.startswith("breaks     2 threads\n")
    assert printed.endswith("3 threads: 2 breaks · 1 fits\n")
    command = shlex.split(printed.partition("Mend with: forge-explorer ")[2].splitlines()[0])
    assert cli(*command, "--yes").exit_code == 0
    assert set(verdicts(check(sqlite_database, deploys.renamed)).values()) == {"fits"}
    assert deploys.renamed(sqlite_database.saver).invoke(YES, config("waits"))["log"] == ["draft", "yes", "send"]


def test_no_command_sets_a_key_in_healthy_threads(sqlite_database, check, cli):
    start(sqlite_database)
    deploys.needs_tenant(sqlite_database.saver).invoke({"log": [], "tenant": "acme"}, config("new"))
    printed = cli("check", sqlite_database.location, "--graph", "tests.check.deploys:needs_tenant").stdout
    assert "--set tenant=VALUE" in printed
    assert "--all" not in printed


def test_each_thread_is_held_against_its_own_graph(database, check, tmp_path, monkeypatch):
    start(database)
    deploys.other(database.saver).invoke({"n": 0}, config("counts"))
    deploys.three_rounds(database.saver).invoke({"log": []}, config("stray"))
    deploys.other(database.saver).invoke({"n": 0}, config("served", graph_id="broken"))
    graphs = {"mail": "tests.check.deploys:renamed", "count": "tests.check.deploys:other"}
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": graphs, "dependencies": [str(deploys.Path.cwd())]}))
    monkeypatch.chdir(tmp_path)
    found = check(database, None)
    assert {thread: (each["verdict"], each["graph"]) for thread, each in found.items()} == {
        "waits": ("breaks", "mail"),
        "ended": ("fits", "mail"),
        "counts": ("fits", "count"),
        "served": ("fits", "count"),
        "stray": ("unknown", None),
    }
    assert "mail does not fit" in found["stray"]["reason"]

    graphs["broken"] = "no_such_module:graph"
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": graphs}))
    found = check(database, None)
    assert (found["served"]["verdict"], found["counts"]["verdict"]) == ("unknown", "fits")
    assert "no_such_module" in found["served"]["reason"]


def test_a_damaged_thread_is_unknown_and_hides_no_other(sqlite_database, check):
    start(sqlite_database)
    sqlite_database.execute("UPDATE checkpoints SET checkpoint = x'c1' WHERE thread_id = 'ended'")
    assert verdicts(check(sqlite_database, deploys.review)) == {"waits": "fits", "ended": "unknown"}


def test_choosing_threads_and_refusals(sqlite_database, check, cli):
    start(sqlite_database)
    assert list(check(sqlite_database, deploys.renamed, "--status", "done")) == ["ended"]
    assert list(check(sqlite_database, deploys.renamed, "waits")) == ["waits"]
    assert check(sqlite_database, deploys.renamed, "--status", "failed") == {}
    assert "not both" in cli.refusal("check", sqlite_database.location, "waits", "--limit", "1")
    assert "no_such_module" in cli.refusal("check", sqlite_database.location, "--graph", "no_such_module:graph")
    assert "--graph" in cli.refusal("check", sqlite_database.location)


@pytest.mark.parametrize("release", RELEASES)
def test_in_an_environment_with_an_earlier_release(sqlite_database, check, release):
    start(sqlite_database)
    deploys.three_rounds(sqlite_database.saver).invoke({"log": []}, config("loops"))
    options = ("--python", python_of(release), "--history")
    assert verdicts(check(sqlite_database, deploys.review, *options)) == {
        "waits": "fits",
        "ended": "fits",
        "loops": "unknown",
    }
    assert verdicts(check(sqlite_database, deploys.renamed, "waits", *options)) == {"waits": "breaks"}
    assert verdicts(check(sqlite_database, deploys.keeps_two, "loops", *options)) == {"loops": "reroutes"}


def test_a_rename_in_a_graph_without_a_name_that_a_tool_calls(sqlite_database, check):
    call = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "1"}])
    deploys.in_a_tool(sqlite_database.saver).invoke({"messages": [call]}, config("waits"))
    assert verdicts(check(sqlite_database, deploys.in_a_tool)) == {"waits": "fits"}
    assert verdicts(check(sqlite_database, deploys.built_in_a_tool)) == {"waits": "unknown"}
    found = check(sqlite_database, deploys.renamed_in_a_tool)["waits"]
    assert (found["verdict"], found["mends"]) == ("breaks", [{"option": "rename_node", "text": "tools/review=approve"}])

    today = deploys.renamed_in_a_tool(sqlite_database.saver)
    assert today.invoke(YES, config("waits"))["messages"][-1].content == "unanswered"
