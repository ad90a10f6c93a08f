"""`rehearse` and `carry_out`. The graph, its interpreter and its config are the user's to choose, at the start."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import explorer
from explorer.api.actions import Settings
from explorer.api.plan import GraphNeeded, Plan, Rehearsal
from explorer.api.trying import Try
from explorer.display.text import duration
from explorer.errors import BadInput
from explorer.mcp.acting import reports
from explorer.mcp.acting.plans import Held, Plans
from explorer.mcp.acting.requests import request_for
from explorer.mcp.calls import Call, Reply


class Actions:
    def __init__(self, settings: Settings, lifetime: timedelta) -> None:
        self._settings, self._plans = settings, Plans(lifetime)

    def rehearse(
        self,
        call: Call,
        action: str,
        thread: str,
        graph: str | None = None,
        context: Mapping[str, Any] | str | None = None,
        prefer: Mapping[str, Any] | None = None,
        **given: Any,
    ) -> Reply:
        request = request_for(call, action, thread, given)
        settings = replace(
            self._settings,
            context=self._context(context),
            config_choices=prefer or {},
            by_position=given.get("by_position", False),
        )
        database = explorer.open(call.location)  # the plan outlives the call
        try:
            plan = (
                database.prepare_try(request, settings)
                if isinstance(request, Try)
                else database.prepare(request, settings)
            )
        except BaseException:
            database.close()
            raise
        held = Held(database, plan, with_prompts=given.get("prompt", False))
        self._plans.watch(held)
        try:
            with call.stopping(plan.cancel):
                rehearsal = self._rehearsal(held, graph)
            call.tick()
            edited = (
                call.history(thread, given.get("ns", "")) if rehearsal.differences and rehearsal.checkpoint else None
            )
            tree = edited.find(rehearsal.checkpoint).state.tree if edited else {}
        except BaseException:
            self._plans.end(held)
            raise
        lines = reports.rehearsal_lines(call.masker, rehearsal, request if isinstance(request, Try) else None, tree)
        offer = f'carry_out(plan="{self._plans.offer(held)}")'
        return Reply(
            lines, f"Nothing has run or been written. {offer} does this, once, within {duration(self._plans.seconds)}."
        )

    def _context(self, given: Mapping[str, Any] | str | None) -> Any:
        users = self._settings.context
        if given is None or users is None:
            return users if given is None else given
        if isinstance(users, str) or isinstance(given, str) or users.keys() & given.keys():
            raise BadInput("The user has set that context when starting the server, so it cannot be changed.")
        return {**users, **given}

    def _rehearsal(self, held: Held, graph: str | None) -> Rehearsal:
        """`graph` only chooses among those that the user's own setup offers. It is never loaded by itself."""
        try:
            rehearsal = held.plan.rehearse()
        except GraphNeeded as needed:
            if graph is None or graph not in needed.fitting:
                raise
            return held.plan.rehearse(replace(held.plan.settings, graph=graph))
        if graph not in (None, rehearsal.graph):
            raise BadInput(
                f"Only {rehearsal.graph} fits this thread, of the graphs that the user set up. Leave out graph."
            )
        return rehearsal

    def carry_out(self, call: Call, plan: str) -> Reply:
        held = self._plans.take(plan)
        try:
            request = held.plan.action if isinstance(held.plan, Plan) else held.plan.request
            if not getattr(request, "create", False):
                call.history(request.thread_id)  # for its secrets
            with call.stopping(lambda: self._plans.stop(held)):
                if isinstance(held.plan, Plan):
                    return reports.run_report(call, held.plan.stream())
                return reports.try_report(call.masker, held.plan.stream(), with_prompts=held.with_prompts)
        finally:
            self._plans.end(held)

    def close(self) -> None:
        self._plans.close()
