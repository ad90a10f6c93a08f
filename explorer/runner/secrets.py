"""The secrets that a run is given, which must not show in what it prints, asks or raises."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qs, unquote

from explorer.values.secrets import looks_secret

_SHORTEST_SECRET = 4


def secrets_in(location: str, settings: Iterable[Any]) -> list[str]:
    """What must not show, even if a node prints it or an error quotes it. Longest first."""
    found = {secret for values in settings for secret in _secrets("", values)}
    if "://" in location:
        address, _, query = location.partition("://")[2].partition("?")
        password = address.rpartition("@")[0].partition(":")[2]
        found |= {password, unquote(password), *parse_qs(query).get("password", ())}
    return sorted((secret for secret in found if len(secret) >= _SHORTEST_SECRET), key=len, reverse=True)


def _secrets(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for inner_key, item in value.items():
            yield from _secrets(inner_key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets(key, item)
    elif isinstance(value, str) and looks_secret(key, value) and value.lower() not in ("true", "false"):
        yield value


def shell_variables() -> dict[str, str]:
    """Those that may hold a secret. A path is none, though `PWD` and `SSH_AUTH_SOCK` are named like one."""
    return {name: value for name, value in os.environ.items() if not (value.startswith("/") and os.path.exists(value))}  # noqa: PTH110


def without(secrets: list[str], value: Any) -> Any:
    """The text, or the texts in a list or dict, with each secret masked."""
    if isinstance(value, dict):
        return {key: without(secrets, item) for key, item in value.items()}
    if isinstance(value, list):
        return [without(secrets, item) for item in value]
    for secret in secrets if isinstance(value, str) else ():
        value = value.replace(secret, "‹masked›")
    return value
