"""The content of a test's data file, from a staged try and back. Its secrets are masked later, by the runner."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..conventions import ERROR, INTERRUPT
from ..protocol import ToolMode
from ..saving.address import address
from ..saving.staging import StagedSaver
from ..trying.record import RecordedTask, Rows, ToolResult
from ..trying.step import StepSetup

Convert = Callable[[Any], Any]
Json = dict[str, Any]


def _rows_json(rows: Rows, encode: Convert) -> list[Json]:
    """A value stands under its channel's name, which may be what marks it as a secret."""
    return [{channel: encode(value)} for channel, value in rows]


def _rows(listed: list[Json], decode: Convert) -> Rows:
    return [(channel, decode(value)) for row in listed for channel, value in row.items()]


def saver_json(saver: StagedSaver, encode: Convert) -> list[Json]:
    found = []
    for row in saver.checkpoints:
        checkpoint = saver.serde.loads_typed(row.blob)
        state = {name: encode(value) for name, value in checkpoint.pop("channel_values").items()}
        finished = [
            {"task_id": each.task_id, "path": each.task_path, "writes": _rows_json(saver.loaded(each), encode)}
            for each in saver.writes
            if (each.ns, each.checkpoint_id) == (row.ns, row.id)
        ]
        metadata = {key: row.metadata.get(key) for key in ("source", "step", "parents")}
        found.append({"ns": row.ns, "state": state, "finished": finished, "metadata": metadata, "header": checkpoint})
    return found


def fill_saver(saver: StagedSaver, thread_id: str, checkpoints: list[Json], decode: Convert) -> None:
    for each in checkpoints:
        state = {name: decode(value) for name, value in each["state"].items()}
        checkpoint: Any = {**each["header"], "channel_values": state}
        stored = saver.put(address(thread_id, each["ns"], None), checkpoint, each["metadata"], {})
        for task in each["finished"]:
            saver.put_writes(stored, _rows(task["writes"], decode), task["task_id"], task["path"])


def task_json(task: RecordedTask, encode: Convert, unneeded: set[str]) -> Json:
    """The output of the tasks in `unneeded` is left out."""
    rows = [] if task.id in unneeded else [row for row in task.rows if row[0] not in (ERROR, INTERRUPT)]
    fields = {
        "send_index": task.send_index,
        "input": encode(task.input),
        "writes": _rows_json(rows, encode),
        "answers": list(map(encode, task.answers)),
        "replies": list(map(encode, task.replies)),
        "results": [dict(zip(each._fields, map(encode, each), strict=True)) for each in task.results],
        "inner": [task_json(each, encode, unneeded) for each in task.inner],
    }
    return {"id": task.id, "name": task.name, "step": task.step} | {
        key: value for key, value in fields.items() if value not in (None, [])
    }


def _task(found: Json, decode: Convert) -> RecordedTask:
    task = RecordedTask(found["id"], found["name"], found["step"], found.get("send_index"), decode(found.get("input")))
    return replace(
        task,
        rows=_rows(found.get("writes", []), decode),
        answers=list(map(decode, found.get("answers", []))),
        replies=list(map(decode, found.get("replies", []))),
        results=[ToolResult(**{key: decode(each[key]) for key in each}) for each in found.get("results", [])],
        inner=[_task(each, decode) for each in found.get("inner", [])],
    )


def read_setup(document: Json, decode: Convert, tools: ToolMode) -> StepSetup:
    recorded, start = [_task(each, decode) for each in document["record"]], document["start"]
    failed = [task["id"] for task in document["tasks"] if task["outcome"] in ("failed", "tool error")]
    return StepSetup(recorded, start["levels"], start["enclosing"], start["held"], "recorded", tools, failed=failed)
