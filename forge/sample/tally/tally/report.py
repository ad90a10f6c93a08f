"""The report: one line for each category, largest first."""

from collections import Counter

from .money import format_amount


def totals(expenses):
    cents = Counter()
    for expense in expenses:
        cents[expense.category] += expense.cents
    return cents


def render(expenses):
    by_category = totals(expenses)
    ranked = sorted(by_category.items(), key=lambda item: format_amount(item[1]), reverse=True)
    rows = [*ranked, ("total", sum(by_category.values()))]
    return "\n".join(f"{name:<12}{format_amount(cents):>10}" for name, cents in rows)
