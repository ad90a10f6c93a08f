"""The plans that wait to be carried out. Each holds a worker process, so they are few and they expire."""

import secrets
import threading
from datetime import timedelta

from explorer.api.database import Database
from explorer.api.plan import Plan
from explorer.api.trying import TryPlan
from explorer.display.text import duration
from explorer.errors import NotFound

_WAITING, _REMEMBERED = 4, 200
_AGAIN = "Call rehearse again."


class Held:
    """A plan, with the database that it was made on."""

    def __init__(self, database: Database, plan: Plan | TryPlan, *, with_prompts: bool = False) -> None:
        self.database, self.plan, self.with_prompts = database, plan, with_prompts
        self.timer: threading.Timer | None = None

    @property
    def writes_to(self) -> str | None:
        if not isinstance(self.plan, Plan):
            return None
        return getattr(self.plan.action, "new_thread", None) or self.plan.action.thread_id


class Plans:
    def __init__(self, lifetime: timedelta) -> None:
        self.seconds = min(lifetime.total_seconds(), threading.TIMEOUT_MAX)
        self._open: set[Held] = set()
        self._waiting: dict[str, Held] = {}
        self._gone: dict[str, str] = {}
        """Why a plan can no longer be carried out."""
        self._lock = threading.RLock()

    def watch(self, held: Held) -> None:
        """From its rehearsal on, so that `close` also ends a worker that is still loading the graph."""
        with self._lock:
            self._open.add(held)

    def offer(self, held: Held) -> str:
        plan_id = secrets.token_hex(4)
        with self._lock:
            self._waiting[plan_id] = held
            oldest = list(self._waiting)[:-_WAITING]
            self._after_lifetime(held, plan_id)
        for each in oldest:
            self._withdraw(each, f"That plan was dropped: only the last {_WAITING} are kept. {_AGAIN}")
        return plan_id

    def take(self, plan_id: str) -> Held:
        """Only one caller ever gets it."""
        with self._lock:
            if (held := self._remove(plan_id, "That plan has been used, and runs only once. See explain.")) is None:
                raise NotFound(self._gone.get(plan_id, f"There is no such plan. {_AGAIN}"))
            # A run that fails as before leaves the same rows, so a second plan would not see that it has run.
            why = f"Another plan has been carried out on that thread since, so this one was dropped. {_AGAIN}"
            thread = held.writes_to
            rivals = [key for key, other in self._waiting.items() if thread and other.writes_to == thread]
            dropped = [self._remove(key, why) for key in rivals]
        for other in filter(None, dropped):
            self.end(other)
        return held

    def stop(self, held: Held) -> None:
        """A run stops at its next checkpoint. A node that never gets there is killed when a plan would expire."""
        held.plan.cancel()
        self._after_lifetime(held, None)

    def _after_lifetime(self, held: Held, plan_id: str | None) -> None:
        why = f"That plan expired after {duration(self.seconds)}, and nothing was written. {_AGAIN}"
        held.timer = threading.Timer(self.seconds, lambda: self._withdraw(plan_id, why) if plan_id else self.end(held))
        held.timer.daemon = True
        held.timer.start()

    def _remove(self, plan_id: str, why: str) -> Held | None:
        with self._lock:
            if held := self._waiting.pop(plan_id, None):
                self._gone = dict([*self._gone.items(), (plan_id, why)][-_REMEMBERED:])
                if held.timer:
                    held.timer.cancel()
            return held

    def _withdraw(self, plan_id: str, why: str) -> None:
        if held := self._remove(plan_id, why):
            self.end(held)

    def end(self, held: Held) -> None:
        if held.timer:
            held.timer.cancel()
        held.plan.close()
        held.database.close()
        with self._lock:
            self._open.discard(held)

    def close(self) -> None:
        with self._lock:
            left, self._waiting = list(self._open), {}
        for held in left:
            self.end(held)
