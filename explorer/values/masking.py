"""Takes secrets out of text, decoded values and stored blobs, and leaves the words around them alone."""

import json
import re
from collections.abc import Sequence

import msgspec

from explorer.values.model import Collection, Object, Scalar, Value
from explorer.values.secret_forms import credentials_in, is_secret_field
from explorer.values.secret_names import is_distinctive, kind_of
from explorer.values.wire import UNREADABLE
from explorer.worker.conventions import MASK

# What people type where a key is required and not used, or a password protects nothing.
_STAND_INS = frozenset(
    "test tests testing dummy fake mock none null empty unset unused example sample demo local default "  # noqa: SIM905
    "placeholder todo debug development admin root user guest pass password secret token "
    "postgres postgresql redis mysql mongo ollama openai anthropic langchain langgraph agent".split()
)
_FIELD_NAME = r"[a-z_]*"  # no credential has this form, and nearly every key does
_CONSTRUCTORS = range(6)  # LangGraph's msgpack extensions that begin with a module and a class


def without(secrets: Sequence[str], value: Value) -> Value:
    """Text, or any decoded value, with `secrets` and whatever has the form of one masked. The value is not changed."""
    return _in_value(_longest_first(secrets), value)


def name_in(container: Value, part: Value, outer: Value = None) -> Value:
    """What names an item: its key, or in a list the flag before it, or else the list's name, as in `api_keys`."""
    if not isinstance(container, list):
        return part
    is_inside = isinstance(part, int) and -len(container) < part < len(container) and part != 0
    before = container[part - 1] if is_inside else None
    if isinstance(before, str) and before.startswith("--"):
        return before
    is_secret = isinstance(outer, str) and kind_of(outer) in ("password", "secret")  # a list of `keys` mostly holds ids
    return outer if is_secret else None


def repeats(secrets: Sequence[str], text: str) -> bool:
    return _without_known(secrets, text) != text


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
    if "+" in wire:  # encrypted
        return data
    # In LangGraph's pickles an unprintable opcode ends each text, so no mask can run into the opcodes.
    texts = [run.decode() for run in re.findall(rb"[ -~]{8,}", data)]
    found = (text[start:end] for text in texts for start, end in credentials_in(text, is_prose=True))
    for secret in _longest_first([*secrets, *filter(is_distinctive, found)]):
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
        fields = {_in_key(secrets, key): _in_field(secrets, key, item) for key, item in value.items()}
        return Object(value.type, fields) if isinstance(value, Object) else fields
    if isinstance(value, list):
        return _in_list(secrets, None, value)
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


def _in_list(secrets: list[str], name: Value, value: list[Value]) -> Value:
    items = [_in_field(secrets, name_in(value, index, name), item) for index, item in enumerate(value)]
    return Collection(value.type, items) if isinstance(value, Collection) else items


def _in_field(secrets: list[str], name: Value, value: Value) -> Value:
    if isinstance(value, list):
        return _in_list(secrets, name, value)
    cleaned = _in_value(secrets, value)
    is_named_text = isinstance(name, str) and isinstance(cleaned, str) and not cleaned.startswith("--")
    return _masks(cleaned) if is_named_text and is_secret_field(name, cleaned) else cleaned


def _in_key(secrets: list[str], key: Value) -> Value:
    """A password that is also a field's name must not rename the field."""
    if not isinstance(key, str):
        return key
    found = [secret for secret in secrets if secret in key and is_distinctive(secret)]
    return _in_text(found, key) if found or not re.fullmatch(_FIELD_NAME, key) else key


def _in_text(secrets: list[str], text: str) -> str:
    text = _without_known(secrets, text)
    if not (spans := sorted(credentials_in(text, is_prose=True))):
        return text
    pieces, done = [], 0
    for start, end in spans:
        if end > done:
            pieces += [text[done:start], _masks(text[start:end])] if start >= done else []
            done = end
    found = [text[start:end] for start, end in spans]
    return _without_known(_longest_first(list(filter(is_distinctive, found))), "".join(pieces) + text[done:])


def _without_known(secrets: Sequence[str], text: str) -> str:
    for secret in secrets:
        if secret in text:
            masks = _masks(secret)
            text = text.replace(secret, masks) if is_distinctive(secret) else re.sub(_pattern(secret), masks, text)
    return text


def _masks(secret: str) -> str:
    """One for each word: when an export's question is answered, a mask matches only text without a space."""
    return re.sub(r"[^ ]+", MASK, secret)


def _pattern(word: str) -> str:
    exact = re.escape(word)
    if word.lower() in _STAND_INS:
        return rf"(?<=:){exact}(?=@)|(?<=password=){exact}(?!\w)"
    # A whole word, which may also follow an escape such as \n or %3D.
    return rf"(?:(?<![A-Za-z0-9_‹])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}})){exact}(?![A-Za-z0-9_])"
