import dataclasses
import subprocess
import sys

import pytest
from langchain.chat_models.base import _BUILTIN_PROVIDERS
from langchain_ollama import ChatOllama

from forge import sample
from forge.demo.threads import DONE, REPAIRED, start
from forge.errors import ModelError
from forge.models import PROVIDERS, get_model
from forge.run import get_state, resume, run_forge, thread_name
from tests.forge.support import Ran, address_of, bound_socket


def rewrite_script(monkeypatch, number, **parts):
    monkeypatch.setitem(sample.issues(), number, dataclasses.replace(sample.issues()[number], **parts))


@pytest.mark.parametrize(("name", "model"), [("mistral:7b", "mistral:7b"), ("ollama:openai:x", "openai:x")])
def test_a_name_without_a_provider_is_ollamas(name, model):
    chat = get_model(name)
    assert (type(chat), chat.model) == (ChatOllama, model)


def test_the_providers_are_langchains():
    assert _BUILTIN_PROVIDERS.keys() - {"ollama"} == PROVIDERS


@pytest.mark.parametrize("provider", ["anthropic", "litellm"])
def test_a_missing_provider_package_is_named(saver, monkeypatch, provider):
    monkeypatch.setitem(sys.modules, f"langchain_{provider}", None)
    with pytest.raises(ModelError, match=f"pip install langchain-{provider}"):
        run_forge("Fix it", sample.NAME, thread_id="t", checkpointer=saver, model=f"{provider}:claude")


def test_importing_the_graph_imports_no_provider():
    program = "import sys, forge.graph; print({'langchain', 'langchain_ollama', 'ollama'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_stopped_ollama_is_explained_and_another_model_can_go_on(saver, monkeypatch):
    with bound_socket() as stopped:
        monkeypatch.setenv("OLLAMA_HOST", address_of(stopped))
        with pytest.raises(ModelError, match=f"{address_of(stopped)}. Start it with `ollama serve`"):
            run_forge(sample.issues()[DONE].text, sample.NAME, thread_id="t", checkpointer=saver)
        ran = Ran()
        state = resume("t", saver, model="scripted", on_update=ran)
    assert (ran[0], state["status"], get_state("t", saver).metadata["model"]) == ("triage", "passed", "scripted")


@pytest.mark.parametrize(
    ("files", "problem"), [([], "did not follow the schema"), (["../outside.py"], "outside the repository")]
)
def test_an_unusable_plan_fails_the_planner_and_can_be_resumed(saver, monkeypatch, files, problem):
    with monkeypatch.context() as patch:
        rewrite_script(patch, DONE, plan={"summary": "", "files": files, "steps": []})
        with pytest.raises(ModelError, match=f"no usable answer in 3 tries.*{problem}"):
            start(DONE, saver)
    assert get_state(thread_name(DONE), saver).next == ("planner",)
    assert resume(thread_name(DONE), saver)["status"] == "passed"


def test_the_model_is_told_why_its_answer_was_refused(saver, monkeypatch):
    (right,) = sample.issues()[REPAIRED].repairs
    outside_the_plan = right | {"edits": [right["edits"][0] | {"path": "tally/cli.py"}]}
    once_told = right | {"when": ["tally/cli.py is not one of the planned files"]}
    rewrite_script(monkeypatch, REPAIRED, repairs=[once_told, outside_the_plan])
    state = start(REPAIRED, saver)
    assert (state["status"], state["attempts"]) == ("passed", 2)


def test_the_fixer_may_not_pass_the_tests_by_undoing_everything(saver, monkeypatch):
    script = sample.issues()[REPAIRED]
    undo = [
        {"path": path, "summary": "", "replacements": [{"old": step["new"], "new": step["old"]}]}
        for path, change in script.changes.items()
        for step in change["replacements"]
    ]
    rewrite_script(monkeypatch, REPAIRED, repairs=[{"when": [], "diagnosis": "", "edits": undo}])
    with pytest.raises(ModelError, match="Undoing every edit"):
        start(REPAIRED, saver)
