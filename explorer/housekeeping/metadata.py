"""Leaves out of a copy's metadata what looks like a secret."""

from collections.abc import Sequence
from typing import Any

from explorer.values.secrets import LANGGRAPHS_OWN, is_or_repeats_secret
from explorer.worker.conventions import WITHHELD


def without_secrets(
    metadata: dict[str, Any], secrets: Sequence[str], left_out: set[str], *, was_encrypted: bool = False
) -> dict[str, Any]:
    """`secrets` are those known in the thread. The keys of what is left out are added to `left_out`.

    The SQL savers keep metadata in plain. So of metadata that `was_encrypted`, only what LangGraph needs is kept.
    """
    withheld: set[str] = set()

    def clean(value: Any, owner: str) -> Any:
        if isinstance(value, dict):
            return {key: clean(item, key) for key, item in value.items() if is_harmless(key, key, item)}
        if isinstance(value, list):
            return [clean(item, owner) for item in value if is_harmless(owner, "", item)]
        return value

    def is_harmless(name: object, key: object, value: Any) -> bool:
        if is_secret := was_encrypted or is_or_repeats_secret(key, value, secrets):
            withheld.add(str(name))
        return not is_secret

    own = {key: metadata[key] for key in (*LANGGRAPHS_OWN, WITHHELD) if key in metadata}
    cleaned = {**own, **clean({key: value for key, value in metadata.items() if key not in own}, "")}
    if withheld:
        left_out |= withheld
        earlier = filter(None, str(own.get(WITHHELD, "")).split(","))  # the source may be an export itself
        cleaned[WITHHELD] = ",".join(sorted(withheld.union(earlier)))
    return cleaned
