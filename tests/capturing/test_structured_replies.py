"""A step that failed on a model's structured output, of which LangGraph stores nothing."""

APPLICATION = '''
from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph
from pydantic import BaseModel

SETTINGS = {}


class Triage(BaseModel):
    """Sorts an email."""

    reason: str
    kind: Literal["reply", "ignore"]


class State(TypedDict):
    kind: str


def triage(state):
    provider = SETTINGS["provider"]
    from langchain.chat_models import init_chat_model

    model = init_chat_model(f"{provider}:m", api_key="none", base_url="http://127.0.0.1:9")
    return {"kind": model.with_structured_output(Triage, method=SETTINGS["method"]).invoke("Sort it").kind}


def mail():
    return StateGraph(State).add_node(triage).add_edge(START, "triage")
'''

TEST = """
import pytest, shop
from explorer.testing import CannotRun


@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_step(provider, method):
    shop.SETTINGS.update(provider=provider, method=method)
    with pytest.raises(CannotRun) as stopped:
        STEP.run(graph="shop:mail")
    assert 'so give one: STEP.run(…, replies=[{"reason": …, "kind": …}])' in str(stopped.value)
    good = {"reason": "", "kind": "reply"}
    for reply in (good, shop.Triage(**good), shop.Triage(**good).model_dump_json()):
        assert STEP.run(graph="shop:mail", replies=[reply]).output == {"kind": "reply"}
    with pytest.raises(ValueError, match="'reply' or 'ignore'"):
        STEP.run(graph="shop:mail", replies=[{"reason": "", "kind": "urgent"}])
"""


def test_a_dict_answers_a_call_for_structured_output(project):
    (project.folder / "shop.py").write_text(APPLICATION)
    exec(APPLICATION, vars(project.module))
    captured = project.record("mail", {"kind": ""}).capture()
    assert any("If triage calls a model" in note for note in captured.notes)
    captured.test.write_text(captured.test.read_text().partition("def test_")[0] + TEST)
    project.passes(PYTHONPATH=str(project.folder))


def test_a_failed_tool_needs_no_reply(project):
    assert not any("replies=" in note for note in project.record("shop", "gin").capture().notes)
