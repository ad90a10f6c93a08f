"""What a decoded value is made of, beyond None, bool, int, float, str, bytes, list and dict."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

Value = Any


class Object(dict[Any, Value]):
    """The fields of a pydantic model, a dataclass or a message, with the name of its class."""

    __slots__ = ("type",)

    def __init__(self, type_name: str, fields: Mapping[Any, Value]) -> None:
        super().__init__(fields)
        self.type = type_name


class Collection(list[Value]):
    """The items of a set or a deque."""

    __slots__ = ("type",)

    def __init__(self, type_name: str, items: Iterable[Value]) -> None:
        super().__init__(items)
        self.type = type_name


class Scalar(NamedTuple):
    """An object that reads as one value: a date, an enum member, a UUID, a path."""

    type: str
    value: Value


class Opaque(NamedTuple):
    """Stands where a value cannot, or must not, be shown."""

    kind: Literal["damaged", "pickled", "encrypted", "cut off", "unknown", "masked"]
    detail: str = ""

    def __str__(self) -> str:
        return f"‹{self.kind}: {self.detail}›" if self.detail else f"‹{self.kind}›"


class Hidden(Opaque):
    """The label of something that is stored but not shown. Its digest, which is never printed, tells two apart."""

    digest: object = None

    @classmethod
    def behind(cls, label: Opaque, digest: object) -> "Hidden":
        hidden = cls(*label)
        hidden.digest = digest
        return hidden


def is_unreadable(value: Value) -> bool:
    """A masked secret is not: it was read, and is only kept from view."""
    return isinstance(value, Opaque) and value.kind != "masked"


class _Absent:
    def __repr__(self) -> str:
        return "ABSENT"


ABSENT: Value = _Absent()
"""No value at all, as opposed to a stored None."""


def class_name(value: Object | Collection | Scalar) -> str:
    return value.type.rpartition(".")[2]


def item_id(item: Value) -> str | int | None:
    """The id by which a list item, such as a message, keeps its identity from step to step."""
    found = item.get("id") if isinstance(item, dict) else None
    return found if isinstance(found, str | int) else None


def same(a: Value, b: Value) -> bool:
    """Equality that tells 1 from True and one class from another, and takes NaN as itself."""
    if a is b:
        return True
    if type(a) is not type(b) or getattr(a, "type", None) != getattr(b, "type", None):
        return False
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(same(item, b[key]) for key, item in a.items())
    if isinstance(a, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Hidden) and a.digest != b.digest:
        return False
    return bool(a == b or (a != a and b != b))
