"""A Decimal keeps the digits that were typed, and a float stays a plain float."""

from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel

from explorer.worker.editing.objects import MISSING
from explorer.worker.editing.rebuilding import parse, rebuild


class Order(BaseModel):
    price: Decimal


@pytest.mark.parametrize(
    ("text", "old", "hint", "expected"),
    [
        ("19.90", Decimal(1), Any, Decimal("19.90")),
        ("1.000000000000000001", None, Decimal | None, Decimal("1.000000000000000001")),
        ("[2.50]", [Decimal(1)], Any, [Decimal("2.50")]),
        ('{"price": 19.90}', Order(price=1), Any, Order(price="19.90")),
        ('{"price": 19.90}', MISSING, Order, Order(price="19.90")),
        (f'{{"$type": "{__name__}.Order", "price": 19.90}}', MISSING, Any, Order(price="19.90")),
    ],
)
def test_a_decimal_keeps_its_digits(text, old, hint, expected):
    assert repr(rebuild(parse(text, old, hint), old, hint)) == repr(expected)


def test_a_float_stays_a_float():
    assert type(rebuild(parse('{"a": [19.90]}', {}, Any), {}, Any)["a"][0]) is float
