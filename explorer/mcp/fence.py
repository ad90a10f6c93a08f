"""Marks stored text as data. A thread holds what users, web pages and models wrote, and none of it is an order."""

import re
import secrets

from explorer.display.text import visible

_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}stored)", re.IGNORECASE)
_UNSEEN = re.compile("[\u200b\u2060-\u2064\ufeff\U000e0000-\U000e007f]")  # a model reads them, and its user cannot


def escaped(text: str) -> str:
    """Line breaks and tabs stay. Other controls become symbols, and nothing is left that looks like the fence."""
    text = re.sub(r"[^\n\t]+", lambda run: visible(run[0]), text)
    return _TAG.sub(r"\\u003c", _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text))


def fenced(text: str) -> str:
    """The tag is new each time, so stored text cannot know it."""
    tag = f"stored-{secrets.token_hex(3)}"
    return f"<{tag}>\n{text}</{tag}>"
