import unittest
from datetime import date

from tally.ledger import Expense
from tally.report import render, totals


def spent(category, cents):
    return Expense(date(2025, 3, 1), category, cents)


class ReportTest(unittest.TestCase):
    def test_adds_up_each_category(self):
        self.assertEqual(totals([spent("food", 100), spent("food", 250)]), {"food": 350})

    def test_ends_with_the_total(self):
        report = render([spent("food", 100), spent("rent", 500)])
        self.assertEqual(report.split(), ["rent", "$5.00", "food", "$1.00", "total", "$6.00"])
