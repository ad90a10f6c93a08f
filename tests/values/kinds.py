"""A class of each kind that LangGraph stores, and strategies for values made of them."""

import collections
import dataclasses
import datetime as dt
import decimal
import enum
import ipaddress
import pathlib
import re
import uuid
import zoneinfo
from typing import Any, NamedTuple

from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.store.base import Item
from langgraph.types import Send
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel, computed_field, field_serializer, v1


class Role(enum.IntEnum):
    """Its names sort the other way round from its values."""

    VIEWER = 1
    EDITOR = 2
    ADMIN = 3


class Colour(enum.Enum):
    RED = "z-red"
    TEAL = "a-teal"


class Pair(NamedTuple):
    left: Any
    right: Any


@dataclasses.dataclass(frozen=True)
class Tag:
    name: Any


@dataclasses.dataclass
class Box:
    inside: Any
    label: Any = None


class Aliased(BaseModel):
    first_name: Any = Field(alias="firstName")
    last_name: Any = Field(validation_alias=AliasChoices("surname", "family"))


class StoredByAlias(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)
    user_id: Any = Field(alias="userId")


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    known: Any


class Computing(BaseModel):
    given: Any

    @computed_field
    def answer(self) -> int:
        return 42


class OpenAndComputing(Computing):
    model_config = ConfigDict(extra="allow")


class Old(v1.BaseModel):
    old_name: Any = v1.Field(alias="oldName")

    class Config:
        allow_population_by_field_name = True


class Rows(RootModel[list[Any]]):
    pass


class Table(RootModel[dict[str, Any]]):
    pass


class Team(BaseModel):
    """What it holds is stored without the names of the classes."""

    roles: set[Role]
    by_role: dict[Role, list[int]]
    newest_first: set[int]
    pair: Pair
    rows: Rows
    box: Box

    @field_serializer("newest_first")
    def _newest_first(self, numbers):
        return sorted(numbers, reverse=True)


texts = st.sampled_from(["", "a", "B", "it's", 'a"b', "a.b", "1", "10", "True", "None", "é\n", "[0]", "root", "$type"])
numbers = st.integers(-3, 12) | st.just(2**63)
kinds_of_scalar = [
    texts,
    numbers,
    st.sampled_from([None, True, False, 0.5, -1e20, float("inf"), b"\0", b"ab"]),
    st.sampled_from(Role),
    st.sampled_from(Colour),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, dt.UTC])),
    st.times(timezones=st.sampled_from([None, dt.UTC, zoneinfo.ZoneInfo("Europe/Oslo")])),
    st.timedeltas(dt.timedelta(-3), dt.timedelta(3)),
    st.uuids(),
    st.sampled_from(["19.90", "2.5", "-0.1"]).map(decimal.Decimal),
    st.sampled_from(["/a/b.py", "c/d"]).map(pathlib.PosixPath),
    st.sampled_from(["127.0.0.1", "::1"]).map(ipaddress.ip_address),
    st.sampled_from([re.compile("a+"), re.compile("b*", re.IGNORECASE)]),
]
scalars = st.one_of(kinds_of_scalar)
members = st.recursive(
    scalars,
    lambda inner: st.builds(Tag, inner) | st.builds(Pair, inner, inner) | st.frozensets(inner, max_size=3),
    max_leaves=3,
)
keys = st.one_of(
    texts,
    numbers,
    st.sampled_from([None, True, 0.5, b"x", (1, "a"), Colour.RED, Role.ADMIN, dt.date(2026, 1, 2), uuid.UUID(int=1)]),
)
plain = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.sets(scalars, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=4,
)
"""What an untyped field of a pydantic model gives back as it was."""

_few = st.lists(numbers, max_size=3)
_then = dt.datetime(2026, 1, 2, tzinfo=dt.UTC)


def containers(inner):
    """By name, so that a test can try each at the top."""
    some = st.lists(inner, min_size=1, max_size=3)
    return {
        "list": some,
        "tuple": some.map(tuple),
        "deque": some.map(collections.deque),
        "set": st.sets(members, min_size=1, max_size=4),
        "frozenset": st.one_of([st.frozensets(kind, min_size=1, max_size=4) for kind in kinds_of_scalar]),
        "dict": st.dictionaries(keys, inner, min_size=1, max_size=4),
        "keys that read alike": st.fixed_dictionaries(dict.fromkeys([2, "2", None, "None", True, "True"], scalars)),
        "own $type": st.fixed_dictionaries(
            {"$type": st.sampled_from(["app.bsky.feed.post", "builtins.bytes", f"{__name__}.Box", 7]), "text": inner}
        ),
        "named tuple": st.builds(Pair, inner, inner),
        "dataclass": st.builds(Box, inner, inner),
        "send": st.builds(Send, st.just("node"), inner),
        "item": st.builds(
            lambda v: Item(value={"v": v}, key="k", namespace=("n",), created_at=_then, updated_at=_then), inner
        ),
        "aliases": st.builds(lambda a, b: Aliased(firstName=a, surname=b), plain, plain)
        | st.builds(lambda a: StoredByAlias(userId=a), plain),
        "extras": st.builds(
            lambda a, b, name: Open(known=a, **{name: b}), plain, plain, st.sampled_from(["more", "$type"])
        ),
        "computed": st.builds(Computing, given=plain) | st.builds(OpenAndComputing, given=plain),
        "pydantic 1": st.builds(lambda value: Old(oldName=value), _few | st.sets(st.sampled_from(Role))),
        # LangGraph itself can load no other RootModel, unless it is inside a model.
        "root": st.dictionaries(texts.filter("root".__ne__), plain, min_size=1, max_size=3).map(Table),
        "nested models": st.builds(
            Team,
            roles=st.sets(st.sampled_from(Role)),
            by_role=st.dictionaries(st.sampled_from(Role), _few),
            newest_first=st.sets(numbers, max_size=3),
            pair=st.builds(Pair, numbers, _few),
            rows=_few.map(Rows),
            box=st.builds(Box, _few),
        ),
        "messages": st.lists(
            st.builds(HumanMessage, texts)
            | st.builds(lambda v: AIMessage("", tool_calls=[{"name": "f", "args": {"v": v}, "id": "c"}]), plain)
            | st.builds(lambda v: ToolMessage("ok", tool_call_id="c", artifact=v), plain)
            | st.builds(lambda v: Document("text", metadata={"v": v}), plain),
            min_size=1,
            max_size=3,
        ),
    }


values = st.recursive(scalars, lambda inner: st.one_of(*containers(inner).values()), max_leaves=4)
