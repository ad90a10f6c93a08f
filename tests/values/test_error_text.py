import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError, create_model

from explorer.values.error_text import error_line, readable_error


@given(st.text(min_size=1))
def test_a_message_reads_as_python_prints_it(message):
    assert readable_error(repr(ValueError(message))) == f"ValueError: {message}"


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (repr(KeyError("lang")), "KeyError: 'lang'"),
        (repr(TimeoutError()), "TimeoutError"),
        (repr(OSError(2, "No such file")), "FileNotFoundError(2, 'No such file')"),
        (repr(ExceptionGroup("two", [ValueError("a\nb")])), "ExceptionGroup('two', [ValueError('a\nb')])"),
        (repr(ValueError("C:\\new")), "ValueError: C:\\new"),
        ("TypeError: x is not a function", "TypeError: x is not a function"),
        ("1 validation error for Plan\nsteps (list)", "1 validation error for Plan\nsteps (list)"),
    ],
)
def test_other_shapes(stored, expected):
    assert readable_error(stored) == expected


def test_an_error_that_was_cut_short_is_still_readable():
    message = """400 - {'error': "can't"}\nagain"""
    stored = repr(RuntimeError(message))
    for length in range(len("RuntimeError('4"), len(stored)):
        assert f"RuntimeError: {message}".startswith(readable_error(stored[:length]))


def test_one_line():
    assert [error_line(repr(ValueError("a\n  b"))), error_line(None)] == ["ValueError: a b", ""]


def test_a_bad_structured_output_keeps_its_values_and_loses_its_links():
    with pytest.raises(ValidationError) as raised:
        create_model("Verdict", reasons=(list, ...), score=(float, ...)).model_validate(
            {"reasons": "fine", "score": []}
        )
    assert error_line(repr(raised.value)) == (
        "2 validation errors for Verdict reasons Input should be a valid list (got 'fine') "
        "score Input should be a valid number (got [])"
    )
