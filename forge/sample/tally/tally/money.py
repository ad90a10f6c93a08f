"""Amounts are whole cents."""

from decimal import Decimal


def parse_amount(text):
    return int(Decimal(text.strip().lstrip("$")) * 100)


def format_amount(cents):
    dollars, rest = divmod(cents, 100)
    return f"${dollars}.{rest:02}"
