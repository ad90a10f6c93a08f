"""Lengths of time on the command line."""

from datetime import timedelta

import click

from explorer.history.times import parse_duration


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        return value if isinstance(value, timedelta) else parse_duration(str(value))
