"""Lengths of time on the command line."""

from datetime import timedelta

import click

from explorer.api.durations import as_duration


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> timedelta:
        return as_duration(value if isinstance(value, timedelta) else str(value))
