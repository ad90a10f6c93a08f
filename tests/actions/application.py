"""An application with no explorer in it, on any release of LangGraph. It takes calls as JSON lines."""

import asyncio
import contextlib
import copy
import json
import os
import random
import sys
from unittest import mock

from langgraph.channels import NamedBarrierValue, NamedBarrierValueAfterFinish
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from tests.actions.varied import Shape, varied


def _config(seed):
    return {"configurable": {"thread_id": "t", "seed": seed, "user": "ada"}}


def _invoke(path, seed, given, **options):
    shape, config = Shape(seed), _config(seed)

    async def run():
        async with AsyncSqliteSaver.from_conn_string(path) as saver:
            await saver.conn.execute("PRAGMA synchronous=OFF")
            return await varied(saver, config).ainvoke(given, config, context=shape.context, **options)

    if shape.is_async:
        return asyncio.run(run())
    with SqliteSaver.from_conn_string(path) as saver:
        saver.conn.execute("PRAGMA synchronous=OFF")
        return varied(saver, config).invoke(given, config, context=shape.context, **options)


def start(path, seed):
    """Runs up to the first failure, question or breakpoint, or perhaps only up to the node `c`."""
    rng = random.Random(f"start {seed}")
    options = {"durability": rng.choice(["async", "async", "exit"]), "interrupt_before": rng.choice([None, ["c"]])}
    with (
        mock.patch.dict(os.environ, ZOO_FAULT="raise"),
        # Else a race decides which siblings of a failed task are stored, and a seed would not name one thread.
        mock.patch("langgraph.pregel._runner._should_stop_others", lambda *_, **__: False),
        contextlib.suppress(RuntimeError, LookupError),
    ):
        _invoke(path, seed, {"log": []}, **options)


def resume(path, seed, answers):
    """Returns the error, if any. Beside parallel tasks, release 1.2 raises one that a handler has dealt with."""
    try:
        _invoke(path, seed, Command(resume=answers) if answers else None)
    except LookupError as error:
        return repr(error)


def look(path, seed):
    config = _config(seed)
    with SqliteSaver.from_conn_string(path) as saver:
        graph = varied(saver, config)
        history = [
            [s.metadata["step"], s.metadata["source"], s.values, s.next] for s in graph.get_state_history(config)
        ]
        head = graph.get_state(config, subgraphs=True)
    due = [task.name for task in head.tasks]
    return {"history": history, "values": head.values, "due": due, "questions": dict(_questions(head))}


def _questions(state):
    """Those of the innermost tasks: a task around them keeps a question on record after its answer."""
    for task in state.tasks:
        if not task.result and task.state:
            yield from _questions(task.state)
        elif not task.result:
            yield from ((question.id, question.value) for question in task.interrupts)


def _settle_joins():
    """LangGraph stores a checkpoint in the background, and may by then have added the next step to a join in it."""
    for join in NamedBarrierValue, NamedBarrierValueAfterFinish:
        join.checkpoint = lambda self, shared=join.checkpoint: copy.deepcopy(shared(self))


if __name__ == "__main__":
    _settle_joins()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(globals()[name](*arguments)), flush=True)
