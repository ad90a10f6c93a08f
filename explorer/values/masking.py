"""Takes known secrets out of text, decoded values and stored blobs, and leaves the words around them alone."""

import json
import re
from collections.abc import Sequence

import msgspec

from explorer.values.model import Collection, Object, Scalar, Value
from explorer.values.wire import UNREADABLE

MASK = "‹masked›"

# What people type where a key is required and not used, or a password protects nothing.
_STAND_INS = frozenset(
    "test tests testing dummy fake mock none null empty unset unused example sample demo local default "  # noqa: SIM905
    "placeholder todo debug development admin root user guest pass password secret token "
    "postgres postgresql redis mysql mongo ollama openai anthropic langchain langgraph agent".split()
)
_CONSTRUCTORS = range(6)  # LangGraph's msgpack extensions that begin with a module and a class


def is_distinctive(text: str) -> bool:
    """Whether it is too unlike a word, a name or a number to turn up by chance."""
    if len(text) < 8 or " " in text:
        return False
    if re.search(r"\d", text):
        return len(text) >= 16 or not re.fullmatch(r"[\d.,:-]+", text)
    return len(text) >= 16 and not text.islower() and not text.isupper()


def without(secrets: Sequence[str], value: Value) -> Value:
    """Text, or any decoded value, with each secret masked. The value itself is not changed."""
    return _in_value(_longest_first(secrets), value) if secrets else value


def blob_without(secrets: Sequence[str], wire: str, data: bytes) -> bytes:
    """A blob that loads as before, but for the secrets. No object in it is built."""
    secrets = _longest_first(secrets)
    try:
        if wire == "msgpack":
            stored = msgspec.msgpack.decode(data)
            cleaned = _in_value(secrets, stored)
            return data if cleaned == stored else msgspec.msgpack.encode(cleaned)
        if wire == "json":
            stored = json.loads(data)
            cleaned = _in_value(secrets, stored)
            return data if cleaned == stored else json.dumps(cleaned).encode()
    except UNREADABLE:
        pass
    # A pickle, or a damaged blob, cannot be taken apart, so every length in it must stay right.
    for secret in () if "+" in wire else secrets:
        if secret.lower() not in _STAND_INS:
            spelled = secret.encode(errors="replace")
            data = data.replace(spelled, b"*" * len(spelled))
    return data


def _longest_first(secrets: Sequence[str]) -> list[str]:
    """One secret may hold another."""
    return sorted(filter(None, secrets), key=len, reverse=True)


def _in_value(secrets: list[str], value: Value) -> Value:
    if isinstance(value, str):
        return _in_text(secrets, value)
    if isinstance(value, dict):
        fields = {_in_key(secrets, key): _in_value(secrets, item) for key, item in value.items()}
        return Object(value.type, fields) if isinstance(value, Object) else fields
    if isinstance(value, list):
        items = [_in_value(secrets, item) for item in value]
        return Collection(value.type, items) if isinstance(value, Collection) else items
    if isinstance(value, Scalar):
        return Scalar(value.type, _in_value(secrets, value.value))
    if type(value) is tuple:
        return tuple(_in_value(secrets, item) for item in value)
    if isinstance(value, bytes):
        return _in_text(secrets, value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if isinstance(value, msgspec.msgpack.Ext) and value.code in _CONSTRUCTORS:
        module, name, *stored = msgspec.msgpack.decode(value.data)
        if (cleaned := _in_value(secrets, stored)) != stored:
            return msgspec.msgpack.Ext(value.code, msgspec.msgpack.encode([module, name, *cleaned]))
    return value


def _in_key(secrets: list[str], key: Value) -> Value:
    """A password that is also a field's name must not rename the field."""
    found = [secret for secret in secrets if secret in key and is_distinctive(secret)] if isinstance(key, str) else []
    return _in_text(found, key) if found else key


def _in_text(secrets: list[str], text: str) -> str:
    for secret in secrets:
        if secret in text:
            text = text.replace(secret, MASK) if is_distinctive(secret) else re.sub(_pattern(secret), MASK, text)
    return text


def _pattern(word: str) -> str:
    exact = re.escape(word)
    if word.lower() in _STAND_INS:
        return rf"(?<=:){exact}(?=@)|(?<=password=){exact}(?!\w)"
    # A whole word, which may also follow an escape such as \n or %3D.
    return rf"(?:(?<![A-Za-z0-9_‹])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}})){exact}(?![A-Za-z0-9_])"
