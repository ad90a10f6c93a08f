"""A broken random graph, resumed by its application and by the explorer, gives the same state, calls and requests.

PARITY_SEEDS=300 tries more of them on each release.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.actions.conftest import ROOT
from tests.actions.varied import Shape, varied
from tests.support.releases import python_of

SEEDS = int(os.environ.get("PARITY_SEEDS", "20"))
RELEASES = ["1.0.5", "1.1", "1.2.5", "newest"]


class Application:
    """`application.py` in the interpreter of one release."""

    def __init__(self, release, process, python):
        self.release, self.python, self._process = release, python, process

    def __call__(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        assert reply, "The application has crashed."
        return json.loads(reply)


@pytest.fixture(scope="module", params=RELEASES)
def application(request, warm_workers):
    python = sys.executable if request.param == "newest" else python_of(request.param)
    command, variables = [python, "-m", "tests.actions.application"], {**os.environ, "ZOO_LOG": str(warm_workers.log)}
    variables["LANGGRAPH_DEFAULT_RECURSION_LIMIT"] = "10007"  # the explorer does not apply 1.0's default of 25
    with subprocess.Popen(
        command, cwd=ROOT, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Application(request.param, process, python)


def answers_to(state):
    return {key: f"yes:{question}" for key, question in state["questions"].items()}


def comparable(state):
    """A question's id depends on its checkpoint's, which each side makes for itself."""
    return state | {"questions": sorted(state["questions"].values())}


class Calls:
    """What one side has called. The application runs a finished error handler again, and the explorer must not."""

    def __init__(self, app, earlier):
        self._app, self._handlers = app, {call for call in earlier if call.startswith("handler/")}

    def new(self, *, drop_repeats=False):
        calls = [call for call in self._app.ran() if not (drop_repeats and call in self._handlers)]
        self._handlers |= {call for call in calls if call.startswith("handler/")}
        return Counter(call.partition("@")[0] for call in calls)


@pytest.mark.parametrize("number", range(SEEDS))
def test_the_explorer_resumes_as_the_application_does(local_app, application, tmp_path, number):
    app, seed = local_app, f"{application.release}-{number}"
    theirs, ours = str(tmp_path / "theirs.db"), str(tmp_path / "ours.db")
    application("start", theirs, seed)
    app.location, app.spec = shutil.copy(theirs, ours), f"{varied.__module__}:varied"
    app.options = ["--python", application.python, "--max-steps", 10_000]
    app.options += ["--context", json.dumps(Shape(seed).context)]
    earlier = app.ran()
    their_calls, our_calls = Calls(app, earlier), Calls(app, earlier)
    their_state = our_state = application("look", theirs, seed)
    for _ in range(6):
        if not their_state["due"]:
            break
        error = application("resume", theirs, seed, answers_to(their_state))
        their_state, expected = application("look", theirs, seed), their_calls.new(drop_repeats=True)
        answers = [f"--answer={key}={json.dumps(answer)}" for key, answer in answers_to(our_state).items()]
        result = app.cli(*app.arguments("resume", *answers, "--yes"))
        if "cannot reuse a result inside a subgraph" in result.stderr:
            # An earlier release would repeat a finished task there, which the explorer refuses to do.
            assert (result.exit_code, app.ran(), application.release == "newest") == (2, [], False)
            return
        assert result.exit_code == (1 if error else 0), result.stderr
        if error:  # a race has decided how far the application's parallel tasks came
            assert (application.release, error.partition("(")[0] in result.stderr) == ("1.2.5", True)
            return
        our_state = application("look", ours, seed)
        assert our_calls.new() == expected, result.stderr
        assert comparable(our_state) == comparable(their_state)
