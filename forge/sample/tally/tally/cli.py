"""The command line."""

import argparse
from pathlib import Path

from .ledger import in_month, read_expenses
from .report import render


def main(argv=None):
    parser = argparse.ArgumentParser(prog="tally")
    parser.add_argument("file", type=Path)
    parser.add_argument("--month", metavar="YYYY-MM")
    args = parser.parse_args(argv)

    expenses = read_expenses(args.file.read_text(encoding="utf-8").splitlines())
    if args.month:
        year, month = map(int, args.month.split("-"))
        expenses = in_month(expenses, year, month)
    print(render(expenses))
