import collections
import datetime as dt
import ipaddress
import json
import pathlib
import pickle
import re
import struct
import tracemalloc
import zoneinfo

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic import RootModel, SecretStr

from explorer.values.decode import ChannelDecoder, decode
from explorer.values.limits import MAX_BYTES, MAX_DEPTH, MAX_ITEMS
from explorer.values.model import Opaque, same
from explorer.values.plain import to_json, to_text
from explorer.values.preview import preview
from tests.support import zoo_graphs as zoo

dump, pack = JsonPlusSerializer().dumps_typed, msgspec.msgpack.encode
ZOO = zoo.__name__
EXAMPLES = [
    (
        zoo.Plan(title="t", files=["a"]),
        {"$type": f"{ZOO}.Plan", "title": "t", "files": ["a"]},
        'Plan(title: "t", files: ["a"])',
    ),
    (zoo.Span(3, 9), {"$type": f"{ZOO}.Span", "start": 3, "end": 9}, "Span(start: 3, end: 9)"),
    (zoo.Priority.HIGH, "high", "Priority(high)"),
    (dt.datetime(2026, 5, 12, 14, tzinfo=dt.UTC), "2026-05-12T14:00:00+00:00", "2026-05-12T14:00:00+00:00"),
    (dt.date(2026, 5, 12), "2026-05-12", "2026-05-12"),
    (dt.time(9, 30, tzinfo=zoneinfo.ZoneInfo("UTC")), "09:30:00 UTC", "09:30:00 UTC"),
    (dt.timedelta(minutes=11), "0:11:00", "0:11:00"),
    (zoo.uuid.UUID(int=42), "00000000-0000-0000-0000-00000000002a", "00000000-0000-0000-0000-00000000002a"),
    (zoo.decimal.Decimal("19.90"), "19.90", "19.90"),
    (pathlib.PosixPath("/a/b.py"), "/a/b.py", "/a/b.py"),
    (ipaddress.ip_address("127.0.0.1"), "127.0.0.1", "IPv4Address(127.0.0.1)"),
    (re.compile("a+"), "a+", "compile(a+)"),
    ({"b", "a"}, ["a", "b"], 'set["a", "b"]'),
    (collections.deque([2, 1]), [2, 1], "deque[2, 1]"),
    (b"\0\xff", {"$type": "builtins.bytes", "base64": "AP8="}, "2 B of bytes: 00 ff"),
    ({1: None, zoo.Priority.HIGH: True}, {"1": None, "high": True}, "{1: null, high: true}"),
    (float("nan"), "nan", "nan"),
    (SecretStr("hunter2"), "‹masked: SecretStr›", "‹masked: SecretStr›"),
    (RootModel([1]), {"$type": "pydantic.root_model.RootModel", "root": [1]}, "RootModel(root: [1])"),
    (Send("n", 1), {"$type": "langgraph.types.Send", "node": "n", "arg": 1}, 'Send(node: "n", arg: 1)'),
    (None, None, "null"),
]


@pytest.mark.parametrize(("value", "as_json", "as_line"), EXAMPLES, ids=lambda value: type(value).__name__)
def test_values_read_naturally(value, as_json, as_line):
    decoded = decode(*dump(value))
    assert (to_json(decoded), preview(decoded)) == (as_json, as_line)


@pytest.mark.parametrize(("order", "rows"), [("C", [[0, 1, 2], [3, 4, 5]]), ("F", [[0, 2, 4], [1, 3, 5]])])
def test_an_array_has_its_shape(order, rows):
    payload = pack(["<i2", [2, 3], order, struct.pack("<6h", *range(6))])
    assert decode("msgpack", pack(msgspec.msgpack.Ext(6, payload)))["values"] == rows


def test_pickled_and_encrypted_values_are_labelled():
    assert decode("pickle", pickle.dumps(1)) == Opaque("pickled", "never loaded")
    assert decode("msgpack+aes", b"...") == Opaque("encrypted", "aes")


def test_a_damaged_object_leaves_its_neighbours_readable():
    first, damaged, last = decode("msgpack", pack([1, msgspec.msgpack.Ext(5, b"\xc1"), 2]))
    assert (first, damaged.kind, last) == (1, "damaged", 2)


def survives(wire, data):
    for value in (decode(wire, data), ChannelDecoder().decode(wire, data)):
        assert len(preview(value, 80)) <= 80
        assert isinstance(to_text(value), str)
        assert same(value, value)


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["lc", "type", "content", "role", "id"]), inner)
    ),
    max_leaves=8,
)
CLASSES = [
    "datetime.date",
    "datetime.time",
    "datetime.timezone",
    "uuid.UUID",
    "re.compile",
    "builtins.set",
    "builtins.bytes",
]
CLASSES += ["pathlib.PosixPath", "collections.deque", "langgraph.types.Send", "messages.AIMessage"]
fuzz = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@fuzz
@given(st.sampled_from(["msgpack", "json"]), st.binary(max_size=60))
def test_any_bytes_decode(wire, data):
    survives(wire, data)


@fuzz
@given(st.data())
def test_a_real_blob_with_changed_bytes_decodes(data):
    blob = bytearray(dump([example[0] for example in EXAMPLES])[1])
    for _ in range(data.draw(st.integers(1, 4))):
        blob[data.draw(st.integers(0, len(blob) - 1))] = data.draw(st.integers(0, 255))
    survives("msgpack", bytes(blob))


@fuzz
@given(st.integers(0, 9), st.sampled_from(CLASSES), PLAIN)
def test_a_known_class_with_any_arguments_decodes(code, name, payload):
    for parts in ([*name.rsplit(".", 1), payload], payload):
        survives("msgpack", pack(msgspec.msgpack.Ext(code, pack(parts))))
    for key in ("args", "kwargs"):
        survives("json", json.dumps({"lc": 2, "type": "constructor", "id": name.split("."), key: payload}).encode())


def nested_extensions(depth):
    data = b"\x01"
    for _ in range(depth):
        data = pack(msgspec.msgpack.Ext(7, data))
    return data


@pytest.mark.parametrize(
    ("wire", "make"),
    [
        ("msgpack", lambda: b"\x91" * (MAX_DEPTH + 5) + b"\x01"),
        ("msgpack", lambda: b"\x91" * 500_000 + b"\x01"),
        ("msgpack", lambda: nested_extensions(2000)),
        ("json", lambda: b"[" * 500_000 + b"]" * 500_000),
        ("msgpack", lambda: b"\xdd" + (20 * MAX_ITEMS).to_bytes(4) + b"\x80" * (20 * MAX_ITEMS)),
        ("json", lambda: b"[" + b"{}," * (5 * MAX_ITEMS) + b"0]"),
        ("bytes", lambda: bytes(MAX_BYTES + 1)),
    ],
)
def test_past_a_limit_a_value_is_cut_off_in_bounded_memory(wire, make):
    data = make()
    tracemalloc.start()
    value = ChannelDecoder().decode(wire, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "cut off" in to_text(value)
    assert peak < 20e6


def test_a_false_length_is_damage_and_is_not_allocated():
    assert decode("msgpack", b"\xdd\xff\xff\xff\xff\x01").kind == "damaged"


def test_large_values_within_the_limits_are_whole():
    value = {"text": "x" * 50_000_000, "items": [{"n": n} for n in range(100_000)]}
    assert decode(*dump(value)) == value


def test_a_growing_list_reuses_what_was_decoded():
    decoder = ChannelDecoder()
    first = decoder.decode(*dump([{"a": 1}, {"b": 1}]))
    second = decoder.decode(*dump([{"a": 1}, {"b": 2}, {"c": 3}]))
    assert second == [{"a": 1}, {"b": 2}, {"c": 3}]
    assert second[0] is first[0]
