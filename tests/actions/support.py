import json
import os
from unittest import mock

from explorer.history.times import parse_duration
from explorer.runner.session import Session
from explorer.runner.settings import Settings
from tests.support.databases import config


class App:
    """The user's side of a test: their graph on their saver, and the explorer's commands on the same database."""

    def __init__(self, database, cli, log):
        self.database, self.cli, self.log = database, cli, log
        self.location, self.saver = database.location, database.saver
        self.options = []
        self.idle = "0"
        """The test's own connection would otherwise count as an application that may be running the thread."""
        log.write_text("")

    def use(self, factory):
        self.graph, self.spec = factory(self.saver), f"{factory.__module__}:{factory.__name__}"
        return self

    def start(self, factory, given=None, *, fail=False, thread="t", **configurable):
        self.use(factory).invoke({"topic": "x"} if given is None else given, fail=fail, thread=thread, **configurable)
        return self

    def invoke(self, given, *, fail=False, thread="t", **configurable):
        with mock.patch.dict(os.environ, {"ZOO_FAULT": "raise" if fail else ""}):
            try:
                return self.graph.invoke(given, config(thread, **configurable), durability="sync")
            except RuntimeError:
                if not fail:
                    raise

    def state(self, thread="t"):
        return self.graph.get_state(config(thread), subgraphs=True)

    def values(self, thread="t"):
        return self.state(thread).values

    def before(self, *nodes, thread="t"):
        """The oldest checkpoint at which these nodes were due."""
        found = [state for state in self.graph.get_state_history(config(thread)) if state.next == nodes]
        return found[-1].config["configurable"]["checkpoint_id"]

    @property
    def head(self):
        return self.saver.get_tuple(config()).checkpoint["id"]

    def inside(self, channel):
        """The arguments that name the oldest subgraph checkpoint in which the channel has a value."""
        saved = [s for s in self.saver.list(config()) if channel in s.checkpoint["channel_values"]]
        place = min((s.config["configurable"] for s in saved), key=lambda found: found["checkpoint_id"])
        return place["checkpoint_id"], "--ns", place["checkpoint_ns"]

    def rows(self, thread="t"):
        return [
            (s.config, repr(s.checkpoint), s.metadata, repr(s.pending_writes)) for s in self.saver.list(config(thread))
        ]

    def ran(self):
        """The nodes that ran in a worker since the last call, by their own account."""
        names = self.log.read_text().split()
        self.log.write_text("")
        return names

    def arguments(self, command, *arguments, thread="t"):
        return command, self.location, thread, "--graph", self.spec, "--idle", self.idle, *self.options, *arguments

    def do(self, *arguments, status=0, **options):
        result = self.cli(*self.arguments(*arguments, "--yes", "--json", **options))
        assert result.exit_code == status, result.stderr
        self.stderr = result.stderr
        return json.loads(result.stdout)

    def words(self, *arguments):
        """The rehearsal as a person reads it."""
        rows = self.rows()
        result = self.cli(*self.arguments(*arguments, "--dry-run"))
        assert result.exit_code == 0, result.stderr
        assert (self.rows(), self.ran()) == (rows, [])
        return result.stdout

    def refused(self, *arguments):
        rows = self.rows()
        message = self.cli.refusal(*self.arguments(*arguments, "--yes"))
        assert (self.rows(), self.ran()) == (rows, [])
        return message

    def session(self, action, workers=None, **settings):
        return Session(
            self.location, action, Settings(self.spec, **{"idle": parse_duration(self.idle), **settings}), workers
        )


def marks(document, section="tasks"):
    return [(task["name"], task["mark"]) for task in document["rehearsal"][section]]
