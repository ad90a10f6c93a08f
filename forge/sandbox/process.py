"""Runs a command so that none of its process group outlives it."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

MAX_OUTPUT_BYTES = 8000

# The background reader holds a pipe from Forge. If Forge is killed, the pipe closes and the reader ends the group.
GUARDED = 'exec 3<&0 </dev/null; (read _ <&3; kill -s KILL 0) & exec "$@" 3<&-'


def run_in_own_group(
    command: list[str], folder: Path, environment: dict[str, str], timeout: float
) -> tuple[int | None, str]:
    """The exit status (None after a timeout) and the end of the output."""
    # A file, since a child left in the background would keep a pipe open.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            ["/bin/sh", "-c", GUARDED, "sh", *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            exit_code: int | None = process.wait(timeout)
        except subprocess.TimeoutExpired:
            exit_code = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        skipped = log.seek(max(0, log.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
        return exit_code, ("…" if skipped else "") + log.read().decode(errors="replace")
