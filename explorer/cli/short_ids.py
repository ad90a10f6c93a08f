"""Lets a command take a thread by the start of its UUID, which is all that the lists show."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from explorer.api.database import Database, open_alone

_START_OF_UUID = re.compile(r"([0-9a-f]{8}(-[0-9a-f-]{0,26})?)…?", re.IGNORECASE)
# Not `threads`, which `delete` and `prune` take: what cannot be undone needs the whole id.
_PARAMETERS = ("thread", "other")


def completed(database: Database, given: str) -> str:
    start = _START_OF_UUID.fullmatch(given)
    return (start and database.complete_id(start[1])) or given


def with_short_ids(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def completing(**given: Any) -> Any:
        for name in _PARAMETERS:
            if _START_OF_UUID.fullmatch(given.get(name) or "") and given["db"] and not given.get("create"):
                with open_alone(given["db"]) as database:
                    given[name] = completed(database, given[name])
        return command(**given)

    return completing
