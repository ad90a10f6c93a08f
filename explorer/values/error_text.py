"""An error as a person reads it. LangGraph stores the exception's `repr`, with its quotes and newlines escaped."""

import re

_CALL = re.compile(r"([A-Za-z_][\w.]*)\((.*)", re.DOTALL)
# The closing quote may be missing, since a list of threads keeps only the start of an error.
_LITERAL = re.compile(r"""(['"])((?:(?!\1)[^\\]|\\.)*+)(\1|\\?\Z)""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:[\\'"nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})""")
_PYDANTIC_LINK = re.compile(r" For further information visit https://errors\.pydantic\.dev\S*")
_PYDANTIC_INPUT = re.compile(r" \[type=\w+, input_value=(.{0,200}?), input_type=\w+\]")


def readable_error(stored: str) -> str:
    """`ValueError('it\\'s bad')` as `ValueError: it's bad`, perhaps in several lines. Other text stays as it is."""
    call = _CALL.fullmatch(stored)
    if call is None:
        return stored
    name, rest = call.groups()
    if rest == ")":
        return name
    literal = _LITERAL.match(rest)
    if literal is None or rest[literal.end() :] not in (")", ""):  # several arguments, or fields of its own
        return _LITERAL.sub(lambda found: found[1] + _unescaped(found[2]) + found[3], stored)
    message = _unescaped(literal[2])
    if name == "KeyError":  # its argument is a key, which Python quotes too
        return f"{name}: {literal[1]}{message}{literal[3]}"
    return f"{name}: {message}" if message else name


def error_line(stored: str | None) -> str:
    """The same in one line, for a headline or a table. Empty for no error."""
    line = " ".join(readable_error(stored or "").split())
    if " validation error" not in line:
        return line
    # Much of pydantic's text is links and codes, which would push the bad value out of sight.
    return _PYDANTIC_INPUT.sub(r" (got \1)", _PYDANTIC_LINK.sub("", line))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)
