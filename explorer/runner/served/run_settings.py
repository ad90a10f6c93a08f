"""The config and context of a new run: those of the run before it, which the server does not carry over."""

from typing import Any, NamedTuple

from explorer.errors import BadInput
from explorer.runner.settings import Settings
from explorer.storage.server.replies import RunArguments
from explorer.worker import protocol
from explorer.worker.conventions import config_in

_SERVERS_OWN = {"run_id", "thread_id", "graph_id", "assistant_id", "user_id", "user_display_name", "cron_id"}
_SERVERS_OWN |= {"created_by", "run_attempt", "user-agent"}
_SERVERS_PREFIXES = ("__", "langgraph_", "langsmith", "checkpoint_", "x-", "ls_", "lc_")
_OF_CONFIG = ("recursion_limit", "max_concurrency")


class RunSettings(NamedTuple):
    body: dict[str, Any]
    """For the request."""
    shown: protocol.RunSettings


def arguments_in(metadata: dict[str, Any]) -> RunArguments:
    """Where the run itself is gone. A checkpoint holds only part of what it was given."""
    return RunArguments({"configurable": config_in(metadata)})


def run_settings(before: RunArguments, settings: Settings, *, is_aegra: bool) -> RunSettings:
    stored, given = before.config or {}, dict(settings.config)
    if own := [key for key in given if key in ("thread_id", "run_id", "graph_id") or key.startswith("checkpoint_")]:
        raise BadInput(f"The server sets {own[0]} itself.")
    limits = {key: given.pop(key, stored.get(key)) for key in _OF_CONFIG}
    old_context = before.context or {}
    kept = {
        key: value
        for key, value in stored.get("configurable", {}).items()
        if key not in old_context and key not in _SERVERS_OWN and not key.startswith(_SERVERS_PREFIXES)
    }
    added = {} if isinstance(settings.context, str | None) else dict(settings.context)
    old_context = {} if settings.context == "none" else old_context
    # The Agent Server takes only one of the two, and copies it to the other.
    is_one = not is_aegra and bool(old_context or added)
    if is_one:
        old_context, added, kept, given = {**kept, **old_context}, {**given, **added}, {}, {}
    config = {key: value for key, value in limits.items() if value is not None}
    config |= {"configurable": {**kept, **given}} if kept or given else {}
    context = {**old_context, **added}
    limit = limits["recursion_limit"]
    source: protocol.Source = "given" if "recursion_limit" in settings.config else "thread" if limit else "default"
    return RunSettings(
        {"config": config} | ({"context": context} if context else {}),
        protocol.RunSettings(
            _listed(kept, given),
            protocol.RunValue("recursion_limit", limit, source),
            [],
            _listed(old_context, added) or None,
            [],
        ),
    )


def _listed(stored: dict[str, Any], given: dict[str, Any]) -> list[protocol.RunValue]:
    return [protocol.RunValue(k, v, "given" if k in given else "thread") for k, v in {**stored, **given}.items()]
