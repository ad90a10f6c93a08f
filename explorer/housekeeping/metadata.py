"""Leaves out of a copy's metadata what looks like a secret."""

from typing import Any

from explorer.values.secrets import looks_secret

# LangGraph needs these to resume. Their keys are the names of nodes and channels, which may well be `auth`.
_LANGGRAPHS_OWN = ("parents", "counters_since_delta_snapshot")


def without_secrets(metadata: dict[str, Any], left_out: set[str]) -> dict[str, Any]:
    """The keys of what is left out are added to `left_out`."""

    def clean(value: Any, owner: str) -> Any:
        if isinstance(value, dict):
            return {key: clean(item, key) for key, item in value.items() if is_harmless(key, key, item)}
        if isinstance(value, list):
            return [clean(item, owner) for item in value if is_harmless(owner, "", item)]
        return value

    def is_harmless(name: object, key: object, value: Any) -> bool:
        if is_secret := looks_secret(key, value):
            left_out.add(str(name))
        return not is_secret

    own = {key: metadata[key] for key in _LANGGRAPHS_OWN if key in metadata}
    return {**clean({key: value for key, value in metadata.items() if key not in own}, ""), **own}
