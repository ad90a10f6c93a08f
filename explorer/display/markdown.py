"""A message's Markdown as lines of text."""

import functools

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text
from rich.theme import Theme

from explorer.display.text import visible

# Rich's own parser drops what looks like HTML, such as <thinking>, and Markdown hides link definitions.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_CONSOLE = Console(color_system=None, theme=Theme({"markdown.code": "cyan"}))


@functools.lru_cache(maxsize=256)
def markdown_lines(text: str, width: int) -> list[Text]:
    document = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    document.parsed = _PARSER.parse(visible(text, multiline=True))
    for token in (inner for outer in document.parsed for inner in outer.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"  # in a chat, a new line is meant as one
    rendered = _CONSOLE.render_lines(document, _CONSOLE.options.update_width(max(width, 8)), pad=False)
    lines = [Text.assemble(*((visible(part.text), part.style or "") for part in line)) for line in rendered]
    # Code blocks come padded with blank lines, which a short pane cannot spare.
    is_blank = [True, *(not line.plain.strip() for line in lines)]
    kept = [line for number, line in enumerate(lines) if not (is_blank[number] and is_blank[number + 1])]
    return kept[:-1] if is_blank[-1] else kept
