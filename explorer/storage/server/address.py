"""A server's URL. Its headers stand after the `#`, so a key goes only to the server that it was written beside."""

import base64
import os
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from explorer.errors import BadInput

HOW_TO_SIGN_IN = "Name the header after the URL, as in URL#x-api-key=env:LANGSMITH_API_KEY"
_FROM_VARIABLE = re.compile(r"(.*?)env:(\w+)")
_HEADER_NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_SHORTEST_SECRET = 6


class Address(NamedTuple):
    url: str
    """Safe to display."""
    headers: dict[str, str]
    secrets: list[str]
    is_loopback: bool


def parse_address(location: str) -> Address:
    """No message quotes the location, since a mistyped one may have its key anywhere."""
    try:
        parts = urlsplit(location)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or "@" in parts.path or not (parts.netloc + parts.path).isprintable():
        raise BadInput("The URL's host or port is not valid. It looks like http://127.0.0.1:2024.")
    if "baseUrl=" in parts.query:
        raise BadInput("That is the address of Studio. Give the server's own URL, which follows baseUrl= in it.")
    if parts.query:
        raise BadInput(f"A server's URL takes no query. {HOW_TO_SIGN_IN}")
    headers = dict(map(_header, filter(None, parts.fragment.split("&"))))
    secrets = [secret for value in headers.values() for secret in (value, value.rpartition(" ")[2])]
    if parts.username is not None:
        password = unquote(parts.password or "")
        login = base64.b64encode(os.fsencode(f"{unquote(parts.username)}:{password}")).decode()
        headers.setdefault("authorization", f"Basic {login}")
        secrets += [login, password]
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    is_loopback = host in ("localhost", "::1", "0.0.0.0") or host.startswith("127.")
    return Address(url, headers, [each for each in secrets if len(each) >= _SHORTEST_SECRET], is_loopback)


def _header(text: str) -> tuple[str, str]:
    name, _, value = map(unquote, text.partition("="))
    if not (_HEADER_NAME.fullmatch(name) and value.strip("= ")):
        raise BadInput(f"What follows the URL's # must be NAME=VALUE, with & between several. {HOW_TO_SIGN_IN}")
    if named := _FROM_VARIABLE.fullmatch(value):
        if not (found := os.environ.get(named[2], "").strip()):
            raise BadInput(f"The header {name} is to come from the variable {named[2]}, which is not set.")
        value = named[1] + found
    if not (value.isascii() and value.isprintable()):
        raise BadInput(f"The header {name} has a character that HTTP cannot send.")
    return name.lower(), value.strip()
