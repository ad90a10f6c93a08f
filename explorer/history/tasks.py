"""A step's tasks, and what their rows in `writes` say became of them."""

import sys
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from explorer.storage.store import WriteRow
from explorer.values.decode import decode
from explorer.values.masking import without
from explorer.values.model import Opaque, Value
from explorer.values.preview import preview
from explorer.worker.conventions import CONTROL, ERROR, INTERRUPT, RETURN

TaskStatus = Literal["done", "failed", "interrupted", "pending", "unknown"]
"""Unknown is failed or interrupted, where the store does not keep the order of an error and a question."""

EDIT = "(edit)"
"""Stands for a node's name where `update_state` wrote."""


class Interrupt(msgspec.Struct, frozen=True):
    id: str | None
    value: Value
    schema: Value = None
    """The `response_schema`, as JSON Schema."""


class Task(msgspec.Struct):
    id: str | None
    """None where it cannot be derived."""
    name: str | None
    """None for rows whose task cannot be named."""
    send_index: int | None = None
    status: TaskStatus = "pending"
    error: str | None = None
    """As in LangGraph's history, an error and a question stay on record after a later success."""
    interrupts: tuple[Interrupt, ...] = ()
    writes: tuple[str, ...] = ()
    """The channels of its output."""
    subgraphs: Sequence[str] = ()
    """The namespaces of the subgraphs that it called."""
    unmasked: "Task | None" = None
    """The task as it is stored, where its error or a question repeats a secret."""

    @property
    def may_be_any_node(self) -> bool:
        """It has no name, and is not a functional-API call."""
        return self.name is None and RETURN not in self.writes

    def mask(self, secrets: Sequence[str]) -> None:
        error = without(secrets, self.error)
        interrupts = tuple(replace(asked, value=without(secrets, asked.value)) for asked in self.interrupts)
        if (error, interrupts) != (self.error, self.interrupts):
            self.unmasked = replace(self)
            self.error, self.interrupts = error, interrupts

    def absorb(self, rows: Sequence[WriteRow]) -> None:
        """Reads the task's rows, in the order in which they were written."""
        output: list[WriteRow] = []
        for row in rows:
            if row.channel == ERROR:
                # An error after the output is the router's. Output after an error is a later success.
                self.error, self.status = _error_text(decode(row.type, row.data)), "failed"
            elif row.channel == INTERRUPT:
                self.interrupts += _interrupts(decode(row.type, row.data))
                self.status = self.status if output else "interrupted"
            elif row.channel not in CONTROL:
                output.append(row)
                self.status = "done"
        if self.interrupts and self.error is not None and not output and any(row.is_unordered for row in rows):
            self.status = "unknown"
        self.writes = tuple(sys.intern(row.channel) for row in output)


def _error_text(error: Value) -> str:
    if isinstance(error, dict) and "message" in error:  # LangGraph.js
        return f"{error.get('name', 'Error')}: {error['message']}"
    return str(error) if isinstance(error, str | Opaque) else preview(error, 2000)


def _interrupts(stored: Value) -> tuple[Interrupt, ...]:
    return tuple(map(_interrupt, stored if isinstance(stored, list) else [stored]))


def _interrupt(stored: Value) -> Interrupt:
    if not isinstance(stored, dict):
        return Interrupt(None, stored)
    found, path = stored.get("id"), stored.get("ns")
    if found is None and isinstance(path, list):  # before release 0.6, the id was derived from this path
        found = xxh3_128_hexdigest("|".join(map(str, path)).encode())
    return Interrupt(None if found is None else str(found), stored.get("value"), stored.get("response_schema"))
