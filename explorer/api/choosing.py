"""Choosing threads: the keywords that every method over many threads takes."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from msgspec.structs import asdict

from explorer.api.durations import Duration, as_duration
from explorer.errors import BadInput
from explorer.history.choosing import ThreadFilter
from explorer.history.metadata import has_values
from explorer.history.step import Status

__all__ = ["Choice", "Chosen", "ThreadFilter", "has_values", "read_where", "split_choice", "thread_filter"]

Chosen = ThreadFilter | Status | Iterable[Status] | None
"""A ready filter, or the statuses to keep."""


class Choice(TypedDict, total=False):
    status: Status | Iterable[str] | None
    where: Mapping[str, object] | None
    since: Duration | None
    older_than: Duration | None
    limit: int | None
    ids: Iterable[object] | None


def thread_filter(chosen: Chosen = None, choice: Mapping[str, Any] | None = None) -> ThreadFilter:
    """`chosen`, with the keywords of a `Choice` laid over it."""
    given: dict[str, Any] = asdict(chosen) if isinstance(chosen, ThreadFilter) else {"status": chosen}
    given.update(choice or {})
    status, ids = given.get("status") or (), given.get("ids")
    given["status"] = (status,) if isinstance(status, str) else tuple(status)
    if isinstance(given.get("where"), str):
        raise BadInput('where is a dict of values in the metadata, such as {"user_id": 42}.')
    given["where"] = dict(given.get("where") or {})
    if ids is not None:
        several = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        given["ids"] = tuple(dict.fromkeys(map(thread_id_of, several)))
    for name in ("since", "older_than"):
        if given.get(name) is not None:
            given[name] = as_duration(given[name])
    return ThreadFilter(**given)


def thread_id_of(thread: object) -> str:
    """Of a `Thread` or a search's hit. An id that is not text is read as LangGraph stores it, with `str`."""
    return str(getattr(thread, "thread_id", thread))


def split_choice(chosen: Chosen, options: Mapping[str, Any]) -> tuple[ThreadFilter, Any]:
    """The filter, and the keywords that are not a `Choice`'s."""
    rest = dict(options)
    return thread_filter(chosen, {name: rest.pop(name) for name in Choice.__annotations__ if name in rest}), rest


def read_where(conditions: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """From `KEY=VALUE` texts. A key that is given twice may have either value."""
    where: dict[str, tuple[str, ...]] = {}
    for condition in conditions:
        key, equals, value = (part.strip() for part in condition.partition("="))
        if not key or not equals or key[-1] in "!<>" or value.startswith("="):
            raise BadInput("A condition on metadata is written KEY=VALUE, such as user_id=42.")
        where[key] = (*where.get(key, ()), value)
    return where
