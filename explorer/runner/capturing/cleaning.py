"""Takes secrets and this machine's paths out of what a test holds, and gives the paths of another machine back."""

import base64
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from explorer.values.masking import blob_without, without
from explorer.values.secret_forms import is_secret_field
from explorer.values.secret_names import is_distinctive
from explorer.values.secrets import secrets_of
from explorer.worker.conventions import MASK, TYPE

_VALUES = {"state", "writes", "input", "answers", "replies", "results", "questions", "error", "store"}
_VALUES |= {"config", "context", "thread_id"}
"""The keys of a data file that hold stored values. The rest are LangGraph's ids and names, which must stay."""
_BOOKKEEPING = ("header", "metadata")
_SECRET_TYPES = (":SecretStr", ":SecretBytes")


class _Kept(NamedTuple):
    """Text that masking passes by, such as a class's name: a password may be the same word as its module."""

    text: str


def _places(root: Path) -> dict[str, str]:
    return {"‹project›": str(root), "‹home›": str(Path.home())}


def _each_text(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): item if key == "$bytes" else _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def with_paths(value: Any, root: Path) -> Any:
    places = _places(root)
    return _each_text(value, lambda text: re.sub("|".join(places), lambda found: places[found[0]], text))


def without_paths(value: Any, root: Path, database: str) -> Any:
    places = {path: mark for mark, path in _places(root).items() if path != "/"}
    if not Path(database).is_relative_to(root):
        places[database] = "‹database›"
    paths = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    pattern = re.compile(rf"(?:(?<![\w.-])|(?<=\\[nt]))(?:{paths})(?![\w-])")
    return _each_text(value, lambda text: pattern.sub(lambda found: places[found[0]], text))


def without_secrets(document: dict[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """A secret that one field gives away by its name or its type is also masked wherever else it stands."""
    found: set[str] = set(known)
    _each_value(document, lambda value: found.update(_secrets_in(value)))
    secrets = sorted(found)
    cleaned: dict[str, Any] = _each_value(document, lambda value: _closed(without(secrets, _opened(value, secrets))))
    return cleaned


def _each_value(part: Any, change: Any) -> Any:
    if isinstance(part, list):
        return [_each_value(item, change) for item in part]
    if not isinstance(part, dict):
        return part
    return {
        key: change(item) if key in _VALUES else item if key in _BOOKKEEPING else _each_value(item, change)
        for key, item in part.items()
    }


def _is_secret_object(value: dict[str, Any]) -> bool:
    return str(value.get(TYPE)).endswith(_SECRET_TYPES)


def _secrets_in(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, str) and is_secret_field(key, value):
        yield from filter(is_distinctive, secrets_of(value, "password"))
    elif isinstance(value, dict) and _is_secret_object(value):
        yield from secrets_of([text for text in value["$args"] if isinstance(text, str)], "password")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _secrets_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item)


def _opened(value: Any, secrets: list[str]) -> Any:
    """With bytes in place of their base64, in which no secret would be found."""
    if isinstance(value, list):
        return [_opened(item, secrets) for item in value]
    if not isinstance(value, dict):
        return value
    if _is_secret_object(value):
        value = {**value, "$args": [MASK if isinstance(value["$args"][0], str) else _closed(MASK.encode())]}
    if "$bytes" not in value:
        return {key: _Kept(item) if key == TYPE else _opened(item, secrets) for key, item in value.items()}
    data = base64.b64decode(value["$bytes"])
    if value.get("$format") == "pickle":
        return {**value, "$bytes": _Kept(base64.b64encode(blob_without(secrets, "pickle", data)).decode())}
    return {**value, "$bytes": data} if "$format" in value else data


def _closed(value: Any) -> Any:
    if isinstance(value, _Kept):
        return value.text
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, dict):
        fields = {key: _closed(item) for key, item in value.items()}
        return fields | fields["$bytes"] if isinstance(value.get("$bytes"), bytes) else fields
    return list(map(_closed, value)) if isinstance(value, list) else value
