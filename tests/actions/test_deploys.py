"""Threads that were stored before a deploy, with the graph after it."""

import json
import sys
from pathlib import Path

import pytest
from langgraph.types import Command

import explorer
from explorer.api.plan import GraphChanged
from tests.actions import agents, deployed, graphs
from tests.support.databases import config
from tests.support.releases import RELEASES, python_of

HERE = deployed.__name__


def answer_all(app, answer="yes"):
    """As the application would, by the ids that LangGraph reports."""
    for _ in range(3):
        if questions := app.state().interrupts:
            app.invoke(Command(resume=dict.fromkeys((question.id for question in questions), answer)))
    assert app.state().next == ()
    return app.values()


def asked(app):
    return sorted(question.value for question in app.state().interrupts)


def renaming(kind, *pairs):
    return [word for pair in pairs for word in (f"--rename-{kind}", pair)]


def test_a_node_that_ran_long_ago_may_be_gone(app):
    app.start(deployed.reviewed).use(deployed.undrafted)
    assert app.do("resume", "--answer", "yes")["status"] == "done"
    assert app.ran() == ["ask", "send"]


@pytest.mark.parametrize("command", [("resume", "--answer", "yes"), ("fork", "--set", "topic=y")])
def test_the_refusal_gives_the_command(local_app, command):
    said = local_app.start(deployed.reviewed).use(deployed.approved).refused(*command)
    assert "no node 'review', which is due. It is likely 'approve' now." in said
    assert f"--rename-node review=approve --graph {HERE}:approved" in said


def test_an_answer_is_not_led_to_the_node_after_a_removed_one(local_app):
    app = local_app.start(deployed.reviewed).use(deployed.unreviewed)
    said = app.refused("resume", "--answer", "no")
    assert "--as-node draft" in said
    assert "review=send" not in said
    assert app.do("fork", "--as-node", "draft")["next"] == ["send"]


def test_a_replay_from_before_the_renamed_node(local_app):
    before = local_app.start(deployed.reviewed).before("draft")
    assert local_app.use(deployed.approved).do("replay", before)["next"] == ["approve"]


def test_each_of_several_renamed_nodes_gets_its_own_guess(local_app):
    said = local_app.start(deployed.wide).use(deployed.wide_reworded).refused("fork")
    assert "--rename-node item=each_item --rename-node ask=inquire" in said


def test_a_removed_node_can_be_dropped(app):
    app.start(deployed.reviewed).use(deployed.unreviewed).do("fork", "--rename-node", "review=__end__")
    assert (app.state().next, app.values()["log"]) == ((), ["draft"])


def test_a_graph_whose_only_node_was_renamed(local_app):
    app = local_app.start(deployed.alone).use(deployed.alone_renamed)
    said = app.refused("resume", "--answer", "yes")
    assert "does not fit" in said
    assert "--rename-node review=approve" in said
    app.do("fork", "--rename-node", "review=approve")
    assert app.do("resume", "--answer", "yes")["status"] == "done"


CHANGES = {
    "node": (deployed.reviewed, deployed.approved, renaming("node", "review=approve")),
    "wide": (
        deployed.wide,
        deployed.wide_renamed,
        [*renaming("node", "quick=fast", "item=each", "ask=inquire", "merge=combine"), "--rename-key", "notes=remarks"],
    ),
    "subgraph": (
        deployed.outer,
        deployed.outer_renamed,
        [*renaming("node", "team=crew", "confirm=verify"), "--rename-key", "crew/note=memo"],
    ),
    "memory": (
        deployed.remembering,
        deployed.remembering_renamed,
        [*renaming("node", "team=crew", "confirm=verify"), "--rename-key", "note=memo"],
    ),
    "delta": (
        deployed.folded,
        deployed.folded_renamed,
        [
            *renaming("node", "ask=ship"),
            *renaming("key", "orders=purchases"),
            *renaming("class", f"{HERE}.Order={HERE}.Purchase"),
        ],
    ),
    "subagent": (deployed.delegating, deployed.delegating_renamed, renaming("node", "tools=act")),
}


@pytest.mark.parametrize(("old", "new", "options"), CHANGES.values(), ids=CHANGES)
def test_a_carried_thread_ends_like_one_that_began_after_the_deploy(app, old, new, options):
    questions = asked(app.start(old))
    app.use(new).do("fork", *options)
    assert (asked(app), app.ran()) == (questions, [])
    assert app.cli.json("threads", app.location)[0]["status"] == "interrupted"
    carried = answer_all(app)
    app.saver.delete_thread("t")
    assert carried == answer_all(app.start(new))


@pytest.mark.parametrize(("old", "new", "options"), CHANGES.values(), ids=CHANGES)
def test_a_restore_undoes_it_with_todays_graph(app, old, new, options):
    head, questions = app.start(old).head, asked(app)
    app.use(new).do("fork", *options)
    app.do("restore", head)
    assert asked(app.use(old)) == questions
    restored = answer_all(app)
    app.saver.delete_thread("t")
    assert restored == answer_all(app.start(old))


def test_finished_tasks_and_earlier_answers_stay(app):
    old, new, options = CHANGES["wide"]
    app.start(old).do("resume", "--answer", "ask=one")
    app.ran()
    app.use(new).do("fork", *options)
    assert asked(app) == ["Item?", "Second?"]
    assert app.do("resume", "--answer", "inquire=two", "--answer", "each=b")["status"] == "done"
    assert sorted(app.ran()) == ["item:b", "twice"]
    assert app.values()["log"] == ["early", "quick", "one", "two", "merged planned a b"]


@pytest.mark.parametrize("name", ["subgraph", "memory", "subagent"])
def test_a_subgraph_goes_on_where_it_was(app, name):
    old, new, options = CHANGES[name]
    app.start(old).use(new).do("fork", *options)
    assert app.do("resume", "--answer", "yes")["status"] == "done"
    assert "write" not in app.ran()


def test_a_change_inside_a_subgraph_is_named(local_app):
    app = local_app.start(deployed.outer).use(deployed.outer_renamed)
    said = app.refused("fork", "--rename-node", "team=crew")
    assert "The subgraph crew has no node 'confirm'" in said
    assert "--rename-node team=crew --rename-node crew/confirm=verify --rename-key crew/note=memo" in said


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        (deployed.untenanted, deployed.tenanted, "tenant"),
        (deployed.untenanted_inside, deployed.tenanted_inside, "team/tenant"),
    ],
)
def test_a_newly_required_key(app, old, new, key):
    assert f"--set {key}=VALUE" in app.start(old).use(new).refused("resume", "--answer", "b")
    assert [change["after"] for change in app.do("fork", "--set", f"{key}=acme")["rehearsal"]["changes"]] == ["acme"]
    assert answer_all(app)["log"] == ["yes", "acme"]


def test_a_removed_key_no_longer_holds_the_thread_at_its_breakpoint(app):
    app.start(deployed.noted).use(deployed.unnoted).invoke(None)
    assert app.state().next == ("gate",)  # LangGraph itself never gets past it
    done = app.do("resume")
    assert done["status"] == "done"
    assert "no key 'note', so its value is dropped" in done["rehearsal"]["notes"][0]


def test_a_removed_key_is_removed_for_the_application_too(app):
    app.start(deployed.noted).use(deployed.unnoted).do("fork", "--remove", "note")
    app.invoke(None)
    assert app.values()["log"] == ["gate", "last"]
    assert "note" not in app.saver.get_tuple(config()).checkpoint["channel_values"]


def test_changed_edges_keep_the_rows_of_a_task(local_app):
    app = local_app.start(graphs.line, fail=True).use(graphs.rewired)
    assert "--rename-node b=b" in app.refused("resume")
    assert app.do("fork", "--rename-node", "b=b")["rehearsal"]["tasks"][0]["mark"] == "failed"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rename-node", "review"], "OLD=NEW"),
        (["--rename-node", "review=aprove"], "no node 'aprove'. It has"),
        (renaming("node", "review=approve", "review=send"), "two new names"),
        (["--rename-node", "review=approve", "--rename-key", "log=lgo"], "no key 'lgo'"),
        (["--rename-node", "review=approve", "--remove", "nothing"], "no key 'nothing'"),
        (["--rename-node", "review=approve", "--set", "team/x=1"], "no subgraph team"),
        (["--rename-node", "review=approve", "--rename-key", "log=topic"], "would be lost"),
    ],
)
def test_mistakes(local_app, options, cause):
    assert cause in local_app.start(deployed.reviewed).use(deployed.approved).refused("fork", *options)


def test_the_library(local_app):
    app = local_app.start(deployed.reviewed).use(deployed.approved)
    with explorer.open(app.location) as db:
        thread = db.thread("t")
        with pytest.raises(GraphChanged, match="rename_node='review=approve'") as changed:
            thread.resume(answer="yes", graph=app.spec)
        assert [(each.kind, each.name, each.likely) for each in changed.value.drifts] == [("node", "review", "approve")]
        thread.fork(rename_node={"review": "approve"}, graph=app.spec).run()
        assert (thread.status, thread.next) == ("interrupted", ["approve"])
        thread.restore(graph=app.spec).run()
        assert (thread.status, thread.next) == ("interrupted", ["review"])


SHOP = """
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict
from {module} import Order

class State(TypedDict):
    order: Order
    out: str

def ship(state):
    interrupt("Ship?")
    return {{"out": state["order"].item}}

graph = StateGraph(State).add_node(ship).add_edge(START, "ship")
"""


@pytest.mark.parametrize(
    "mend",
    [
        ("--rename-class", "models.Order=shop.Order"),
        ("--rename-class", "models=shop"),
        ("--set", 'order={"item": "tea"}'),
    ],
)
def test_a_class_whose_module_is_gone(database, cli, tmp_path, monkeypatch, mend):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models.py").write_text("from pydantic import BaseModel\nclass Order(BaseModel):\n    item: str\n")
    with monkeypatch.context() as before:
        before.syspath_prepend(tmp_path)
        exec(SHOP.format(module="models"), old := {})
        old["graph"].compile(database.saver).invoke({"order": old["Order"](item="tea")}, config())
        del sys.modules["models"]
    (tmp_path / "models.py").rename(tmp_path / "shop.py")
    (tmp_path / "app.py").write_text(SHOP.format(module="shop"))
    where = database.location, "t", "--graph", "app:graph", "--python", sys.executable, "--yes"
    assert "--rename-class models.Order=shop.Order" in cli.refusal("resume", *where, "--answer", "true")
    cli.json("fork", *where, *mend)
    assert cli.json("resume", *where, "--answer", "true")["status"] == "done"
    values = cli.json("show", database.location, "t")["values"]
    assert (values["order"]["$type"], values["out"]) == ("shop.Order", "tea")


def test_the_nearest_of_several_graphs_is_chosen(local_app, tmp_path, monkeypatch):
    app = local_app.start(deployed.wide)
    (tmp_path / "app.py").write_text(
        f"from {HERE} import *\n"
        "near = wide(names=('fast', 'item', 'ask', 'merge'))\n"
        "far = wide(names=('fast', 'each', 'ask', 'merge'))\n"
    )
    listed = {name: f"./app.py:{name}" for name in ("far", "near", "reviewed")}
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": listed, "dependencies": [".", str(Path.cwd())]}))
    monkeypatch.chdir(tmp_path)
    with explorer.open(app.location) as db, pytest.raises(GraphChanged) as changed:
        db.thread("t").fork(python=sys.executable)
    assert [(drift.name, drift.likely) for drift in changed.value.drifts] == [("quick", "fast")]


def test_a_real_subagent_keeps_its_approval(app):
    head = app.start(agents.supervisor, {"messages": [{"role": "user", "content": "ada"}]}).head
    for undo in ((), ("restore", head)):
        app.do(*(undo or ("fork", "--set", "messages[0].content=Ada")))
        assert len(app.state().interrupts) == 1
    app.do("resume", "--answer", "approve")
    assert app.ran() == ["mail:ada", "model:mail", "model:delegate"]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", ["wide", "subgraph"])
def test_earlier_releases(local_app, release, name):
    old, new, options = CHANGES[name]
    app = local_app.start(old)
    app.options, questions = ["--python", python_of(release)], asked(app)
    app.use(new).do("fork", *options)
    assert asked(app) == questions
    carried = answer_all(app)
    app.saver.delete_thread("t")
    assert carried == answer_all(app.start(new))
