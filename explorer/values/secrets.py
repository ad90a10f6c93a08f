"""What looks like a secret. LangGraph copies `configurable` values, API keys included, into checkpoint metadata."""

import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote, quote_plus, unquote

from explorer.values.masking import is_distinctive, without
from explorer.values.model import Opaque, Value

LANGGRAPHS_OWN = ("source", "step", "parents", "counters_since_delta_snapshot")
"""Metadata that a resume needs. The keys inside are the names of nodes and channels, which may well be `auth`."""

_SHORTEST = 4
_SURE_NAME = re.compile(
    r"secret|passw(or)?d|passphrase|credential|authorization|bearer|cookie|(api|access|account|private)_?key"
    r"|connection_?string|token(?!s|iz|_(count|limit|usage|budget))|(^|_)(pwd|pass|jwt|dsn|pat)(_|$)"
)
_LIKELY_NAME = re.compile(r"(^|_)(key|auth)(_|$)")
# `token_type` and `cache_key` hold ordinary words, which must stay readable where an error has them too.
_NAME_OF_NO_SECRET = re.compile(
    r"_(id|type|name|url|uri|endpoint|file|path|dir|sock|header|method|mode|provider|scheme|env|user|enabled)$"
    r"|(^|_)(cache|sort|partition|idempotency|primary|foreign|routing|input|output|memory|state|thread|public)_key$"
)

_URL_LOGIN = re.compile(r"://(?P<user>[^/\s:@]{0,256})(?::(?P<password>[^/\s]{1,2048}))?@")
# `name=value` as in a query, libpq or ODBC; `"name": "value"` as in JSON; `X-Name: value` as in a header.
_NAME_AND_SIGN = re.compile(r"""(?<![\w-])([\w-]{1,64})(?: ?= ?|["']\s?:\s{0,4}(?=["'])|(: ))""")
_ASSIGNED = re.compile(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\{([^{}]*)\}(?=;|$)|([^\s&;"']+)""")
_TEMPLATE = re.compile(r"\$\{\w*\}|<[\w -]*>|\{[a-z_]*(key|token|password|secret)\}", re.IGNORECASE)
_AFTER_SCHEME = re.compile(r"\b(?:[Bb]earer|Basic|Token) +([\w.~+/=-]{4,})")
_ISSUED = re.compile(
    r"(?<![\w-])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|hf_|gsk_|xai-|pplx-|tvly-|lsv2_"
    r"|ls__|nvapi-|r8_|pcsk_|whsec_|npm_|pypi-|AIza|ya29\.)(?=[\w-]{0,64}[A-Z0-9])[\w-]{16,}"
    r"|A[KS]IA[A-Z0-9]{16}\b"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"  # a JSON Web Token
    r")"
    r"|(?<=PRIVATE KEY-----)[\w\s+/=\\]{16,}"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{16,}|(?<=discord\.com/api/webhooks/)[\w/-]{16,}"
)


def looks_secret(key: object, value: Value = None) -> bool:
    """By its name, or because it is text with a credential in it."""
    words = _words(str(key))
    if _SURE_NAME.search(words) or _LIKELY_NAME.search(words):
        return True
    return isinstance(value, str) and any(_credentials_in(value))


def masked(metadata: Value, known: Sequence[str] = ()) -> Value:
    """Each entry, at any depth, that looks like a secret or repeats one of its own or of `known` becomes a label."""
    secrets = [*known, *secrets_of_metadata(metadata)]

    def mask(key: object, value: Value) -> Value:
        if is_or_repeats_secret(key, value, secrets):
            return Opaque("masked")
        if isinstance(value, dict):
            return {inner: mask(inner, item) for inner, item in value.items()}
        return [mask("", item) for item in value] if isinstance(value, list) else value

    if not isinstance(metadata, dict):
        return mask("", metadata)
    return {key: value if key in LANGGRAPHS_OWN else mask(key, value) for key, value in metadata.items()}


def is_or_repeats_secret(key: object, value: Value, secrets: Sequence[str]) -> bool:
    return looks_secret(key, value) or (isinstance(value, str) and without(secrets, value) != value)


def secrets_of_metadata(metadata: Value) -> Iterator[str]:
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        if key not in LANGGRAPHS_OWN and key != "writes":  # old releases kept each node's output here
            yield from secrets_of(value, str(key))


def secrets_of(value: Value, key: str = "", *, is_suspect: bool = False) -> Iterator[str]:
    """The texts in a setting that must show nowhere else, in each spelling that an error may give them."""
    if isinstance(value, str):
        yield from _secrets_of_text(key, value, is_suspect)
    elif isinstance(value, Mapping):
        for inner, item in value.items():
            yield from secrets_of(item, str(inner), is_suspect=is_suspect or looks_secret(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_of(item, key, is_suspect=is_suspect)


@functools.lru_cache(maxsize=1024)  # checkpoints and threads mostly repeat one config
def _secrets_of_text(key: str, text: str, is_suspect: bool) -> tuple[str, ...]:
    found = list(_credentials_in(text))
    if _names_secret(key, text, is_suspect=is_suspect):
        found += [text.strip(), *_AFTER_SCHEME.findall(text)]
        if "cookie" in key.lower():
            found += filter(is_distinctive, re.findall(r"=([^;\s]+)", text))
    return tuple(_spellings(secret for secret in found if len(secret) >= _SHORTEST))


def _spellings(secrets: Iterable[str]) -> set[str]:
    found = set()
    for secret in secrets:
        for plain in {secret, unquote(secret)}:
            in_url = (encode(plain, safe="", errors="replace") for encode in (quote, quote_plus))
            # LangGraph stores an error as its repr, whose quotes depend on the rest of the text.
            in_repr = repr(plain)[1:-1], repr(f'"{plain}')[2:-1]
            found |= {plain, json.dumps(plain)[1:-1], quote(plain, errors="replace"), *in_url, *in_repr}
    return found


def _names_secret(name: str, text: str, *, is_suspect: bool = False) -> bool:
    words = _words(name)
    if _NAME_OF_NO_SECRET.search(words) or text.lower() in ("true", "false", "none", "null"):
        return False
    if _SURE_NAME.search(words):
        return "pass" in words or "pwd" in words or not (text.isdigit() and len(text) < 8)
    return bool(is_suspect or _LIKELY_NAME.search(words)) and is_distinctive(text)


def _credentials_in(text: str) -> Iterator[str]:
    for login in _URL_LOGIN.finditer(text):
        if login["password"]:
            yield login["password"]
        # A token may stand in the user's place. A database's user, such as `app_reader_2`, is no token.
        is_web = text.endswith(("http", "https"), 0, login.start())
        if is_web and len(login["user"]) >= 16 and is_distinctive(login["user"]):
            yield login["user"]
    yield from _assigned_secrets(text)
    yield from filter(is_distinctive, _AFTER_SCHEME.findall(text))
    yield from _ISSUED.findall(text)


def _assigned_secrets(text: str) -> Iterator[str]:
    for sign in _NAME_AND_SIGN.finditer(text):
        name, is_header = sign[1], bool(sign[2])
        is_signature = name.lower().endswith("signature") or name == "sig"
        if not (is_signature or looks_secret(name)) or not (found := _ASSIGNED.match(text, sign.end())):
            continue
        value = found[found.lastindex or 0]
        # A prompt may say "password: never share it", or hold a template's `{api_key}`.
        if (is_header and not is_distinctive(value)) or _TEMPLATE.fullmatch(found[0].strip("\"'")):
            continue
        if _names_secret(name, value, is_suspect=is_signature):
            yield value
            yield from _AFTER_SCHEME.findall(value)


@functools.lru_cache(maxsize=1024)
def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]", "_", name).lower()
