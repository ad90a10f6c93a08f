"""Answer forms, new input and tool results, on real agents."""

import time
from pathlib import Path

import pytest

from explorer.api.history import History
from explorer.tui.dialogs.editing import Editor
from tests.actions import talkers
from tests.actions.test_send import says, texts
from tests.screen.test_bursts import burst
from tests.support.databases import config
from tests.support.screen import Miss, See, Type, drive, explorer_on

RUN = [See("nothing has been written yet"), "enter", See("Done after")]


@pytest.fixture(autouse=True)
def in_the_project(plain_surroundings, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])


def opened(database, factory, *inputs, **configurable):
    graph = factory(database.saver)
    for given in inputs:
        try:
            graph.invoke(says(given) if isinstance(given, str) else given, config(**configurable))
        except RuntimeError:
            assert "nobody" in given
    spec = f"{talkers.__name__}:{factory.__name__}"
    app = explorer_on(database.location, thread="t" if inputs else None, graph=spec)
    return app, lambda thread="t": graph.get_state(config(thread)).values


@pytest.mark.parametrize("agent", [talkers.batched, talkers.per_call])
def test_each_call_gets_its_own_decision_from_one_burst(sqlite_database, agent):
    app, values = opened(sqlite_database, agent, "mail ada bob eve joe")
    drive(app, burst("a 1 enter 2 enter 4 2 enter enter 3 enter n o enter 4 enter o k enter"), *RUN)
    ada, bob, eve, joe = (m.text for m in sorted(values()["messages"][2:6], key=lambda m: m.tool_call_id))
    assert (ada, "sent to 42" in bob, eve.endswith("reason: no"), joe) == ("sent to ada", True, True, "ok")


@pytest.mark.parametrize("graph", [talkers.batched, talkers.approve_only, talkers.inbox, talkers.reviewed])
def test_enter_alone_approves_nothing(sqlite_database, graph):
    app, _ = opened(sqlite_database, graph, "mail ada bob")
    drive(app, "a", burst("enter " * 8), See("Choose or type an answer first"))


def test_each_choice_sits_under_its_own_arguments(sqlite_database):
    app, _ = opened(sqlite_database, talkers.approve_only, "mail ada bob")
    screen = drive(app, See("asks: run mail {to: "), "a", See("Decision"), size=(100, 30)).partition(
        "Answer 2 questions"
    )[2]
    assert screen.index("ada") < screen.index("Decision") < screen.index("bob") < screen.rindex("Decision")
    assert "reject" not in screen


def test_an_inbox_request_is_edited_in_the_form_then_as_json(sqlite_database):
    app, values = opened(sqlite_database, talkers.inbox, {"topic": "x"})
    drive(app, "a", Miss("respond"), "2 enter", Type("bob"), "ctrl+t", See('"to": "bob"'), "enter", *RUN)
    assert values()["answer"] == [{"type": "edit", "args": {"action": "mail", "args": {"to": "bob"}}}]


def test_a_schema_gives_fields(sqlite_database):
    app, values = opened(sqlite_database, talkers.reviewed, {"topic": "x"})
    script = ["a", See("In euros"), "2 enter 2 ctrl+s", See("also needs limit"), "enter", Type("1.5"), "ctrl+s"]
    script += [See("is not of type 'integer'"), "enter enter backspace backspace enter", Type("7"), "enter"]
    drive(app, *script, *RUN)
    assert values()["answer"] == {"approved": False, "risk": "high", "limit": 1, "note": "7"}


def test_a_masked_argument_goes_back_as_it_is_stored(sqlite_database):
    secret = "hunter2-hunter2-hunter2"
    app, values = opened(sqlite_database, talkers.batched, f"mail {secret}", api_key=secret)
    drive(app, "a 2", See("‹masked›"), "enter enter", Type("3"), "enter", *RUN)
    assert values()["messages"][2].text.endswith(f"sent to {secret}")


@pytest.mark.parametrize(("agent", "typed"), [(talkers.chat, ["{ok"]), (talkers.tool_node, ["sent to ada", "{ok"])])
def test_a_tool_call_is_marked_done_with_its_result(sqlite_database, agent, typed):
    app, values = opened(sqlite_database, agent, "mail ada nobody")
    script = [step for text in typed for step in (Type(text), "enter")]
    drive(app, "d", See("what mail would have returned"), *script, *RUN)
    results = {m.tool_call_id: m.text for m in values()["messages"][2:4]}
    assert results == {"call-ada": "sent to ada", "call-nobody": "{ok"}


def test_a_message_is_sent_and_undone(database):
    app, values = opened(database, talkers.chat, "hello")
    sent = []
    script = ["i", See("heard hello"), Type("more"), "enter", *RUN, lambda _: sent.extend(texts(values()))]
    drive(app, *script, "g u", See("nothing has been written yet"), "enter", See("Stored"))
    assert (sent[2:], texts(values())) == (["more", "heard more"], ["hello", "heard hello"])


def test_a_thread_is_started_in_an_empty_database(sqlite_database):
    sqlite_database.saver.setup()
    app, values = opened(sqlite_database, talkers.chat)
    script = ["ctrl+p", Type("new thread"), See("Start a thread with"), "enter", See("Thread id")]
    drive(app, *script, Type("hi"), "enter", Type("fresh"), "enter", *RUN, See("heard hi"))
    assert texts(values("fresh")) == ["hi", "heard hi"]


@pytest.mark.parametrize(
    ("keys", "after"), [("e", ["one", "heard one", "two!", "heard two!"]), ("4 tab g e", ["one!", "heard one!"])]
)
def test_a_message_is_edited_with_one_key(sqlite_database, keys, after):
    app, values = opened(sqlite_database, talkers.deep, "one", "two")
    drive(app, keys, See("Edit the message"), Type("!"), "enter", *RUN)
    assert texts(values()) == after


@pytest.mark.parametrize("keys", ["d", "i", "e", "f enter"])
def test_text_typed_before_a_dialog_opens_reaches_it(sqlite_database, monkeypatch, keys):
    app, _ = opened(sqlite_database, talkers.chat, "mail nobody")
    state_of, typed = History.state_of, []

    def slowly(history, step):
        time.sleep(0.1)
        return state_of(history, step)

    script = [lambda _: monkeypatch.setattr(History, "state_of", slowly), burst(f"{keys} q q z")]
    drive(app, *script, See("qqz"), lambda app: typed.extend(each.text for each in app.screen.query(Editor)))
    assert any("qqz" in text for text in typed)
