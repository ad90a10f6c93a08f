"""The kinds of store, and which of them opens a location or a live checkpointer."""

import importlib
import os
import re
from typing import Any, NamedTuple, cast

from explorer.errors import BadInput
from explorer.storage.encryption import Decrypting
from explorer.storage.store import Store


class Backend(NamedTuple):
    """`kind` is also its folder, whose `opening.py` is imported only when it is needed."""

    kind: str
    described: str = ""
    """Its locations, for a message."""
    schemes: tuple[str, ...] = ()
    """The URLs that its `open_location` takes."""
    takes_paths: bool = False
    """Whether its `open_location` is offered paths. It returns None to leave one to the next backend."""
    takes_folders: bool = False
    """The same, for folders alone."""
    saver_package: str | None = None
    """The package of the savers that its `open_saver` is offered. It returns None to leave one to the next backend."""


_SERVED = ("http", "https")

BACKENDS = (
    Backend("devserver", takes_folders=True),
    Backend("sqlite", "a SQLite file's path", takes_paths=True, saver_package="langgraph.checkpoint.sqlite"),
    Backend(
        "postgres",
        "a URL that begins with postgresql://",
        schemes=("postgresql", "postgres"),
        saver_package="langgraph.checkpoint.postgres",
    ),
    Backend(
        "mongodb",
        "one that begins with mongodb://",
        schemes=("mongodb", "mongodb+srv"),
        saver_package="langgraph.checkpoint.mongodb",
    ),
    Backend("server", "an Agent Server's http:// or https:// URL", schemes=_SERVED),
    Backend("saver", saver_package="langgraph.checkpoint.base"),
)
"""In the order in which they are tried."""

SAVER_PREFIX = "saver:"
_THROUGH_ITS_SAVER = "forge-explorer export saver:file.py:attr THREAD OUT.db"

_URL = re.compile(r"\s*((?:jdbc:)?[A-Za-z][\w+.-]*)://")
_PASSWORD_KEYWORD = re.compile(r"(?:password|passwd|\bpwd)\s*=", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(?:localhost|[\d.]+):\d+/?(?:#|$)|[^#]*#[\w-]+=")
_LOGIN = re.compile(r":.*@", re.DOTALL)


def open_store(location: str | os.PathLike[str] | object) -> Store:
    """Opens a path, a URL or a live checkpointer for reading, or refuses it with the cause."""
    if isinstance(location, str | os.PathLike):
        text = tidied(os.fsdecode(location))
        attempts = (_opening(backend).open_location(text) for backend in _backends_for_location(text))
    else:
        attempts = (_opening(backend).open_saver(location) for backend in _backends_for_saver(location))
    store: Store | None = next(filter(None, attempts), None)
    if store is None:
        raise BadInput(f"A {type(location).__name__} cannot be opened. Give a path, a URL or a LangGraph checkpointer.")
    return cast(Store, Decrypting(store))


def is_served(location: str) -> bool:
    """Whether a store's `location` is that of a server which runs its own graphs."""
    return location.partition("://")[0] in _SERVED


def tidied(location: str) -> str:
    """A known URL without the spaces that came with pasting it. A file's name stays as it is."""
    scheme, separator, rest = location.strip().partition("://")
    return f"{scheme.lower()}://{rest}" if separator and _backends_for_scheme(scheme.lower()) else location


def _backends_for_scheme(scheme: str) -> list[Backend]:
    return [backend for backend in BACKENDS if scheme in backend.schemes]


def _backends_for_location(location: str) -> list[Backend]:
    url = _URL.match(location)
    if url and (found := _backends_for_scheme(url[1])):
        return found
    if not os.path.lexists(location):
        # "… does not exist" would repeat the text, so anything that could hold a password is refused here.
        remedy = f"Give {', or '.join(backend.described for backend in BACKENDS if backend.described)}."
        if url:
            other = f"From any other store, copy a thread with your own saver, and open that: {_THROUGH_ITS_SAVER}"
            raise BadInput(f"A {url[1]}:// URL cannot be opened. {remedy} {other}")
        if location.startswith(SAVER_PREFIX):
            raise BadInput(f"A saver can only be exported. Copy a thread, and open that: {_THROUGH_ITS_SAVER}")
        if _HOST_AND_PORT.match(location):
            raise BadInput("That is no file. For an Agent Server, begin it with http:// or https://.")
        if _LOGIN.search(location):
            raise BadInput(f"That is no file, and looks like a mistyped URL with a password. {remedy}")
        if _PASSWORD_KEYWORD.search(location):
            raise BadInput(f"A list of connection keywords cannot be opened. {remedy}")
    is_folder = os.path.isdir(location)  # noqa: PTH112 (`Path` raises on a name that is too long)
    return [backend for backend in BACKENDS if backend.takes_paths or (backend.takes_folders and is_folder)]


def _backends_for_saver(saver: object) -> list[Backend]:
    """Goes by the modules of its classes, so that LangGraph is not imported."""
    modules = [f"{base.__module__}." for base in type(saver).__mro__]
    return [b for b in BACKENDS if b.saver_package and any(m.startswith(f"{b.saver_package}.") for m in modules)]


def _opening(backend: Backend) -> Any:
    return importlib.import_module(f"explorer.storage.{backend.kind}.opening")
