"""What a server has recorded of a run, and the checkpoints do not hold: its context, and the error that ended it."""

from collections.abc import Collection
from typing import NamedTuple

from explorer.history.secrets import secrets_by_thread, secrets_of_row
from explorer.storage.store import Key, ServerRun, Store
from explorer.values.decode import decode
from explorer.values.masking import without
from explorer.values.model import Value


class Run(NamedTuple):
    run_id: str
    status: str | None
    graph_id: str | None
    context: Value
    error: str | None


def run_of(store: Store, key: Key, *, reveal: bool = False) -> Run | None:
    """The one that wrote this checkpoint."""
    if (run := store.run_of(key)) is None:
        return None
    from explorer.values.secrets import masked  # most commands never need it

    context, error = decode("json", run.context or b"null"), _error(run)
    if not reveal:
        secrets = [*secrets_by_thread(store, [key[0]])[key[0]], *secrets_of_row(run.context)]
        context, error = masked(context, secrets), without(secrets, error)
    return Run(run.run_id, run.status, run.graph_id, context, error)


def last_errors(store: Store, thread_ids: Collection[str], *, reveal: bool = False) -> dict[str, str]:
    """Of the threads whose last run failed. No task stores an error such as the recursion limit's."""
    errors = {name: error for name, run in store.last_runs(list(thread_ids)).items() if (error := _error(run))}
    if reveal or not errors:
        return errors
    secrets = secrets_by_thread(store, list(errors))
    return {name: without(list(secrets[name]), error) for name, error in errors.items()}


def _error(run: ServerRun) -> str | None:
    """Aegra stores text, and the Agent Server the error's class and message as JSON."""
    if not run.error or (stored := decode("json", run.error)) is None:
        return None
    if isinstance(stored, dict) and "message" in stored:
        return ": ".join(str(stored[part]) for part in ("error", "message") if stored.get(part))
    return stored if isinstance(stored, str) else run.error.decode(errors="replace")
