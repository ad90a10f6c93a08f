"""Tells a Postgres URL from a file name. An error may repeat a file name, but never what could hold a password."""

import os
import re

from explorer.errors import Refusal

_CONNECTION_STRING = re.compile(r"\s*(?P<scheme>[A-Za-z][\w+.:-]*)://|.*\bpassword\s*=", re.IGNORECASE)
_POSTGRES_URL = re.compile(r"(postgres(?:ql)?(?:\+\w+)?://)\S*(?::\S*@|password=)\S*")


def without_passwords(message: str) -> str:
    """For a message that quotes an argument: a URL in the wrong place is taken for a thread, a file or a surplus."""
    return _POSTGRES_URL.sub(r"\1…", message)


def is_postgres(location: str) -> bool:
    if location.startswith(("postgresql://", "postgres://")):
        return True
    if (found := _CONNECTION_STRING.match(location)) and not os.path.lexists(location):
        given = f"A {found['scheme']}:// URL" if found["scheme"] else "A list of connection keywords"
        raise Refusal(f"{given} cannot be opened. Give a SQLite file's path, or a URL that begins with postgresql://.")
    return False
