"""What looks like a secret. LangGraph copies `configurable` values, API keys included, into checkpoint metadata."""

import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote, quote_plus, unquote

from explorer.values.masking import repeats
from explorer.values.model import ABSENT, Opaque, Value
from explorer.values.secret_forms import after_scheme, credentials_in
from explorer.values.secret_names import is_distinctive, kind_of, names_secret

LANGGRAPHS_OWN = ("source", "step", "parents", "counters_since_delta_snapshot")
"""Metadata that a resume needs. The keys inside are the names of nodes and channels, which may well be `auth`."""

_SHORTEST = 4


def looks_secret(key: object, value: Value = ABSENT) -> bool:
    """By its name and value, or because it is text with a credential in it. Without a value: whether it may be one."""
    name = str(key)
    if value is None or isinstance(value, bool | float):
        return False
    if isinstance(value, str | int):
        return _is_secret_text(name, str(value))
    kind = kind_of(name)
    if kind == "maybe" and isinstance(value, Mapping | list | tuple):
        return any(secrets_of(value, name))
    return kind is not None


@functools.lru_cache(maxsize=1024)
def _is_secret_text(name: str, text: str) -> bool:
    return names_secret(name, text) or any(credentials_in(text))


def masked(metadata: Value, known: Sequence[str] = ()) -> Value:
    """Each entry, at any depth, that looks like a secret or repeats one of its own or of `known` becomes a label."""
    secrets = [*known, *secrets_of_metadata(metadata)]

    def mask(key: object, value: Value) -> Value:
        if is_or_repeats_secret(key, value, secrets):
            return Opaque("masked")
        if isinstance(value, dict):
            return {inner: mask(inner, item) for inner, item in value.items()}
        return [mask("", item) for item in value] if isinstance(value, list) else value

    if not isinstance(metadata, dict):
        return mask("", metadata)
    return {key: value if key in LANGGRAPHS_OWN else mask(key, value) for key, value in metadata.items()}


def is_or_repeats_secret(key: object, value: Value, secrets: Sequence[str]) -> bool:
    return looks_secret(key, value) or (isinstance(value, str) and repeats(secrets, value))


def secrets_of_metadata(metadata: Value) -> Iterator[str]:
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if key not in LANGGRAPHS_OWN and key != "writes":  # old releases kept each node's output here
            yield from secrets_of(value, str(key))


def secrets_of(value: Value, key: str = "", *, is_suspect: bool = False) -> Iterator[str]:
    """The texts in a setting that must show nowhere else, in each spelling that an error may give them."""
    if isinstance(value, str):
        yield from _secrets_of_text(key, value, is_suspect)
    elif isinstance(value, Mapping):
        for inner, item in value.items():
            yield from secrets_of(item, str(inner), is_suspect=is_suspect or bool(kind_of(key)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_of(item, key, is_suspect=is_suspect)
        for before, item in itertools.pairwise(value):
            if isinstance(before, str) and before.startswith("--") and isinstance(item, str) and item[:1] != "-":
                yield from secrets_of(item, before)  # a command's arguments
        if key.lower().endswith("auth") and len(value) == 2:
            yield from secrets_of(value[1], "password")  # a login, as requests and httpx take it


@functools.lru_cache(maxsize=1024)  # checkpoints and threads mostly repeat one config
def _secrets_of_text(key: str, text: str, is_suspect: bool) -> tuple[str, ...]:
    found = [text[start:end] for start, end in credentials_in(text)]
    if names_secret(key, text, is_suspect=is_suspect):
        found += after_scheme(text) or [text.strip()]
        found += filter(is_distinctive, re.split(r"""[\s,;"'\[\]]+""", text))  # one of several keys
        if "cookie" in key.lower():
            found += filter(is_distinctive, re.findall(r"=([^;\s]+)", text))
    return tuple(_spellings(secret for secret in found if len(secret) >= _SHORTEST))


def _spellings(secrets: Iterable[str]) -> set[str]:
    found = set()
    for secret in secrets:
        for plain in {secret, unquote(secret)}:
            in_url = (encode(plain, safe="", errors="replace") for encode in (quote, quote_plus))
            # LangGraph stores an error as its repr, whose quotes depend on the rest of the text.
            in_repr = repr(plain)[1:-1], repr(f'"{plain}')[2:-1]
            found |= {plain, json.dumps(plain)[1:-1], quote(plain, errors="replace"), *in_url, *in_repr}
    return found
