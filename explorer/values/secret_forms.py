"""Finds credentials in text by their form: a URL's login, `api_key=…`, `Bearer …`, `sk-…`."""

import re
from collections.abc import Iterator

from explorer.values.secret_names import UUID, is_distinctive, is_key_like, kind_of, names_secret

Span = tuple[int, int]

# Each pattern is compiled and run only for a text with one of its hints, so most errors cost a few substring tests.
_NAME_HINTS = "key token secret pass pwd auth sig credential cookie bearer jwt dsn _pat connection_string".split()  # noqa: SIM905
_PREFIXES = (
    "sk- sk_live_ sk_test_ rk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxe- xoxp- "
    "xoxr- xoxs- xapp- hf_ gsk_ xai- pplx- tvly- lsv2_ ls__ nvapi- r8_ pcsk_ whsec_ npm_ pypi- AIza ya29."
)
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_FORMS = {
    **{start: rf"{_START}({re.escape(start)}(?=[\w-]{{0,64}}[A-Z0-9])[\w-]{{16,}})" for start in _PREFIXES.split()},
    "IA": rf"{_START}(A[KS]IA[A-Z0-9]{{16}})\b",
    "eyJ": rf"{_START}(eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*)",  # a JSON Web Token
    "PRIVATE KEY-----": r"(?:BEGIN [A-Z ]{0,20})PRIVATE KEY-----([\w\s+/=\\]{16,})",
    "hooks.slack": r"hooks\.slack\.com/services/([\w/]{16,})",
    "/webhooks/": r"discord(?:app)?\.com/api/webhooks/([\w/-]{16,})",
    "/bot": r"/bot\d{5,}:([\w-]{30,})",  # Telegram
    ":AA": r"\b\d{8,10}:(AA[\w-]{30,})",
    "@tcp(": r"(?<![\w.-])[\w.-]{1,64}:(?!//)(\S{1,256})@tcp\(",  # Go's MySQL driver
    "@unix(": r"(?<![\w.-])[\w.-]{1,64}:(?!//)(\S{1,256})@unix\(",
    "curl": r"""\bcurl\b[^|;]{0,2048}?\s(?:-u ?|--user[ =])\\?["']?[^\s:"']{0,256}:([^\s"'\\]+)""",
}
_AFTER_SCHEME = r"\b(?:[Bb]earer|Basic|Token) +([\w.~+/=-]{3,}[\w+/=-])"

# A password may hold a slash, but in `https://host:8443/@ada` the colon starts a port.
_URL_LOGIN = (
    r"""://(?P<user>[^/\s:@"\[]{0,256})"""
    r"""(?::(?P<password>(?!\d+[',])[^/\s"]{1,2048}|(?!\d+[/?#',])[^\s"@]{1,2048}))?@"""
)
_ORACLE_LOGIN = (
    r"""(?<![^\s"'=:(])(?P<tool>sqlplus |thin:)?\w{1,64}/(?P<password>[^\s/@"']{1,256})@"""
    r"(?!sha\d|v?\d+(?:\.\d+){0,2}(?![\d.])|(?:main|master|latest)\b)(?P<address>(?://)?[\w.-]+:\d{2,5}[/:])?"
)
# `name=value` as in a query, libpq or ODBC; `"name": "value"` as in JSON; `X-Name: value`; `--name value`.
_NAME_AND_SIGN = (
    r"""(?<![\w-])(?P<name>[\w-]{1,64})(?: ?=(?!=) ?|\\?["']\s?:\s{0,4}(?=\\?["'])|(?P<header>: ))"""
    r"""|(?<![\w-])(?P<flag>--[\w-]{1,64})(?: +|["'], ?(?=["']))(?!["']?-)"""
)
_ASSIGNED = (
    r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\\["'](.*?)\\["']|\{([^{}]*)\}(?=;|$)"""
    r"""|((?:(?!\\[nrt"'])[^\s&;"'])*[^\s&;"'.,?)\]\\])"""
)
_NO_VALUE = (
    r"\$\{\w*\}|\$[A-Z_]+|\$\(.*|`.*|<[\w -]*>|(?i:\{[a-z_]*(key|token|password|secret)\})|\*+|.*‹masked›.*"
    r"|option|flag|argument|parameter|instead|must|requires|with|when|was|and|or|is|to"
)


def credentials_in(text: str, *, is_prose: bool = False) -> Iterator[Span]:
    """Errors and questions are prose, where `token=USDC` or `key: order12345` may be just what the user must read."""
    for span in _candidates(text, is_prose):
        if not re.fullmatch(_NO_VALUE, text[slice(*span)]):
            yield span


def after_scheme(text: str) -> list[str]:
    return re.findall(_AFTER_SCHEME, text)


def is_secret_field(name: str, text: str) -> bool:
    """For a name and its value in prose."""
    if not names_secret(name, text) or re.fullmatch(_NO_VALUE, text):
        return False
    kind = kind_of(name)
    if kind == "maybe":  # it may well be the id of what is about to be deleted
        return not re.fullmatch(UUID, text) and not re.fullmatch(r"[A-Za-z]+\d+", text)
    return kind == "password" or is_distinctive(text) or is_key_like(text)


def _candidates(text: str, is_prose: bool) -> Iterator[Span]:
    lowered = text.lower()
    for hint in filter(text.__contains__, _FORMS):
        yield from (found.span(1) for found in re.finditer(_FORMS[hint], text))
    if "@" in text:
        yield from _logins(text)
    if "bearer " in lowered or "Basic " in text or "Token " in text:
        yield from (found.span(1) for found in re.finditer(_AFTER_SCHEME, text) if is_distinctive(found[1]))
    if ("=" in text or ":" in text or "--" in text) and any(map(lowered.__contains__, _NAME_HINTS)):
        yield from _assigned(text, is_prose)


def _logins(text: str) -> Iterator[Span]:
    for login in re.finditer(_URL_LOGIN, text):
        if login["password"]:
            yield login.span("password")
        # A token may stand in the user's place. A database's user, such as `app_reader_2`, is no token.
        is_web = text.endswith(("http", "https"), 0, login.start())
        if is_web and len(login["user"]) >= 16 and is_distinctive(login["user"]):
            yield login.span("user")
    for login in re.finditer(_ORACLE_LOGIN, text):  # `actions/checkout@beta` has the same shape
        if login["tool"] or login["address"] or is_key_like(login["password"]):
            yield login.span("password")


def _assigned(text: str, is_prose: bool) -> Iterator[Span]:
    skip_to = 0
    for sign in re.finditer(_NAME_AND_SIGN, text):
        name = sign["name"] or sign["flag"]
        if sign.start() < skip_to or not kind_of(name) or not (found := re.compile(_ASSIGNED).match(text, sign.end())):
            continue
        group = found.lastindex or 0
        value = found[group]
        if len(value) > 2048 and value == found[0]:  # reading it again for each name inside would take quadratic time
            skip_to = found.end()
        # A prompt may say "password: never share it", or hold a template's `{api_key}`.
        if (sign["header"] and not is_distinctive(value)) or re.fullmatch(_NO_VALUE, found[0]):
            continue
        in_query = text.endswith(("?", "&"), 0, sign.start())
        if is_secret_field(name, value) if is_prose and not in_query else names_secret(name, value):
            scheme = re.fullmatch(_AFTER_SCHEME, value)
            yield found.start(group) + (scheme.start(1) if scheme else 0), found.end(group)
