"""The commands that write: `send`, `resume`, `replay`, `fork` and `restore`."""

from explorer.cli.actions.commands import fork, replay, restore, resume
from explorer.cli.actions.send import send

__all__ = ["fork", "replay", "restore", "resume", "send"]
