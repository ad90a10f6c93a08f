"""Reads and filters expenses."""

import csv
from collections import namedtuple
from datetime import date

from .money import parse_amount

Expense = namedtuple("Expense", "day category cents")


def read_expenses(lines):
    return [
        Expense(date.fromisoformat(row["date"]), row["category"], parse_amount(row["amount"]))
        for row in csv.DictReader(lines)
    ]


def in_month(expenses, year, month):
    return [expense for expense in expenses if expense.day.month == month]
