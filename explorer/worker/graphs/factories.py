"""What a function that makes a graph is called with."""

import inspect
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore

from .. import compat
from ..errors import Refused

_CONFIG_NAMES = ("config", "cfg", "conf", "configuration", "_config", "runnable_config")


@dataclass
class FactoryInputs:
    configurable: dict[str, Any]
    context: Any
    store: Callable[[], BaseStore | None]
    is_listed: bool
    """Whether the manifest lists the graph, so that a server's rules hold."""
    is_served: bool
    """Whether a server wrote the thread."""


def arguments_for(factory: Any, inputs: FactoryInputs) -> dict[str, Any]:
    hints: dict[str, Any] = {}
    with suppress(Exception):  # an annotation may name what is imported only for type checkers
        hints = typing.get_type_hints(factory)
    arguments: dict[str, Any] = {}
    config = {"configurable": dict(inputs.configurable)}
    others: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(factory).parameters.items():
        annotation = str(hints.get(name, parameter.annotation))
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if name == "checkpointer":
            arguments[name] = InMemorySaver()  # a stand-in, so that the factory opens no database of its own
        elif compat.is_server_runtime(annotation):
            arguments[name] = compat.server_runtime(inputs.store(), inputs.context)
        elif name == "store":
            if (store := inputs.store()) is not None:
                arguments[name] = store
            elif parameter.default is parameter.empty:
                raise Refused("it takes a Store, and neither langgraph.json (store.path) nor the database has one")
        elif "RunnableConfig" in annotation or (name == "config" and not _is_own_setting(factory, parameter)):
            arguments[name] = config
        else:
            others.append(parameter)
    # A server hands the config to the one parameter that is left, whatever its name.
    if len(others) == 1 and not any(value is config for value in arguments.values()):
        [parameter] = others
        is_required = parameter.default is parameter.empty
        if (inputs.is_listed and inputs.is_served) or (
            is_required and (inputs.is_listed or parameter.name in _CONFIG_NAMES)
        ):
            arguments[parameter.name] = config
    return arguments


def _is_own_setting(factory: Any, parameter: inspect.Parameter) -> bool:
    """The `config=None` of a class takes the application's own settings, and not a run's."""
    return inspect.isclass(factory) and parameter.default is not parameter.empty
