"""Graphs in the shapes that public applications have: held by an object, routed by name, or set by `config_schema`."""

import warnings
from dataclasses import dataclass

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import get_runtime

from tests.support.zoo_graphs import Trail, _chain, _step


def debate(checkpointer, bear, function=None, other="Research Manager"):
    builder = StateGraph(Trail).add_node("open", _step("open")).add_node("Bull Researcher", _step("bull"))
    builder.add_node(bear, function or _step("bear")).add_node(other, _step("other"))
    builder.add_edge(START, "open").add_edge("open", "Bull Researcher")
    builder.add_conditional_edges("Bull Researcher", lambda _: bear, [bear, other])
    return builder.compile(checkpointer, interrupt_before=[bear])


def before(checkpointer=None):
    return debate(checkpointer, "Bear Researcher")


def sharing_a_word(checkpointer=None):
    return debate(checkpointer, "Bear Analyst")


def bear_researcher_node(_):
    return {"log": ["bear"]}


def keeping_its_function(checkpointer=None):
    return debate(checkpointer, "Skeptic", bear_researcher_node, other="Lead Researcher")


def unrelated(checkpointer=None):
    return debate(checkpointer, "Skeptic")


def beside_a_lookalike(checkpointer=None):
    return debate(checkpointer, "Bear Analyst", other="Lead Researcher")


@pytest.mark.parametrize(
    ("deployed", "guess", "new"),
    [
        (sharing_a_word, "is likely 'Bear Analyst'", "Bear Analyst"),
        (keeping_its_function, "is likely 'Skeptic'", "Skeptic"),
        (unrelated, "may be one of 'Research Manager', 'Skeptic'", "NODE"),
        (beside_a_lookalike, "may be one of 'Bear Analyst', 'Lead Researcher'", "NODE"),
    ],
)
def test_a_routers_other_target_is_not_taken_for_a_renamed_node(local_app, deployed, guess, new):
    said = local_app.start(before).use(deployed).refused("resume")
    assert f"It {guess} now." in said
    assert f"--rename-node 'Bear Researcher={new}'" in said


def paused(checkpointer=None):
    return _chain(Trail, first=_step("first"), last=_step("last")).compile(checkpointer, interrupt_before=["last"])


class Desk:
    def __init__(self, config=None):
        self.folder = (config or {"folder": "default"})["folder"]
        self.graph = paused()
        self.workflow = self.graph.builder

    def build(self):
        return paused()

    def __call__(self, question):
        return self.graph.invoke({"log": [question]})


class Firm:
    def __init__(self):
        self.trading, self.research = paused(), before()


desk, firm = Desk(), Firm()


@pytest.mark.parametrize("name", ["desk", "desk.graph", "desk.build", "Desk", "Desk.build", "Firm.trading"])
def test_a_graph_that_an_object_holds(local_app, name):
    app = local_app.start(paused)
    done = app.cli.json("resume", app.location, "t", "--graph", f"{__name__}:{name}", "--yes", "--idle", 0)
    assert (done["status"], app.values()["log"]) == ("done", ["first", "last"])


@pytest.mark.parametrize(
    ("name", "said"), [("firm", "several graphs: trading, research"), ("desk.grahp", "its Desk has no 'grahp'")]
)
def test_an_object_whose_graph_is_not_clear(local_app, name, said):
    app = local_app.start(paused)
    assert said in app.cli.refusal("resume", app.location, "t", "--graph", f"{__name__}:{name}", "--yes", "--idle", 0)


@dataclass
class Configuration:
    model: str = "default"

    @classmethod
    def from_runnable_config(cls, config):
        return Configuration(config["configurable"].get("model", "default"))


def _configured(_, config):
    return {"log": [Configuration.from_runnable_config(config).model]}


def _with_context(state, config):
    return {"log": [*_configured(state, config)["log"], get_runtime().context.model]}


def configured(checkpointer=None, node=_configured):
    with warnings.catch_warnings(action="ignore"):
        builder = StateGraph(Trail, config_schema=Configuration)
    return builder.add_node("call", node).add_edge(START, "call").compile(checkpointer, interrupt_before=["call"])


def also_with_context(checkpointer=None):
    return configured(checkpointer, _with_context)


def test_a_config_schema_is_no_context_to_ask_for(local_app):
    app = local_app.start(configured, model="large")
    assert "takes a context" in app.use(also_with_context).refused("resume")
    assert app.use(configured).do("resume")["status"] == "done"
    assert app.values()["log"] == ["large"]


def test_a_servers_own_keys_do_not_bury_the_config(local_app):
    served = {"graph_id": "g", "langgraph_api_version": "0.16.7", "langgraph_plan": "free"}
    said = local_app.start(paused, model="large", langgraph_auth_user_id="ann", **served).words("resume")
    assert all(shown in said for shown in ('model="large"', '"ann"', "3 keys that the server added"))
    assert "langgraph_plan" not in said


def _refusing(_):
    raise RuntimeError("No such mailbox")


def mail(checkpointer=None):
    return StateGraph(dict).add_node("triage", _refusing).add_edge(START, "triage").compile(checkpointer)


def test_an_email_is_titled_by_its_subject(local_app):
    app = local_app.start(mail, {"email": {"author": "Ann", "to": "Bob", "subject": "Outage"}}, fail=True)
    assert "Outage" in app.cli("threads", app.location).stdout


def test_the_doctor_does_not_pass_over_a_failed_thread(local_app):
    app = local_app.start(paused, thread="well").start(mail, fail=True)
    assert "The thread t failed" in app.cli("doctor", app.location, "t").stderr
    assert app.cli("doctor", app.location, "well").stderr == "No findings.\n"
    assert "2 threads failed" in app.start(mail, fail=True, thread="u").cli("doctor", app.location).stderr
