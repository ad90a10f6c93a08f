"""The two commands: rehearse an action, then carry out exactly what was rehearsed."""

from .errors import Refused
from .graphs.choosing import choose_graph
from .graphs.loading import Loader
from .rehearsing.actions import Rehearsed, rehearse
from .rehearsing.report import report
from .running.run import carry_out
from .saving.database import Database, open_database
from .wire import Message, Wire


class Service:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._loader = Loader()
        self._database: Database | None = None
        self._rehearsed: Rehearsed | None = None

    def rehearse(self, request: Message) -> None:
        self._rehearsed = None
        if self._database:
            self._database.close()
        self._database = open_database(request["location"])
        start = choose_graph(self._loader, self._database, request)
        rehearsed = rehearse(start, request["action"])
        self._wire.send("rehearsed", **report(rehearsed))
        self._rehearsed = rehearsed

    def run(self, command: Message) -> None:
        rehearsed, self._rehearsed = self._rehearsed, None
        if rehearsed is None or self._database is None:
            raise Refused("The action must be rehearsed before it runs.")
        self._wire.send("outcome", **carry_out(rehearsed, self._database, command, self._wire))
