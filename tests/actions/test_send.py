import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

import explorer
from explorer.api.actions import SendInput
from explorer.errors import ThreadMoved
from tests.actions import talkers
from tests.actions.support import marks
from tests.support.databases import config


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def texts(values):
    return [message.text for message in values["messages"]]


def course(graph):
    states = graph.get_state_history(config())
    return [
        (s.metadata["source"], s.metadata["step"], s.next, [(m.type, m.text) for m in s.values.get("messages", [])])
        for s in states
    ]


@pytest.mark.parametrize("agent", [talkers.chat, talkers.deep, talkers.added])
def test_sending_leaves_what_invoke_leaves(app, agent):
    app.use(agent).do("send", "hello", "--create", "--config", "user=ada")
    app.do("send", "mail bob")
    twin = agent(InMemorySaver())
    for text in ("hello", "mail bob"):
        twin.invoke({"messages": [HumanMessage(text)]}, config())
    assert course(app.graph) == course(twin)
    assert app.state().metadata["user"] == "ada"


def test_the_rehearsal_shows_the_message_and_runs_nothing(local_app):
    app = local_app.start(talkers.chat, says("hello"))
    assert "and again" in app.words("send", "and again")
    assert marks(app.do("send", "and again", "--step")) == [("model", None)]
    assert app.ran() == ["model"]


def test_a_waiting_question_is_named_discarded_and_restored(app):
    app.start(talkers.batched, says("mail ada"))
    words = " ".join(app.words("send", "never mind").split())
    assert "discards the question that waits in HumanInTheLoopMiddleware.after_model" in words
    assert "The tool call mail is left without a result" in words
    assert app.do("send", "never mind")["status"] == "done"
    with explorer.open(app.location) as db:
        db.thread("t").restore(graph=app.spec, idle=0).run()
    assert texts(app.values()) == ["mail ada", ""]
    app.ran()
    app.do("resume", "--answer", "approve")
    assert app.ran() == ["mail:ada:1", "model"]


def test_unfinished_work_is_named(local_app):
    app = local_app.start(talkers.chat, says("mail nobody"), fail=True)
    assert "discards the unfinished work of tools" in app.words("send", "stop")


def test_a_breakpoint_holds(local_app):
    app = local_app.use(talkers.gated)
    done = app.do("send", "hello", "--create")
    assert (done["status"], marks(done), done["rehearsal"]["breakpoints"], app.ran()) == ("paused", [], [], [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["hello"], "It takes item, count. Give the whole input with --input"),
        (["--input", '{"item": "a", "cuont": 2}'], "would ignore 'cuont'"),
        (["--input", '{"count": "many"}'], "rejects the input: count"),
        (["--input", "[1]"], "input is an object"),
        (["--input", "null"], "no input"),
        (["--input", "{"], "not JSON"),
        (["hello", "--input", "{}"], "either"),
        ([], "either"),
        ([" "], "empty"),
        (["--input", '{"item": "b"}', "--create"], "already"),
    ],
)
def test_bad_input_is_refused(local_app, arguments, cause):
    assert cause in local_app.start(talkers.orders, {"item": "a"}).refused("send", *arguments)


def test_a_message_that_the_reducer_rejects_is_refused(local_app):
    app = local_app.start(talkers.chat, says("hello"))
    assert "rejects the input" in app.refused("send", "--input", '{"messages": [{"text": "x"}]}')


def test_a_misspelled_thread_is_not_started(local_app):
    assert "--create" in local_app.use(talkers.chat).refused("send", "hello")


def test_the_functional_api_takes_text(local_app):
    app = local_app.use(talkers.shout)
    app.do("send", "hello", "--create")
    assert (app.values(), app.ran()) == ("HELLO", ["shouting"])


@pytest.mark.parametrize("create", [False, True])
def test_the_application_may_not_have_written_since_the_rehearsal(app, create):
    app.use(talkers.chat) if create else app.start(talkers.chat, says("hello"))
    with app.session(SendInput("t", "ours", create=create)) as session:
        session.rehearse()
        app.invoke(says("theirs"))
        with pytest.raises(ThreadMoved):
            list(session.run())
    assert "ours" not in texts(app.values())


def test_the_library_starts_a_thread_and_goes_on(local_app):
    app = local_app.use(talkers.orders)
    with explorer.open(app.location) as db:
        assert db.start_thread("t", input={"item": "a"}, graph=app.spec).run().ok
        db.thread("t").send(input={"count": 4}, graph=app.spec).run()
    assert app.values() == {"item": "a", "count": 8}


@pytest.mark.parametrize("agent", [talkers.chat, talkers.deep])
@pytest.mark.parametrize("turn", [0, 1])
def test_an_earlier_message_is_edited_on_a_new_branch(app, agent, turn):
    app.start(agent, says("same")).invoke(says("same"))
    app.invoke(says("last"))
    with explorer.open(app.location) as db:
        db.thread("t").edit_message("new", index=2 * turn, graph=app.spec).run()
        assert texts(app.values()) == [*["same", "heard same"] * turn, "new", "heard new"]
        db.thread("t").restore(graph=app.spec).run()
    assert texts(app.values())[-2:] == ["last", "heard last"]


@pytest.mark.parametrize(
    ("given", "durability"),
    [
        ("old", "sync"),
        (["old"], "sync"),
        (("user", "old"), "sync"),
        ([("user", "old")], "sync"),
        ([HumanMessage([{"type": "text", "text": "old"}])], "sync"),
        ([("user", "old")], "exit"),
    ],
)
def test_a_message_is_found_however_it_was_given(local_app, given, durability):
    app = local_app.use(talkers.chat)
    app.graph.invoke({"messages": given}, config(), durability=durability)
    with explorer.open(app.location) as db:
        db.thread("t").edit_message("42", graph=app.spec).run()
    assert texts(app.values()) == ["42", "heard 42"]
