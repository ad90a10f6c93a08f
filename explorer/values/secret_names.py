"""Tells by a name and its value whether the value is a secret: `openai_key=Zq7x…` is, `issue_key=PROJ-1234` is not."""

import functools
import re
from typing import Literal

# The patterns are compiled on first use, since most commands need none.
_PASSWORD = r"passw(or)?d|passphrase|(^|_)(pwd|pass)(_\d+)?$"
_SECRET = (
    r"secret(?!ar)|credential|authorization|bearer|cookie|connection_?string|(^|_)(jwt|dsn|pat)(_|$)"
    r"|(api|access|account|private|encryption|signing|master|license|subscription)_?key"
    r"|token(?!s|iz|_(count|limit|usage|budget))|(access|api|auth|bot|refresh|session)_?tokens"
)
_MAYBE = r"(^|_)(keys?|o?auth2?|tokens|sig|signature)(_|$)"
_ORDINARY = (
    r"_(ids?|type|name|url|uri|endpoint|file|path|dir|sock|method|mode|provider|scheme|user|enabled|scopes?|profile"
    r"|prefix|field|column|error|exception)$"
    r"|(^|_)(cache|sort|partition|idempotency|primary|foreign|routing|input|output|memory|state|thread|public|issue"
    r"|project|object|row|dedupe?)_keys?$"
    r"|(^|_)(bos|eos|pad|unk|stop|page|next|continuation)_token$"
)
_PATH = (
    r"(~|\.\.?)(/[\w.@ -]+)+|(/[\w.@ -]+){2,}/?|[A-Za-z]:\\[\w.@ \\-]+"
    r"|[\w.~@/\\-]+\.(json|ya?ml|toml|ini|txt|pem|key|p8|p12|pfx)|([\w.=@ -]+/)+[\w.=@ -]+\.[a-z][a-z\d]{1,6}"
)
UUID = r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"

Kind = Literal["password", "secret", "maybe"]


@functools.lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    """What the name alone says. With "maybe", the value decides."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]", "_", name).lower()
    if words.endswith("secret_id"):  # a password in Vault, a name in AWS
        return "maybe"
    if re.search(_ORDINARY, words):
        return None
    kind: Kind | None = "password" if re.search(_PASSWORD, words) else "secret" if re.search(_SECRET, words) else None
    if kind and not words.endswith(("_header", "_env")):  # these hold a secret, or say where one is
        return kind
    return "maybe" if kind or re.search(_MAYBE, words) else None


def names_secret(name: str, text: str, *, is_suspect: bool = False) -> bool:
    """`is_suspect` says that the name is inside something secret, such as `credentials`."""
    kind = kind_of(name) or ("maybe" if is_suspect else None)
    if not kind or text.lower() in ("", "true", "false", "none", "null") or _is_path(text):
        return False
    if kind == "maybe":
        is_login = name.lower().endswith("auth") and re.fullmatch(r"[\w.@-]+:[^\s/]\S*", text)
        return bool(is_login) or is_key_like(text)
    return kind == "password" or not re.fullmatch(r"\d{1,7}(\.\d+)?", text)


def is_distinctive(text: str) -> bool:
    """Whether it is too unlike a word, a name or a number to turn up by chance."""
    if len(text) < 8 or " " in text:
        return False
    if re.search(r"\d", text):
        return len(text) >= 16 or not re.fullmatch(r"[\d.,:-]+", text)
    return len(text) >= 16 and not text.islower() and not text.isupper()


def is_key_like(text: str) -> bool:
    """Whether it looks generated. What people write, such as `PROJ-1234` or `created_at`, is words and numbers."""
    if text.startswith(("sk-", "sk_")) or re.fullmatch(UUID, text) or _is_base64(text):
        return True
    if len(text) < 8 or " " in text.replace(", ", ","):
        return False
    parts = re.findall(r"[A-Za-z0-9]+", text)
    mixed = [part for part in parts if not part.isalpha() and not part.isdigit()]
    return (
        len(mixed) >= 3
        or any(len(part) >= 8 or (len(part) >= 6 and re.search(r"\D\d+\D", part)) for part in mixed)
        or any(len(part) >= 16 and not re.fullmatch(r"[a-z]{0,19}([A-Z][a-z]{2,19})*", part) for part in parts)
    )


def _is_path(text: str) -> bool:
    return bool(re.fullmatch(_PATH, text)) and not _is_base64(text)


def _is_base64(text: str) -> bool:
    """Its slashes make it look like a path, but a path has few capitals."""
    return bool(re.fullmatch(r"[A-Za-z0-9+/]{32,}=*", text)) and 0.2 < sum(map(str.isupper, text)) / len(text) < 0.8
