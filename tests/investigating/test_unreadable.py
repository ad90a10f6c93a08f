"""`diff` and `blame` say what they could not read, and never take it for unchanged."""

import os
from typing import Any, TypedDict

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from pydantic import SecretStr

from explorer.analysis.diff import diff
from explorer.values.decode import decode
from explorer.values.limits import MAX_DEPTH, MAX_ITEMS
from tests.support.databases import config
from tests.support.screen import See, drive, explorer_on


class Cart(TypedDict):
    cart: Any


class Salting:
    def encrypt(self, plaintext):
        return "salted", os.urandom(8) + plaintext[::-1]

    def decrypt(self, _, ciphertext):
        return ciphertext[8:][::-1]


def shop(database, cli, first, second):
    """The ids of the steps by their nodes: `fill` and `change` write the two values, and `idle` nothing."""
    nodes = [("fill", lambda _: {"cart": first}), ("change", lambda _: {"cart": second}), ("idle", lambda _: None)]
    StateGraph(Cart).add_sequence(nodes).add_edge(START, "fill").compile(database.saver).invoke({}, config())
    ids = [step["checkpoint_id"] for step in cli.json("history", database.location, "t")]
    return dict(zip(("idle", "change", "fill"), ids, strict=False))


@pytest.fixture(params=["encrypted", "pickled"])
def sealed(request, postgres_database, cli):
    is_encrypted = request.param == "encrypted"
    serde = EncryptedSerializer(Salting()) if is_encrypted else JsonPlusSerializer(pickle_fallback=True)
    postgres_database.saver.serde = serde
    ids = shop(postgres_database, cli, *({"n": n if is_encrypted else complex(n)} for n in (1, 2)))
    return postgres_database.location, ids, request.param


def test_the_commands_name_a_sealed_value(sealed, cli):
    location, ids, kind = sealed
    [found] = cli.json("diff", location, "t", ids["change"])
    assert (found["path"], found["kind"], found["after"]["$type"]) == ("cart", "unknown", kind)
    assert "cannot be read, and may differ" in cli("diff", location, "t", ids["change"]).stdout
    assert cli("diff", location, "t", ids["idle"]).stdout == "No value differs.\n"  # the very same bytes

    changed, filled = cli.json("blame", location, "t", "cart")
    assert (changed["nodes"], filled["nodes"], filled["unreadable"]) == (["change"], ["fill"], None)
    assert kind in changed["unreadable"]
    assert "cannot be read, and may have changed" in cli("blame", location, "t", "cart").stdout
    assert f"cart.n cannot be read, because cart is ‹{kind}" in cli.refusal("blame", location, "t", "cart.n")


def test_the_screen_names_a_sealed_value(sealed):
    location, _, kind = sealed
    messages = ["4", See(f"cart cannot be read: ‹{kind}")]
    blame = ["2 tab b", See("cannot be read, and may have changed")]
    drive(explorer_on(location, thread="t"), "down 3", See("cannot be read, and may differ"), *messages, *blame)


def test_a_value_that_was_sealed_before_is_not_called_new(postgres_database, cli):
    postgres_database.saver.serde = JsonPlusSerializer(pickle_fallback=True)
    shop(postgres_database, cli, {"n": 1, "odd": 1j}, {"n": 1})
    assert "(before: ‹pickled: never loaded›) 1" in cli("blame", postgres_database.location, "t", "cart.n").stdout


def test_a_sealed_checkpoint_does_not_pass_for_an_empty_one(sqlite_database, cli):
    sqlite_database.saver.serde = EncryptedSerializer(Salting())
    ids = shop(sqlite_database, cli, [1], [2])
    for command, argument in (("diff", ids["change"]), ("blame", "cart")):
        assert "is ‹encrypted: salted›" in cli.refusal(command, sqlite_database.location, "t", argument)


def test_blame_lists_a_checkpoint_that_it_could_not_read(sqlite_database, cli):
    sqlite_database.saver.serde = JsonPlusSerializer(pickle_fallback=True)
    ids = shop(sqlite_database, cli, 1j, [2])
    changes = cli.json("blame", sqlite_database.location, "t", "cart")
    assert [(c["checkpoint_id"], c["unreadable"]) for c in changes] == [
        (ids[node], "‹pickled: never loaded›") for node in ("change", "fill")
    ]


def test_a_changed_secret_differs_and_stays_masked(database, cli):
    ids = shop(database, cli, [SecretStr("hunter1")], [SecretStr("hunter2")])
    printed = cli("diff", database.location, "t", ids["change"]).stdout
    assert printed == "~ cart[0]  ‹masked: SecretStr› → ‹masked: SecretStr›\n"
    assert [c["nodes"] for c in cli.json("blame", database.location, "t", "cart")] == [["change"], ["fill"]]


@pytest.mark.parametrize(
    "blob",
    [
        lambda last: b"\x91" * (MAX_DEPTH + 5) + last,
        lambda last: b"\xdd" + (MAX_ITEMS + 1).to_bytes(4) + b"\0" * MAX_ITEMS + last,
        lambda last: b"\xc1" + last,
    ],
    ids=["deep", "long", "damaged"],
)
def test_a_change_in_a_part_that_is_not_shown_is_unknown(blob):
    one, same, other = (decode("msgpack", blob(last)) for last in (b"\1", b"\1", b"\2"))
    assert ([found.kind for found in diff(one, other)], list(diff(one, same))) == (["unknown"], [])
