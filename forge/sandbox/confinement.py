"""Chooses the system's tool for confining tests, and makes sure that it works."""

import shutil
import subprocess
import sys

from forge.errors import ConfinementError
from forge.sandbox import bubblewrap, seatbelt
from forge.sandbox.access import Access

TOOLS = {"linux": bubblewrap, "darwin": seatbelt}


def confining_command(access: Access) -> list[str]:
    """What to put before a command to confine it."""
    if not (tool := TOOLS.get(sys.platform)):
        raise ConfinementError(f"Forge has no tool for that on {sys.platform}")
    if not (program := shutil.which(tool.PROGRAM)):
        raise ConfinementError(tool.MISSING)
    command = [program, *tool.arguments(access)]
    # Containers and some distributions forbid what the tool needs. That must not pass for a failing test.
    try:
        trial = subprocess.run(
            [*command, "/bin/sh", "-c", ":"], cwd=access.scratch, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise ConfinementError(f"{program} cannot be started ({error.strerror})") from error
    if trial.returncode:
        cause = trial.stderr.decode(errors="replace").strip() or f"exit status {trial.returncode}"
        raise ConfinementError(f"{tool.PROGRAM} does not work here ({cause})")
    return command
