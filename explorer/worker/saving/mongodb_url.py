"""Where a MongoDB URL's checkpoints are. Browsing and the worker both read it here."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote, urlencode

from pymongo import MongoClient, ReadPreference
from pymongo.database import Database
from pymongo.errors import ConnectionFailure, OperationFailure

_PARTS = re.compile(r"(mongodb(?:\+srv)?://)(?:([^/?@]*)@)?([^/?@]+)(?:/([^?@]*))?(?:\?([^@]*))?")
_DEFAULTS = {
    "db_name": "checkpointing_db",
    "checkpoint_collection_name": "checkpoints",
    "writes_collection_name": "checkpoint_writes",
    "store_collection_name": "persistent-store",
}
"""MongoDBSaver's arguments and MongoDBStore's collection, which a URL may have as parameters."""


class Place(NamedTuple):
    server: str
    """The scheme, the user and the hosts, without the password."""
    url: str
    """What pymongo is given."""
    db_name: str
    checkpoint_collection_name: str
    writes_collection_name: str
    store_collection_name: str = _DEFAULTS["store_collection_name"]

    @property
    def options(self) -> str:
        return self.url.partition("?")[2]

    @property
    def location(self) -> str:
        return f"{self.url}{'&' if self.options else '?'}{urlencode({key: getattr(self, key) for key in _DEFAULTS})}"

    def connect(self) -> Database[Any]:
        patience: Any = (
            {} if "serverselectiontimeoutms=" in self.options.lower() else {"serverSelectionTimeoutMS": 5000}
        )
        # A secondary may lag, and so hide the head.
        return MongoClient(self.url, **patience).get_database(self.db_name, read_preference=ReadPreference.PRIMARY)


def place_of(url: str) -> Place:
    """Raises ValueError where an unescaped character would make a piece of the password a host or a name."""
    if not (parts := _PARTS.fullmatch(url)):
        raise ValueError
    scheme, login, hosts, path, query = parts.groups("")
    if "password=" in f"{hosts}/{path}".lower():
        raise ValueError
    names, options = dict(_DEFAULTS), []
    if path not in ("", "admin"):  # `admin` is only where the user logs in
        names["db_name"] = unquote(path)
    for option in filter(None, query.split("&")):
        key, _, value = option.partition("=")
        if key in names:
            names[key] = unquote(value.replace("+", " "))
        else:
            options.append(option)
    user = f"{login.partition(':')[0]}@" if login else ""
    plain = f"{scheme}{login and f'{login}@'}{hosts}/{path}?{'&'.join(options)}".removesuffix("?")
    return Place(f"{scheme}{user}{hosts}", plain, **names)


def cause_of(error: Exception) -> str:
    """Without the driver's dump of the topology, or the server's of the command, which holds the state."""
    if isinstance(error, OperationFailure):
        details = error.details or {}
        text = (details.get("writeErrors") or [details])[0].get("errmsg", str(error))
        return f"MongoDB says: {text.partition(' to execute command')[0].rstrip('.')}."
    text = re.split(r" \(configured timeouts|, Timeout: ", str(error))[0].rstrip(".")
    return f"the server cannot be reached ({text})." if isinstance(error, ConnectionFailure) else f"{text}."
