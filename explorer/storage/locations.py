"""Keeps the password of a misplaced URL out of messages."""

import re

_QUOTED_PASSWORDS = {
    r"(\bhttps?:?/{1,2}[^\s#?]{0,999}[#?])(?!…)(?:\S*(?:bearer|basic|token) )?\S+": r"\1…",  # a server's headers
    # A URL, also with a mistyped `://`. The last one has lost its scheme; its `/` tells it from `user:ada@x.org`.
    r"(\b[a-z][\w+]{0,30}://|\b(?:postgres(?:ql)?|mongodb)(?::/?(?!/)|;?//))"
    r"\S{0,999}?(?::\S{0,999}@|password=)\S*": r"\1…",
    r"((?:password|passwd|\bpwd)=)[^\s…]+": r"\1…",
    r"(?<![\w.:/-])([\w.-]+:)[^\s/]\S{0,999}(@[\w.-]*(?::\d+)?/)": r"\1…\2",
}


def without_passwords(message: str) -> str:
    """For a message that quotes an argument, which may be a URL given in place of a thread or a file."""
    for pattern, replacement in _QUOTED_PASSWORDS.items():
        message = re.sub(pattern, replacement, message, flags=re.IGNORECASE)
    return message
