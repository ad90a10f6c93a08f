"""The messages between the runner and the worker, and the refusals that they carry."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from explorer import errors
from explorer.errors import Advice, Remedy
from explorer.runner.actions import Fork, Resume
from explorer.runner.choices import ContextRejected
from explorer.worker import protocol
from explorer.worker.conventions import node_names
from tests.actions import graphs
from tests.support import zoo_graphs as zoo

SECRET = "hunter22"


def sent(message):
    return protocol.decode(protocol.encode(message), lambda text: text.replace(SECRET, "***"))


def test_a_message_arrives_with_its_types():
    question = protocol.QuestionReport("id", "ask", protocol.Blob("msgpack", "wA=="))
    report = sent(protocol.RunReport("interrupted", next=("ask",), questions=(question,)))
    assert (type(report), report.next, report.questions[0].value.base64) == (protocol.RunReport, ("ask",), "wA==")
    assert type(sent(protocol.Cancel())) is protocol.Cancel


def test_free_text_is_masked_at_any_depth_and_names_are_not():
    assert sent(protocol.TaskFailed("id", SECRET, 1.0, SECRET, SECRET)) == ("id", SECRET, 1.0, "***", "***")
    assert sent(protocol.GraphReport([], {"app": f"no {SECRET}"})).failures == {"app": "no ***"}
    assert sent(protocol.RunReport("failed", error=SECRET)).error == "***"
    refusal = sent(protocol.RefusalReport("Rejected", Advice(f"Not {SECRET}.", Remedy.ANSWER)))
    assert refusal.advice == Advice("Not ***.", Remedy.ANSWER)


def test_the_users_json_is_never_taken_for_a_message():
    config = {"a": ["Quit", []], "b": {"kind": "cancel", protocol.MARK: None}}
    assert sent(protocol.Run(1, [], config, [], {}, [], {})).given_config == config


def test_the_shared_modules_need_only_the_standard_library():
    code = "import worker.conventions, worker.protocol, worker.remedies"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=Path(errors.__file__).parent, check=True)


@pytest.mark.parametrize(
    ("ns", "names"), [("", []), ("a:1|2|b:3", ["a", "b"]), ("outer|inner", ["outer", "inner"]), ("a|7", ["a", "7"])]
)
def test_a_namespace_names_its_nodes(ns, names):
    assert node_names(ns) == names


def test_each_type_of_refusal_is_a_class():
    names = set(get_args(protocol.RefusalType)) - {ContextRejected.__name__}
    assert all(issubclass(getattr(errors, name), errors.Refusal) for name in names)


@pytest.mark.parametrize(
    ("graph", "action", "kind", "remedy"),
    [
        (zoo.approval, Resume("t"), errors.Rejected, Remedy.ANSWER),
        (graphs.line, Fork("t", as_node="nope"), errors.NotFound, None),
        (graphs.line, Fork("t", head_id="an older one"), errors.ThreadMoved, None),
    ],
)
def test_the_workers_refusal_has_a_type_and_a_remedy(local_app, graph, action, kind, remedy):
    with local_app.start(graph).session(action) as session, pytest.raises(kind) as refused:
        session.rehearse()
    assert refused.value.remedy is remedy
    assert "--" not in str(refused.value)
