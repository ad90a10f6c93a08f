"""Stored values as the library hands them out, and paths into them."""

from explorer.history.delta import is_unfolded
from explorer.values.error_text import readable_error
from explorer.values.messages import is_conversation
from explorer.values.model import ABSENT, Opaque, Value
from explorer.values.paths import Path, format_path, lookup, parse_path
from explorer.values.plain import to_json, to_text
from explorer.values.secrets import looks_secret

__all__ = [
    "ABSENT",
    "Opaque",
    "Path",
    "Value",
    "format_path",
    "is_conversation",
    "is_unfolded",
    "looks_secret",
    "lookup",
    "parse_path",
    "readable_error",
    "to_json",
    "to_text",
]
