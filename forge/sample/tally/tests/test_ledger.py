import unittest
from datetime import date

from tally.ledger import Expense, in_month, read_expenses


def read(*rows):
    return read_expenses(["date,category,amount", *rows])


class LedgerTest(unittest.TestCase):
    def test_reads_a_row(self):
        self.assertEqual(read("2025-03-04,food,4.50"), [Expense(date(2025, 3, 4), "food", 450)])

    def test_keeps_one_month(self):
        march, april = read("2025-03-31,food,1", "2025-04-01,food,2")
        self.assertEqual(in_month([march, april], 2025, 3), [march])
