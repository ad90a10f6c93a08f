"""`python -m forge.demo PATH`"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import click

from forge.errors import RefusedError
from forge.requirements import require_posix


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
def main(path: Path) -> None:
    """Create the checkpoint file PATH, with seven threads from real runs."""
    if os.path.lexists(path):
        raise click.UsageError(f"{path} already exists.")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Lets the scratch folder be removed.
    try:
        require_posix()
        with tempfile.TemporaryDirectory(prefix=".forge-demo-", dir=path.parent) as scratch:
            unfinished = Path(scratch, "demo.db")
            _run_threads(unfinished)
            _publish(unfinished, path)
    except OSError as error:
        raise click.UsageError(f"Cannot create {path}: {error.strerror}.") from error
    except RefusedError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2)


def _run_threads(database: Path) -> None:
    # The process to be killed starts first, so that both processes import LangGraph at the same time.
    command = [sys.executable, "-P", "-m", "forge.demo.doomed", str(database)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as doomed:
        from forge.checkpoint import sqlite
        from forge.demo import threads

        saver = sqlite(database)
        with closing(saver.conn):
            for line in threads.run_all(saver, doomed):
                click.echo(line)


def _publish(unfinished: Path, path: Path) -> None:
    path.touch(exist_ok=False)
    # SQLite would replay the log of a deleted file of this name into the new one.
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    unfinished.replace(path)


if __name__ == "__main__":
    main(prog_name="python -m forge.demo")
