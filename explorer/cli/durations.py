"""Lengths of time on the command line."""

import re
from datetime import timedelta

import click

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        if isinstance(value, timedelta):
            return value
        if value == "0":
            return timedelta()
        if not (found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", str(value).strip())):
            self.fail(f"{value!r} is not a number with a unit, such as 90s, 10m, 12h, 30d or 2w.", param, ctx)
        return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])
