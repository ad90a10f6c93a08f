"""The two commands: rehearse an action, then carry out exactly what was rehearsed."""

from contextlib import closing

from .errors import Refused
from .graphs.choosing import choose_graph
from .graphs.context import settle_context
from .graphs.loading import Loader
from .graphs.run_config import settle_config
from .rehearsing.actions import Rehearsed, has_routers, reads_settings, rehearse
from .rehearsing.report import report
from .running.answering import intercept_questions
from .running.run import carry_out
from .saving.database import Database, open_database
from .wire import Message, Wire


class Service:
    def __init__(self, wire: Wire) -> None:
        intercept_questions()
        self._wire = wire
        self._loader = Loader()
        self._database: Database | None = None
        self._rehearsed: Rehearsed | None = None

    def rehearse(self, request: Message) -> None:
        self._rehearsed = None
        if self._database:
            self._database.close()
        self._database = open_database(request["location"])
        start, action = choose_graph(self._loader, self._database, request), request["action"]
        settings = settle_config(start.bench, request) | settle_context(start.bench, request)
        if not reads_settings(start, action):
            settings |= {"conflicts": [], "context_fields": []}
        try:
            rehearsed = rehearse(start, action, self._database)
            described = report(rehearsed, settings)
        except Refused as refusal:
            # A router may have failed only for want of what the user has yet to give.
            in_users_code = refusal.__cause__ or refusal.__context__
            if in_users_code and has_routers(start) and (settings["conflicts"] or settings["context_fields"]):
                self._wire.send("undecided", **settings)
                return
            raise
        self._wire.send("rehearsed", **described, **settings)
        self._rehearsed = rehearsed

    def run(self, command: Message) -> None:
        rehearsed, self._rehearsed = self._rehearsed, None
        if rehearsed is None or self._database is None:
            raise Refused("The action must be rehearsed before it runs.")
        with closing(self._database):
            outcome = carry_out(rehearsed, self._database, command, self._wire)
        self._wire.send("outcome", **outcome)
