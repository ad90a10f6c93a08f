"""Opt-in: needs `ollama` on the PATH, and FORGE_TEST_WEIGHTS naming a folder with a ChatML model's safetensors."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from forge import sample
from forge.errors import ModelError
from forge.run import get_state, resume, run_forge
from tests.forge.support import address_of, bound_socket

WEIGHTS = os.environ.get("FORGE_TEST_WEIGHTS")
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


@contextmanager
def ollama_server(home):
    environment = os.environ | {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_NO_CLOUD": "1"}
    log = home / "ollama.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(["ollama", "serve"], env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            while subprocess.run(["ollama", "list"], env=environment, capture_output=True).returncode:
                assert server.poll() is None, log.read_text()
            yield environment
        finally:
            server.terminate()


@pytest.mark.skipif(not WEIGHTS, reason="FORGE_TEST_WEIGHTS is not set")
def test_one_thread_survives_a_stopped_server_a_missing_model_and_real_answers(saver, tmp_path, monkeypatch):
    monkeypatch.setattr("forge.models.OLLAMA_ANSWER_TOKENS", 300)  # A tiny model rambles up to the limit.
    with bound_socket() as stopped:
        monkeypatch.setenv("OLLAMA_HOST", address_of(stopped))
        with pytest.raises(ModelError, match="ollama serve"):
            run_forge(sample.issues()[41].text, sample.NAME, thread_id="t", checkpointer=saver, model="tiny")

    with ollama_server(tmp_path) as environment:
        with pytest.raises(ModelError, match="ollama pull tiny"):
            resume("t", saver)
        (tmp_path / "Modelfile").write_text(MODELFILE.format(weights=Path(WEIGHTS).resolve()))
        subprocess.run(["ollama", "create", "tiny"], cwd=tmp_path, env=environment, check=True, capture_output=True)
        with suppress(ModelError):
            resume("t", saver, on_update=lambda node, update: print(node, update["messages"][-1].text))

    head = get_state("t", saver)
    errors = [task.error for task in head.tasks if task.error]
    print(head.values["status"], errors)
    assert head.values["messages"][1].usage_metadata["output_tokens"] > 0
    assert all("no usable answer" in error for error in errors)
    assert errors or head.values["status"] in ("passed", "gave_up")
