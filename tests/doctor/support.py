from contextlib import suppress

import explorer
from tests.support.databases import config


def attempt(app, given, thread="t", *, limit=60, durability="sync"):
    """Runs the application, which may well fail."""
    given = {"messages": [{"role": "user", "content": given}]} if isinstance(given, str) else given
    with suppress(Exception, KeyboardInterrupt):
        return app.graph.invoke(given, {**config(thread), "recursion_limit": limit}, durability=durability)


def findings(location, thread="t"):
    """A fleet's quick screening must agree with the examination of the one thread."""
    with explorer.open(location) as database:
        found = database.thread(thread).findings()
        assert database.findings(ids=[thread]) == found
        return found


def codes(app, thread="t"):
    return [finding.code for finding in findings(app.location, thread)]


def headline(app, ns=""):
    with explorer.open(app.location) as database:
        return database.history("t", ns).headline()


def act(app, command, *arguments):
    return app.cli(command, app.location, *arguments, "--graph", app.spec, "--idle", "0", "--yes")


def fix(app, *arguments):
    result = act(app, "doctor", *arguments, "--fix")
    assert result.exit_code == 0, result.output
    return result


def dangle(app, thread="t"):
    """A tool is cancelled, and the user writes twice more."""
    for text in ("fetch:news", "hello?", "anyone?"):
        attempt(app, text, thread)
