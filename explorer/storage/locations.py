"""Tells a Postgres URL from a file name. An error may repeat a file name, but never what could hold a password."""

import os
import re

from explorer.errors import Refusal

_SCHEMES = ("postgresql://", "postgres://")
_OTHER_URL = re.compile(r"\s*((?:jdbc:)?[A-Za-z][\w+.-]*)://")
_PASSWORD_KEYWORD = re.compile(r"(?:password|passwd|\bpwd)\s*=", re.IGNORECASE)
_LOGIN = re.compile(r":.*@", re.DOTALL)
_QUOTED_PASSWORDS = {
    # A URL, also with a mistyped `://`. The last one has lost its scheme; its `/` tells it from `user:ada@x.org`.
    r"(\b[a-z][\w+]{0,30}://|\bpostgres(?:ql)?(?::/?(?!/)|;?//))\S{0,999}?(?::\S{0,999}@|password=)\S*": r"\1…",
    r"((?:password|passwd|\bpwd)=)[^\s…]+": r"\1…",
    r"(?<![\w.:/-])([\w.-]+:)[^\s/]\S{0,999}(@[\w.-]*(?::\d+)?/)": r"\1…\2",
}
_REMEDY = "Give a SQLite file's path, or a URL that begins with postgresql://."


def without_passwords(message: str) -> str:
    """For a message that quotes an argument: a URL in the wrong place is taken for a thread, a file or a surplus."""
    for pattern, replacement in _QUOTED_PASSWORDS.items():
        message = re.sub(pattern, replacement, message, flags=re.IGNORECASE)
    return message


def tidied(location: str) -> str:
    """A Postgres URL without the spaces that came with pasting it. A file's name stays as it is."""
    scheme, separator, rest = location.strip().partition("://")
    return f"{scheme.lower()}://{rest}" if scheme.lower() + separator in _SCHEMES else location


def is_postgres(location: str) -> bool:
    if location.startswith(_SCHEMES):
        return True
    if os.path.lexists(location):
        return False
    if found := _OTHER_URL.match(location):
        raise Refusal(f"A {found[1]}:// URL cannot be opened. {_REMEDY}")
    if _LOGIN.search(location):
        raise Refusal(f"That is no file, and looks like a mistyped URL with a password. {_REMEDY}")
    if _PASSWORD_KEYWORD.search(location):
        raise Refusal(f"A list of connection keywords cannot be opened. {_REMEDY}")
    return False
