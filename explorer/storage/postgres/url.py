"""A connection URL, and how to speak of it without its password."""

import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from explorer.errors import BadInput

# libpq's own message would quote the part that it could not read, which is often the password.
_UNREADABLE = (
    "The Postgres URL cannot be read. Percent-encode any of @ / ? & = % and spaces in its password, or set PGPASSWORD"
    " instead, and use only libpq's parameters: a schema is chosen with ?options=-csearch_path%3DNAME."
)
_AT_SIGN_IN_PATH = re.compile(r"\w+://[^/]*/[^?]*@")
_AT_SIGN_IN_QUERY = re.compile(r"\w+://[^/@]*\?\w+=[^/@]*@")


def parse_url(url: str) -> dict[str, str]:
    try:
        settings = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise BadInput(_UNREADABLE) from None
    # An unescaped @ or / makes libpq take a piece of the password for the host, the port or the database.
    misread = "@" in settings.get("host", "") or _AT_SIGN_IN_PATH.match(url)
    if misread or _AT_SIGN_IN_QUERY.match(url) or not re.fullmatch(r"[\d,]*", settings.get("port", "")):
        raise BadInput(_UNREADABLE)
    # After a wrong separator, the password is part of another setting, which an error would quote.
    if any("password=" in value.lower() for key, value in settings.items() if "password" not in key):
        raise BadInput("The Postgres URL cannot be read. Its first parameter follows a ?, and each further one an &.")
    return settings


def display_name(settings: dict[str, str]) -> str:
    user = f"{settings['user']}@" if "user" in settings else ""
    port = f":{settings['port']}" if "port" in settings else ""
    host = settings.get("host", "")
    return f"postgresql://{user}{'' if host.startswith('/') else host}{port}/{settings.get('dbname', '')}"
