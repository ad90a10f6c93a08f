"""The commands that write: `resume`, `replay`, `fork` and `restore`."""

from explorer.cli.actions.commands import fork, replay, restore, resume

__all__ = ["fork", "replay", "restore", "resume"]
