"""The story of each demo thread."""

import logging
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from langchain_core.runnables.config import merge_configs

from forge import sample
from forge.checkpoint import Saver
from forge.demo.faults import EditorFault, drop_connection, kill_process
from forge.errors import ModelError
from forge.graph import build_graph
from forge.models import SCRIPTED
from forge.models.scripted import DELAY_VARIABLE
from forge.run import metadata_for, resume, run_forge, thread_config, thread_name
from forge.state import ForgeState

DONE, REPAIRED, GAVE_UP, FAILED, WAITING, FORKED, KILLED = range(41, 48)
QUICK_DELAY = "0.03"


def run_all(saver: Saver, doomed: subprocess.Popen[bytes]) -> Iterator[str]:
    """Yields a line for each thread that is ready. `doomed` waits to run the last one."""
    hurry()
    start(DONE, saver)
    yield _line(DONE, "done")

    start(REPAIRED, saver)
    yield _line(REPAIRED, "done after the fixer")

    start(GAVE_UP, saver)
    yield _line(GAVE_UP, "gave up: its plan names the wrong file")

    logging.getLogger("langchain_core.callbacks.manager").setLevel(logging.ERROR)  # It would report the fault.
    with suppress(ModelError):
        start(FAILED, saver, callbacks=[EditorFault(saver, FAILED, "tally/ledger.py", drop_connection)])
    yield _line(FAILED, "failed in one editor")

    start(WAITING, saver, approve=True)
    yield _line(WAITING, "waiting for approval")

    start(FORKED, saver, max_attempts=2)
    fork_with_first_file(FORKED, saver, "tally/ledger.py")
    yield _line(FORKED, "gave up, then forked and done")

    doomed.communicate(b"go\n")
    if doomed.returncode != -signal.SIGKILL:
        raise RuntimeError(f"The run that was to be killed ended with status {doomed.returncode}.")
    yield _line(KILLED, "killed while its editors ran")


def hurry() -> None:
    os.environ[DELAY_VARIABLE] = QUICK_DELAY


def start(number: int, saver: Saver, **options: Any) -> ForgeState:
    issue = sample.issues()[number].text
    return run_forge(issue, sample.NAME, thread_id=thread_name(number), checkpointer=saver, model=SCRIPTED, **options)


def run_until_killed(saver: Saver) -> None:
    start(KILLED, saver, callbacks=[EditorFault(saver, KILLED, "tally/report.py", kill_process)])


def fork_with_first_file(number: int, saver: Saver, path: str) -> ForgeState:
    """Go back to the plan, correct its first file, and run the new branch."""
    graph = build_graph(saver)
    history = list(graph.get_state_history(thread_config(thread_name(number))))
    planned = next(snapshot for snapshot in reversed(history) if "editor" in snapshot.next)
    plan = planned.values["plan"]
    plan.files[0] = path
    graph.update_state(
        merge_configs(planned.config, {"metadata": metadata_for(SCRIPTED)}), {"plan": plan}, as_node="planner"
    )
    return resume(thread_name(number), saver)


def _line(number: int, story: str) -> str:
    return f"{thread_name(number)}  {story}"
