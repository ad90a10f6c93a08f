"""LangGraph copies `configurable` values, API keys included, into each checkpoint's metadata."""

import re

from explorer.values.model import Opaque, Value

_SECRET_KEY = re.compile(
    r"secret|passw(or)?d|passphrase|credential|authorization|bearer|cookie|api_?key|connection_?string"
    r"|token(?!s|iz|_(count|limit|usage|budget))|(^|_)(key|auth|pwd|pass|jwt|dsn|pat)(_|$)"
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s:@]{0,256}:[^/\s@]{1,256}@")


def looks_secret(key: object, value: Value = None) -> bool:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]", "_", str(key)).lower()
    return bool(_SECRET_KEY.search(words) or (isinstance(value, str) and _URL_WITH_PASSWORD.search(value)))


def masked(value: Value) -> Value:
    """Metadata with each secret-looking entry, at any depth, replaced by a label."""
    if isinstance(value, dict):
        return {key: Opaque("masked") if looks_secret(key, item) else masked(item) for key, item in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value
