"""The path shown is the path edited: what the decoder shows of a stored value, against what the worker does to it."""

import copy
import json
from collections import Counter
from typing import Any

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import SecretStr, ValidationError

from explorer.values.decode import decode
from explorer.values.model import Collection, Object, Scalar
from explorer.values.paths import format_path, lookup, parse_path
from explorer.values.plain import to_json
from explorer.worker.editing.paths import edit_value
from explorer.worker.errors import Refused
from explorer.worker.protocol import Edit
from tests.values import kinds

SERDE = JsonPlusSerializer(allowed_msgpack_modules=True)
CONTAINERS = kinds.containers(kinds.values)
SETTINGS = settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


def stored(value):
    """As the worker loads it, and as the explorer shows it."""
    live = SERDE.loads_typed(SERDE.dumps_typed([value]))[0]
    return live, view(value)


def view(value):
    return decode(*SERDE.dumps_typed([value]))[0]


def edited(live, shown, *edits, hint=Any):
    seen = json.loads(json.dumps(to_json(shown)))
    for operation, path, data in edits:
        edit = Edit(operation, list(path), format_path(path), json.dumps(data))
        live, seen = edit_value(live, seen, hint, list(parse_path(format_path(("v", *path))))[1:], edit)
    return live


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


def content(value, key=None):
    """All that is shown, apart from the order of a set."""
    if (isinstance(value, Collection) and value.type != "collections.deque") or key == "newest_first":
        return getattr(value, "type", ""), frozenset(Counter(map(content, value)))
    if isinstance(value, dict):
        return getattr(value, "type", ""), frozenset((key, content(item, key)) for key, item in value.items())
    return (getattr(value, "type", ""), *map(content, value)) if isinstance(value, list) else repr(value)


def expected(shown, *edits):
    """The same edits, made on what is shown."""
    shown = copy.deepcopy(shown)
    for operation, path, data in edits:
        if operation == "remove":
            del lookup(shown, path[:-1])[path[-1]]
        else:
            lookup(shown, path[:-1])[path[-1]] = data
    return content(shown)


def another(value):
    """A new value for the place of this one, as it is typed and as it is then shown."""
    if type(value) in (str, int, float):
        new = {str: "edited", int: 777, float: 7.5}[type(value)]
        return new, new
    if isinstance(value, Scalar) and value.type.endswith(".date"):
        return "1234-05-06", Scalar(value.type, "1234-05-06")
    return None, None


def is_fixed(shown, path, operation):
    """Whether the value's own class forbids or undoes the edit, or its set has items that are shown alike."""
    for depth, part in enumerate(path):
        owner, is_last = lookup(shown, path[:depth]), depth == len(path) - 1
        name = owner.type.rpartition(".")[2] if isinstance(owner, Object) else ""
        is_extra = name == "Open" and part != "known"
        if isinstance(owner, Collection) and to_json(owner).count(to_json(owner[part])) > 1:
            return True
        if part == "answer" or (name and is_last and operation == "remove" and not is_extra and name != "Table"):
            return True
        if "Message" in name or name in ("Document", "Item"):
            if (
                "v" not in path[depth:-1]
                and "artifact" not in path[depth:-1]
                and (part, operation) != ("content", "set")
            ):
                return True
        elif name == "Team":
            is_field = len(path) == depth + 2 and part in ("pair", "box")
            if (
                is_last
                or (operation == "remove" and is_field)
                or (operation == "set" and (part == "roles" or (part == "by_role" and len(path) == depth + 2)))
            ):
                return True
    return False


@pytest.mark.parametrize("kind", CONTAINERS)
def test_an_edit_changes_the_item_that_is_shown_and_nothing_else(kind):
    tried = Counter()

    @SETTINGS
    @given(CONTAINERS[kind])
    def check(value):
        live, shown = stored(value)
        for path in list(paths(shown))[1:]:
            typed, new = another(lookup(shown, path))
            for operation in ("set", "remove"):
                if not is_fixed(shown, path, operation) and not renames_keys(shown, path, operation):
                    after = view(edited(live, shown, (operation, path, typed)))
                    assert content(after) == expected(shown, (operation, path, new)), (operation, format_path(path))
                    tried[operation] += 1
        assert content(view(live)) == content(shown)  # the stored value itself stays as it is

    check()
    assert tried["set"] and tried["remove"]


def renames_keys(shown, path, operation):
    """Once "None" is gone, the key None no longer needs its number."""
    return operation == "remove" and isinstance(path[-1], str) and f"{path[-1]} (2)" in lookup(shown, path[:-1])


@pytest.mark.parametrize("kind", CONTAINERS)
def test_what_is_written_back_as_shown_stays_as_it_is(kind):
    @SETTINGS
    @given(CONTAINERS[kind])
    def check(value):
        live, shown = stored(value)
        for path in paths(shown):
            if not is_fixed(shown, path, "set"):
                after = edited(live, shown, ("set", path, to_json(lookup(shown, path))))
                assert content(view(after)) == content(shown), format_path(path)

    check()


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_change_in_the_whole_json_leaves_the_rest_as_it_is(kind):
    @SETTINGS
    @given(CONTAINERS[kind])
    def check(value):
        live, shown = stored({"kept": value, "list": ["gone", value], "changed": 1})
        data = to_json(shown) | {"changed": 2}
        del data["list"][0]
        after = view(edited(live, shown, ("set", (), data)))
        assert content(after) == expected(shown, ("set", ("changed",), 2), ("remove", ("list", 0), None))

    check()


def test_a_set_keeps_its_numbers_from_edit_to_edit():
    live, shown = stored([{9, 10, 11}])
    assert to_json(shown) == [[10, 11, 9]]
    assert edited(live, shown, ("set", (0, 0), 11), ("set", (0, 1), 5), ("remove", (0, 2), None)) == [{11, 5}]
    assert edited(live, shown, ("append", (0,), 1), ("append", (), [[2]]), ("remove", (0, 0), None))[0] == {1, 9, 11}


def test_json_has_every_key():
    assert to_json(view({1: "a", "1": "b", None: "c", "None": "d"})) == {
        "1 (2)": "a",
        "1": "b",
        "None (2)": "c",
        "None": "d",
    }


def test_a_key_is_also_found_as_json_spells_it_and_a_new_one_gets_its_declared_type():
    live, shown = stored({1: "one"})
    assert edited(live, shown, ("set", ("1",), "uno"), ("set", ("2",), "due"), hint=dict[int, str]) == {
        1: "uno",
        2: "due",
    }


@pytest.mark.parametrize("named", ["app.bsky.feed.post", "Shop.Order, Shop", "unknown", 7, None])
def test_a_dict_may_get_and_keep_a_type_key_of_its_own(named):
    for before in ({"$type": named, "n": 1}, {"$type": "other", "n": 1}, {}, None):
        assert edited(*stored(before), ("set", (), {"$type": named, "n": 2})) == {"$type": named, "n": 2}


def test_a_type_key_that_reads_like_a_class_stays_a_key():
    for named in ("builtins.bytes", f"{kinds.__name__}.Tag"):
        assert edited(*stored({"$type": named, "name": 1}), ("set", (), {"$type": named, "name": 2})) == {
            "$type": named,
            "name": 2,
        }


@pytest.mark.parametrize(
    ("value", "edit", "cause"),
    [
        ({"z-red", kinds.Colour.RED}, ("remove", (0,), None), "2 items that look like"),
        ({SecretStr("a"), SecretStr("b")}, ("remove", (0,), None), "2 items that look like"),
        ([SecretStr("a"), SecretStr("b")], ("set", (), ["‹masked: SecretStr›"]), "masked secret"),
        (kinds.Computing(given=1), ("set", ("answer",), 1), "computes 'answer'"),
        ({"a": 1}, ("set", (), {"a": {"$type": "cut off", "detail": "much"}}), "not shown"),
        ([kinds.Box(1)], ("set", (), [{"$type": "app.Bocks", "inside": 1}]), "not a data class"),
    ],
)
def test_an_edit_that_cannot_be_placed_is_refused(value, edit, cause):
    with pytest.raises(Refused, match=cause):
        edited(*stored(value), edit)


def test_a_list_that_loads_in_another_order_is_not_edited_by_index():
    with pytest.raises(Refused, match="another item there"):
        edited(["a", "b"], view(["b", "a"]), ("remove", (0,), None))


def test_the_class_still_checks_an_edit():
    with pytest.raises(ValidationError):
        edited(*stored({kinds.Role.ADMIN}), ("set", (0,), 9))
