import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from explorer.errors import Refusal
from explorer.runner.actions import Edit
from explorer.tui.features.fork.edit_order import in_safe_order
from tests.actions import edited_graphs, graphs
from tests.actions.edited_graphs import Role
from tests.support import zoo_graphs as zoo


@pytest.fixture
def chat(local_app):
    return local_app.start(zoo.chat, {"messages": [HumanMessage("Oslo", id="m0")]})


def test_set_replaces_and_append_reduces_in_the_order_given(app):
    app.start(graphs.line).do("fork", "--append", "log=lost", "--set", 'log=["x"]', "--append", "log=y")
    app.do("fork", "--append", 'log=["z", 1]', "--remove", "log[0]")
    assert app.values()["log"] == ["y", "z", 1]


def test_other_reducers_are_served(local_app):
    app = local_app.start(graphs.reducers)
    app.do("fork", "--append", "spent=10", "--append", "items=two", "--set", "maybe=[1]")
    assert app.values() == {"topic": "x", "spent": 15, "items": ["one", "two"], "maybe": [1]}
    app.do("fork", "--set", "spent=500", "--set", "maybe=[2]")
    assert (app.values()["spent"], app.values()["maybe"]) == (500, [2])
    assert "over the budget (graphs.py, line" in app.refused("fork", "--append", "spent=101")


@pytest.mark.parametrize(
    "edit",
    ["plan.title=Other", 'plan={"title": "Other", "files": []}', 'plan={"$type": "%s", "title": "Other", "files": []}'],
)
def test_an_object_keeps_its_class(app, edit):
    app.start(zoo.typed).do("fork", app.before("use"), "--set", edit.replace("%s", f"{zoo.__name__}.Plan"), "--run")
    assert (app.ran(), app.values()["log"]) == (["use"], ["Plan:Other"])


def test_an_object_gets_its_class_from_the_schema_where_there_was_none(local_app):
    app = local_app.start(zoo.typed)
    app.do("fork", app.before("fill"), "--set", 'plan={"title": "New", "files": []}')
    assert app.values()["plan"] == zoo.Plan(title="New", files=[])


@pytest.mark.parametrize("key", ["extras", "plan"])
def test_a_value_that_is_written_back_as_shown_is_unchanged(local_app, key):
    app = local_app.start(zoo.typed)
    before, shown = app.values(), app.cli.json("show", app.location, "t")["values"][key]
    assert app.do("fork", "--set", f"{key}={json.dumps(shown)}")["rehearsal"]["changes"] == []
    assert app.values() == before


def test_paths_reach_into_objects_and_scalars_keep_their_types(local_app):
    app = local_app.start(zoo.typed)
    edits = ["extras.span.end=4", "extras.day=2027-01-02", "extras.by_number[1]=uno", 'extras["a=b"]=[1]']
    app.do("fork", *(part for edit in edits for part in ("--set", edit)), "--append", "plan.files=b.py")
    extras = app.values()["extras"]
    assert (extras["span"], extras["day"].year, extras["by_number"]) == (zoo.Span(3, 4), 2027, {1: "uno"})
    assert (extras["a=b"], app.values()["plan"].files) == ([1], ["report.py", "b.py"])


def test_an_edited_message_keeps_its_other_fields(chat):
    before = chat.values()["messages"]
    chat.do("fork", "--set", "messages[-1].content=It is [cold]", "--append", 'messages={"id": "m1", "content": "Hm."}')
    after = chat.values()["messages"]
    assert after[1] == before[1].model_copy(update={"content": "Hm."})
    assert after[3] == before[3].model_copy(update={"content": "It is [cold]"})
    assert len(after) == 4


def test_messages_are_removed_added_and_replaced(chat):
    chat.do("fork", "--remove", "messages[-1]", "--append", "messages=Thanks", "--keep-schedule")
    assert [(m.type, bool(m.id)) for m in chat.values()["messages"][2:]] == [("tool", True), ("human", True)]
    chat.do("fork", "--set", 'messages=[{"role": "assistant", "content": "Hi"}, ["user", "Rome"]]', "--keep-schedule")
    assert [(type(m), m.content) for m in chat.values()["messages"]] == [(AIMessage, "Hi"), (HumanMessage, "Rome")]


@pytest.mark.parametrize(
    ("graph", "option", "edit", "cause"),
    [
        (zoo.typed, "--set", "tpoic=x", "no key 'tpoic'. It has topic"),
        (zoo.typed, "--set", "topic=42", 'Write "42"'),
        (zoo.typed, "--set", "topic", "takes PATH=JSON"),
        (zoo.typed, "--set", "plan..x=1", "is not a path"),
        (zoo.typed, "--set", "plan.titel=x", "no 'titel'"),
        (zoo.typed, "--set", "plan.files[7]=x", "has 1 items"),
        (zoo.typed, "--set", "plan.files=[1,", "is not JSON"),
        (zoo.typed, "--set", "plan.files=[{}]", "valid string"),
        (zoo.typed, "--set", 'plan={"title": "x", "files": [], "flies": 1}', "no field 'flies'"),
        (zoo.typed, "--set", 'plan={"$type": "os.system"}', "not a data class"),
        (zoo.typed, "--set", "log=7", "valid list"),
        (zoo.typed, "--set", "extras.priority=low", "'high'"),
        (zoo.typed, "--set", 'extras={"key": "‹masked: SecretStr›"}', "masked secret"),
        (zoo.typed, "--append", "topic=x", "not a list"),
        (zoo.typed, "--remove", "topic", "cannot remove a key"),
        (zoo.typed, "--remove", "plan.title", "cannot lose a field"),
        (graphs.validated, "--set", "quantity=0", "greater than 0"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(local_app, graph, option, edit, cause):
    assert cause in local_app.start(graph).refused("fork", option, edit)


def test_a_pydantic_state_is_checked_before_anything_is_stored(app):
    app.start(graphs.validated)
    for start in (app.before("b"), app.before("__start__")):
        assert "greater than 0" in app.refused("fork", start, "--set", "quantity=-1", "--set", "topic=y")
    app.do("fork", app.before("b"), "--set", "quantity=2", "--run")
    assert (app.ran(), app.values()["quantity"]) == (["b"], 2)


def shown_values(app):
    return app.cli.json("show", app.location, "t")["values"]


def test_an_item_of_a_set_is_edited_where_it_is_shown(app):
    app.start(edited_graphs.access, {"roles": set(Role), "record": {"ids": {9, 10, 11}}})
    assert shown_values(app) == {"roles": [1, 2, 3], "record": {"ids": [10, 11, 9]}}
    app.do("fork", "--remove", "roles[0]", "--set", "record.ids[0]=99", "--remove", "record.ids[1]")
    assert app.values() == {"roles": {Role.EDITOR, Role.ADMIN}, "record": {"ids": {99, 9}}}
    app.do("fork", "--append", "roles=1", "--remove", "roles[0]")
    assert sorted(role.name for role in app.values()["roles"]) == ["ADMIN", "VIEWER"]


def test_a_dict_keeps_a_type_key_of_its_own(app):
    record = {"$type": "app.bsky.feed.post", "text": "Hi", "embed": {"$type": "app.bsky.embed.images"}}
    app.start(edited_graphs.access, {"record": record})
    assert shown_values(app)["record"] == record
    app.do("fork", "--set", f"record={json.dumps(record | {'text': 'Bye'})}", "--set", "record.embed.$type=other")
    assert app.values()["record"] == record | {"text": "Bye", "embed": {"$type": "other"}}


def test_an_edit_never_follows_a_wrong_guess_at_a_reducer(app):
    app.use(edited_graphs.window)
    for question in ("one", "two"):
        app.invoke({"messages": [HumanMessage(question)]})
    assert [m["content"] for m in shown_values(app)["messages"]] == ["one", "ok", "two", "ok"]
    for edits in (["--remove", "messages[0]"], ["--append", "messages=x", "--set", "messages[1].content=y"]):
        assert "reducer gives 2 items, not 4" in app.refused("fork", *edits)
    assert "shown as its writes" in app.refused("fork", "--set", 'notes.writes[0]["/a.md"].content=x')
    assert "writes of a DeltaChannel" in app.refused("fork", "--set", f"notes={json.dumps(shown_values(app)['notes'])}")

    app.do("fork")  # as the refusals advise
    assert app.cli.json("show", app.location, "t")["guessed"] == []
    app.do("fork", "--set", "messages[0].content=three", "--set", 'notes["/a.md"].content=new')
    assert [m.content for m in app.values()["messages"]] == ["three", "ok"]
    assert app.values()["notes"] == {"/a.md": {"content": "new"}}


def test_an_edit_follows_a_right_guess(app):
    app.start(zoo.delta_chat, {"messages": [{"role": "user", "content": "Oslo"}]})
    before = [m.content for m in app.values()["messages"]]
    app.do("fork", "--set", "messages[0].content=Lima", "--remove", "messages[-1]", "--keep-schedule")
    assert [m.content for m in app.values()["messages"]] == ["Lima", *before[1:-1]]


@pytest.mark.parametrize("graph", [zoo.chat, zoo.delta_chat])
def test_at_a_later_input_the_state_and_the_input_each_have_their_own_path(app, graph):
    app.start(graph, {"messages": [HumanMessage("Oslo")]}).invoke({"messages": [HumanMessage("Lima")]})
    start = next(step for step in app.cli.json("history", app.location, "t") if step["source"] == "input")
    edits = ("--set", "messages[0].content=Rome", "--set", "__start__.messages[0].content=Kyiv")
    app.do("fork", start["checkpoint_id"], *edits, "--run")
    assert [m.content for m in app.values()["messages"] if m.type == "human"] == ["Rome", "Kyiv"]


def test_an_item_of_a_value_that_the_input_replaces_is_refused(local_app):
    app = local_app.start(edited_graphs.access, {"record": {"n": [1, 2]}})
    app.invoke({"record": {"n": [3]}})
    start = app.cli.json("history", app.location, "t")[2]["checkpoint_id"]
    assert "Edit __start__.record.n[0] instead" in app.refused("fork", start, "--remove", "record.n[0]")


def test_the_dialog_orders_its_edits_so_that_none_moves_another():
    edits = [
        Edit("append", "rows"),
        Edit("remove", "rows[0]"),
        Edit("remove", "rows[2]"),
        Edit("append", "rows[1].tags"),
    ]
    assert [edit.path for edit in in_safe_order(edits)] == ["rows[1].tags", "rows[2]", "rows[0]", "rows"]
    with pytest.raises(Refusal, match="Setting rows would undo the edit"):
        in_safe_order([Edit("set", "rows"), Edit("remove", "rows[0]")])
