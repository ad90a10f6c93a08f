"""The `forge` command. Progress goes to standard error, and only the patch to standard output."""

from forge.cli.commands import main

__all__ = ["main"]
