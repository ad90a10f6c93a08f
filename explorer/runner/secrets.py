"""The secrets that a run is given, which must not show in what it prints, asks or raises."""

from collections.abc import Iterable
from typing import Any

from explorer.history.secrets import shell_variables
from explorer.values.masking import without
from explorer.values.secrets import secrets_of

__all__ = ["secrets_in", "shell_variables", "without"]


def secrets_in(location: str, settings: Iterable[Any]) -> list[str]:
    """What must not show, even if a node prints it or an error quotes it."""
    return sorted({secret for values in (location, *settings) for secret in secrets_of(values)})
