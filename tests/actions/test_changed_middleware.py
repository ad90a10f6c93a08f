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
