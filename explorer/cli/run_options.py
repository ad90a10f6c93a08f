"""The options that say how the user's graph is found and run. The screen and the commands share them."""

import functools
import json
from collections.abc import Callable
from typing import Any

import click

from explorer.api.settings import IDLE, MAX_STEPS, RunOptions, settings_from
from explorer.cli.durations import Duration
from explorer.errors import BadInput

_OPTIONS = (
    click.option("--graph", metavar="GRAPH", help="Your graph: module:attr, file.py:attr, or a langgraph.json name."),
    click.option("--python", metavar="PATH", help="The interpreter that runs the graph."),
    click.option("--config", multiple=True, metavar="JSON|KEY=VALUE", help="Values for `configurable`."),
    click.option("--context", multiple=True, metavar="JSON|KEY=VALUE", help="The run's context."),
    click.option("--recursion-limit", type=click.IntRange(1), metavar="N", help="As you pass it to `invoke`."),
)
_RUNNING = (
    click.option(
        "--idle", type=Duration(), default=IDLE, help="Refuse a pending thread that was active this recently [10m]."
    ),
    click.option(
        "--max-steps",
        type=click.IntRange(1),
        default=MAX_STEPS,
        show_default=True,
        metavar="N",
        help="Pause after this many steps.",
    ),
)


def settings_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options, and hands them to the command as one argument, `settings`."""
    return _with_settings(command, (*_OPTIONS, *_RUNNING))


def graph_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The same for a command that loads the graph, and runs no node."""
    return _with_settings(command, _OPTIONS)


def _with_settings(command: Callable[..., Any], offered: tuple[Any, ...]) -> Callable[..., Any]:
    @functools.wraps(command)
    def with_settings(*, config: list[str], context: list[str], **rest: Any) -> Any:
        options = {name: rest.pop(name) for name in RunOptions.__annotations__ if name in rest}
        options["config"] = _values("--config", config)
        options["context"] = "none" if list(context) == ["null"] else _values("--context", context) if context else None
        return command(settings=settings_from(options), **rest)

    return functools.reduce(lambda decorated, option: option(decorated), reversed(offered), with_settings)


def _values(option: str, texts: list[str]) -> dict[str, Any]:
    """The errors quote nothing, since the text may hold a key."""
    values: dict[str, Any] = {}
    for text in texts:
        key, equals, value = text.partition("=")
        is_object = text.lstrip().startswith("{")
        if not is_object and not (key and equals):
            raise BadInput(f"{option} takes a JSON object or KEY=VALUE.")
        try:
            values |= json.loads(text) if is_object else {key: json.loads(value)}
        except ValueError as error:
            if is_object:
                raise BadInput(f"{option} is not JSON: {error}.") from None
            values[key] = value
    return values
