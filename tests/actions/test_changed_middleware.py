"""An approval that waits while a deploy renames or removes its middleware."""

import pytest

from tests.doctor import graphs
from tests.doctor.support import attempt

OLD = "HumanInTheLoopMiddleware.after_model"


def checked(app, today):
    attempt(app.use(graphs.agent), "mail:ann")
    return app.cli("check", app.location, "--graph", app.use(today).spec).stdout


def test_a_renamed_approval_is_recognised(local_app):
    assert f"--rename-node {OLD}=Approval.after_model" in checked(local_app, graphs.approval_renamed)


@pytest.mark.parametrize("today", [graphs.approval_removed, graphs.approval_replaced])
def test_a_removed_approval_is_not_taken_for_another_node(local_app, today):
    said = " ".join(checked(local_app, today).split())
    assert "likely" not in said
    assert "the run goes on unasked" in said


@pytest.mark.parametrize(
    ("today", "node", "asks"),
    [(graphs.approval_renamed, "Approval.after_model", True), (graphs.approval_removed, "tools", False)],
)
def test_a_rename_promises_the_question_only_of_a_node_that_asks(local_app, today, node, asks):
    attempt(local_app.use(graphs.agent), "mail:ann")
    rename = ("--rename-node", f"{OLD}={node}", "--graph", local_app.use(today).spec, "--run", "--dry-run")
    said = " ".join(local_app.cli("fork", local_app.location, "t", *rename).output.split())
    assert ("asks again" in said, "may run without asking" in said) == (asks, not asks)
