import io
import unittest
from contextlib import redirect_stdout

from tally.cli import main


def tally(*options):
    with redirect_stdout(io.StringIO()) as output:
        main(["expenses.csv", *options])
    return output.getvalue().split()


class CliTest(unittest.TestCase):
    def test_reports_everything(self):
        self.assertEqual(tally()[-2:], ["total", "$955.25"])

    def test_reports_one_month(self):
        self.assertEqual(tally("--month", "2025-04"), ["food", "$12.00", "total", "$12.00"])
