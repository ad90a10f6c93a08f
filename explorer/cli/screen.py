"""The commands that open the screen."""

import contextlib
import gc
import itertools
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import click

from explorer import system
from explorer.api.settings import Settings
from explorer.api.watching import ThreadFeed
from explorer.cli.output import opened
from explorer.cli.run_options import settings_options
from explorer.errors import SetupProblem, Unsupported
from explorer.tui.options import ScreenOptions


@click.command("open")
@click.argument("db", required=False)
@click.option("--thread", metavar="THREAD", help="Start on this thread.")
@click.option("--read-only", is_flag=True, help="Remove every action that writes.")
@settings_options
def open_screen(db: str | None, thread: str | None, read_only: bool, settings: Settings) -> None:
    """Open the screen. `forge-explorer DB` is short for this.

    Without DB, it finds the threads of the current folder.
    """
    if db is None:
        from explorer.cli.finding import chosen_location

        db = chosen_location()
    _run(db, ScreenOptions(None if read_only else settings, thread))


@click.command()
@click.option("--db", metavar="PATH", help="The new file. By default forge-demo.db, or the next free number.")
@click.option("--no-open", is_flag=True, help="Only write the file, and print its name.")
def demo(db: str | None, no_open: bool) -> None:
    """Record a small agent's runs, and open them. No key is needed."""
    from explorer.api.actions import demo_module

    system.require_posix("The demo")
    if (module := demo_module()) is None:
        raise SetupProblem("No installed package has a demo. Install forge-explorer again.")
    names = (f"forge-demo{f'-{number}' if number > 1 else ''}.db" for number in itertools.count(1))
    path = db or next(name for name in names if not os.path.lexists(name))
    print(f"Running the demo agent on its sample repository with a scripted chat model, into {path}", file=sys.stderr)
    # -P: a package of that name in the current folder is the user's, and not the one to demonstrate.
    command = [sys.executable, "-P", "-m", module, str(Path(path).absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        said = []
        for line in process.stdout or ():
            said.append(line.rstrip())
            print(f"  {line}", end="", file=sys.stderr)
    if process.returncode:
        click.get_current_context().exit(process.returncode)
    if no_open:
        print(path)
    else:
        _run(path, ScreenOptions(Settings(), is_demo=True, greeting="\n".join(reversed(said))))


def _read_early(feed: ThreadFeed) -> None:
    with contextlib.suppress(Exception):  # the screen tries again, and reports it
        feed.read_index()


def _collect_garbage_after(wait: Callable[[], None]) -> None:
    wait()
    gc.freeze()
    gc.set_threshold(5000, 2, 30)  # a key waits while the collector runs, so it runs often and briefly
    gc.enable()


def _run(location: str, options: ScreenOptions) -> None:
    database = opened(location, with_notice=False)
    if options.thread_id is not None:
        database.thread(options.thread_id)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Unsupported("The screen needs a terminal. `threads`, `history` and `show` print to a pipe.")
    # After a frame that overran, Textual waits out up to two more. It paints only changes, so a high rate is free.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    feed = database.watch()
    threading.Thread(target=_read_early, args=[feed], daemon=True).start()
    gc.disable()  # starting Textual makes many objects and no garbage
    from explorer.tui.app import Explorer

    sys.setswitchinterval(0.001)  # a key press should not queue behind a loading thread
    database.keep_libraries_loaded()
    app = Explorer(database, feed, options)
    threading.Thread(target=_collect_garbage_after, args=[app.pace.wait_for_first_frame], daemon=True).start()
    app.run()
    click.get_current_context().exit(app.return_code or 0)
