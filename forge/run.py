"""Start, resume and look at threads."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, StateSnapshot

from forge.checkpoint import Saver
from forge.errors import RefusedError
from forge.graph import AGENT, build_graph
from forge.models import DEFAULT_MODEL, ollama_name
from forge.models.asking import STAND_IN_KEY
from forge.nodes.intake import DEFAULT_ATTEMPTS
from forge.repo.repository import Repository
from forge.requirements import require_ollama, require_posix
from forge.sandbox import DEFAULT_TIMEOUT
from forge.state import ForgeState

OnUpdate = Callable[[str, ForgeState], None]
"""Called with a node's name and what it wrote."""


def run_forge(
    issue: str,
    repo_path: str | Path,
    *,
    thread_id: str,
    checkpointer: Saver,
    model: str = DEFAULT_MODEL,
    approve: bool = False,
    test_command: str | None = None,
    test_timeout: float = DEFAULT_TIMEOUT,
    max_attempts: int = DEFAULT_ATTEMPTS,
    allow_network: bool = False,
    allow_read: Sequence[str | Path] = (),
    on_update: OnUpdate | None = None,
    callbacks: Sequence[BaseCallbackHandler] = (),
) -> ForgeState:
    """Work on an issue in a new thread, until the run ends or waits for approval."""
    require_posix()
    if ollama_name(model):
        require_ollama(model)
    if not issue.strip():
        raise RefusedError("The issue has no text.")
    if _exists(thread_id, checkpointer):
        raise RefusedError(f"The thread {thread_id} already has an issue. Resume it, or choose another thread id.")
    request = ForgeState(
        issue=issue.strip(),
        repo_path=Repository(repo_path).name,
        model=model,
        approve=approve,
        test_command=test_command,
        test_timeout=test_timeout,
        max_attempts=max_attempts,
    )
    if allow_network:
        request["allow_network"] = True
    if allow_read:
        request["allow_read"] = [str(Path(path).expanduser().absolute()) for path in allow_read]
    config: RunnableConfig = {**thread_config(thread_id), "metadata": metadata_for(model), "callbacks": list(callbacks)}
    return _run(request, config, checkpointer, on_update)


def resume(
    thread_id: str,
    checkpointer: Saver,
    *,
    approved: bool | None = None,
    model: str | None = None,
    on_update: OnUpdate | None = None,
) -> ForgeState:
    """Go on from the thread's head. `approved` answers its question; `model` stands in for its own, this once."""
    require_posix()
    head = get_state(thread_id, checkpointer)
    answer: Command[Any] | None = None
    if approved is not None:
        if not head.interrupts:
            raise RefusedError(f"The thread {thread_id} is not waiting for approval.")
        answer = Command(resume={question.id: approved for question in head.interrupts})
    config = thread_config(thread_id)
    config["configurable"][STAND_IN_KEY] = model
    config["metadata"] = metadata_for(model or model_of(head))
    return _run(answer, config, checkpointer, on_update)


def get_state(thread_id: str, checkpointer: Saver) -> StateSnapshot:
    stored = checkpointer.get_tuple(thread_config(thread_id))
    if stored is None:
        raise RefusedError(f"There is no thread {thread_id}.")
    if stored.metadata.get("agent") != AGENT:
        raise RefusedError(f"The thread {thread_id} belongs to another agent.")
    return build_graph(checkpointer).get_state(thread_config(thread_id))


def model_of(head: StateSnapshot) -> str:
    # A thread that was killed at its first checkpoint has no values yet.
    return str(head.values.get("model") or (head.metadata or {}).get("model"))


def metadata_for(model: str) -> dict[str, str]:
    """It repeats the graph's own `agent`, which earlier releases of LangGraph drop when a run brings metadata."""
    return {"agent": AGENT, "model": model}


def thread_name(number: int) -> str:
    return f"forge-issue-{number}"


def unused_thread_id(checkpointer: Saver) -> str:
    return next(name for name in map(thread_name, count(1)) if not _exists(name, checkpointer))


def thread_config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def _exists(thread_id: str, checkpointer: Saver) -> bool:
    return checkpointer.get_tuple(thread_config(thread_id)) is not None


def _run(
    start: ForgeState | Command[Any] | None, config: RunnableConfig, checkpointer: Saver, on_update: OnUpdate | None
) -> ForgeState:
    graph = build_graph(checkpointer)
    # Each step is on disk before the next begins, so a kill loses only the model calls in flight.
    for updates in graph.stream(start, config, stream_mode="updates", durability="sync"):
        ran_earlier = updates.get("__metadata__", {}).get("cached")
        for node, update in updates.items():
            if on_update is not None and node in graph.nodes and not ran_earlier:
                on_update(node, update)
    return cast(ForgeState, graph.get_state(config).values)
