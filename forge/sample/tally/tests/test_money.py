import unittest

from tally.money import format_amount, parse_amount


class MoneyTest(unittest.TestCase):
    def test_parses_dollars_and_cents(self):
        self.assertEqual(parse_amount(" $19.99"), 1999)

    def test_pads_the_cents(self):
        self.assertEqual(format_amount(1205), "$12.05")
