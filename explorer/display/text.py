"""Words for both faces. Stored text is never read as markup, and its control characters show as symbols."""

import re

from rich.text import Text

from explorer.history.threads import name_counts
from explorer.history.times import age, duration
from explorer.values.error_text import error_line
from explorer.values.preview import counted

__all__ = ["age", "counted", "duration", "error_line", "name_counts", "safe_text", "visible"]

# C0 and C1 controls, line and paragraph separators, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code == 0x0A:
        return "↵"
    return chr(0x2400 + code) if code < 0x20 else f"\\u{code:04x}"


def visible(text: str, *, multiline: bool = False) -> str:
    if multiline:
        return "\n".join(visible(line.removesuffix("\r").expandtabs(4)) for line in text.split("\n"))
    return _UNSAFE.sub(_symbol, text)


def safe_text(text: str, style: str = "", *, multiline: bool = False) -> Text:
    # The style is a span, and not the base style, which would spread to whatever is added after it.
    return Text.assemble((visible(text, multiline=multiline), style))
