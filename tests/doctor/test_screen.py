"""The headline names the cause and the key that helps. D leads to the place, and M mends it."""

import re
from datetime import timedelta

from langchain_core.messages import AIMessage, ToolMessage

from tests.doctor import graphs
from tests.doctor.support import attempt, codes, dangle
from tests.support.screen import Miss, See, Type, drive, explorer_on


def screen(app, thread="t", **options):
    return explorer_on(app.location, thread=thread, graph=app.spec, idle=timedelta(0), **options)


def advice(text):
    """The line under the headline."""
    return text.splitlines()[2]


def test_an_unanswered_call_is_mended(local_app):
    dangle(app := local_app.use(graphs.agent))
    text = drive(screen(app), See("has no result, and none is coming"), See("⚠ unanswered-tool-call"))
    assert "M give it a result" in advice(text)
    assert "run it again" not in text
    drive(screen(app), "M", See("store it"), "enter", See("Stored"), Miss("none is coming"))
    assert codes(app) == []


def test_enter_goes_to_where_a_loop_began(local_app):
    attempt(app := local_app.use(graphs.agent), "sql:x*", limit=24)
    assert "resume" not in advice(drive(screen(app), See("In a loop")))
    shown = []
    drive(screen(app), "D", See("1 finding"), "enter", lambda ui: shown.append(ui.browser.selection.step.step))
    assert shown == [1]


def test_enter_goes_into_the_subgraph_that_failed(local_app):
    attempt(app := local_app.use(graphs.swallowing), {"log": []})
    shown = []
    drive(screen(app), "D", See("swallowed-error"), "enter", lambda ui: shown.append(ui.browser.selection.history.ns))
    assert shown[0].startswith("boss:")


def test_read_only_offers_no_repair(local_app):
    dangle(app := local_app.use(graphs.agent))
    assert "M " not in advice(drive(screen(app, read_only=True), See("none is coming")))


def test_groups_and_mending_all(local_app):
    app = local_app.use(graphs.agent)
    for thread in "ab":
        dangle(app, thread)
    script = ["c", See("2 failed ⚠ unanswered"), "ctrl+p", Type("all findings"), See("every listed thread"), "enter"]
    drive(
        screen(app, None),
        *script,
        See("2 findings"),
        "M",
        See("Repair 2 threads"),
        "enter",
        See("b  Stored"),
        See("a  Stored"),
    )
    assert app.cli.json("doctor", app.location) == []


def test_the_messages_view_flags_what_providers_reject(local_app):
    messages = [ToolMessage("42", tool_call_id="trimmed"), AIMessage(""), "still there?"]
    attempt(app := local_app.use(graphs.agent), {"messages": messages})
    text = drive(screen(app), "4", See("still there?"))
    assert re.search(r"tool +\[0\].*⚠ orphan-tool-result", text)
    assert re.search(r"ai +\[1\].*⚠ empty-message", text)
