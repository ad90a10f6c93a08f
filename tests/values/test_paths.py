import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer.errors import Refusal
from explorer.values.paths import format_path, parse_path, resolve


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("plan.files[0]", ("plan", "files", 0)),
        (" messages[-1].content ", ("messages", -1, "content")),
        ('files["/a.b"]', ("files", "/a.b")),
        ("files['a b']", ("files", "a b")),
    ],
)
def test_paths_as_people_type_them(text, path):
    assert parse_path(text) == path


def test_a_file_name_is_quoted_with_or_without_a_dot():
    assert [format_path(("files", name)) for name in ("/x", "/x.md")] == ['files["/x"]', 'files["/x.md"]']
    assert parse_path("files./x") == ("files", "/x")


@settings(derandomize=True, database=None)
@given(st.lists(st.text() | st.integers(-999, 999), min_size=1).map(tuple))
def test_every_path_that_is_shown_can_be_typed(path):
    assert parse_path(format_path(path)) == path


@pytest.mark.parametrize("text", ["", "a..b", "a[", "a[x]", 'a["\\q"]'])
def test_a_malformed_path_is_refused(text):
    with pytest.raises(Refusal, match="is not a path"):
        parse_path(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pln", "There is no pln. The state has the keys plan, n."),
        ("plan.file", "There is no plan.file. plan has the keys files."),
        ("plan.files[2]", "There is no plan.files[2]. plan.files has the items [0] to [1]."),
        ("n.x", "There is no n.x. n is a single value."),
    ],
)
def test_a_path_to_nowhere_lists_what_exists(text, message):
    with pytest.raises(Refusal) as refusal:
        resolve({"plan": {"files": ["a", "b"]}, "n": 1}, parse_path(text))
    assert str(refusal.value) == message
