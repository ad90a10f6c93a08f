"""The command `try`."""

from explorer.cli.trying.command import try_step

__all__ = ["try_step"]
