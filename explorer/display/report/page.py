"""A report as one HTML page. It has no script and loads nothing, and its policy forbids both."""

from collections.abc import Sequence
from html import escape

from explorer.display.report.blocks import Block, Code, Heading, Line, Paragraph, Quote, Table

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --shade: #8881; --faint: #777 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem }
h2 { font-size: 1.2rem; margin-top: 2.2rem; padding-bottom: .2rem; border-bottom: 1px solid var(--line) }
code, pre, td { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; overflow-wrap: anywhere }
code { background: var(--shade); padding: .1em .3em; border-radius: 4px; unicode-bidi: isolate }
h1 code, h2 code { font-size: .9em }
figure { margin: .7rem 0; padding: .45rem .8rem; background: var(--shade); border-left: 4px solid var(--line) }
figcaption { font-size: 13px; font-weight: 600 }
pre { margin: .15rem 0; white-space: pre-wrap; max-height: 28rem; overflow: auto }
.human { border-color: #2b8fd6 }
.ai { border-color: #2ea05a }
.tool { border-color: #d39a1c; margin-left: 2rem }
.error { border-color: #dc3d43; background: #dc3d4314 }
.note { color: var(--faint); font-size: 13px }
table { border-collapse: collapse; width: 100%; margin: .8rem 0 }
th { font-size: 13px; color: var(--faint); text-align: left }
th, td { padding: .2rem .9rem .2rem 0; border-bottom: 1px solid var(--line); vertical-align: top }
td:not(:last-child) { white-space: nowrap }
.wide { overflow-x: auto }
"""


def as_page(blocks: Sequence[Block]) -> str:
    heading = next(block for block in blocks if isinstance(block, Heading))
    title = "".join(part.text if isinstance(part, Code) else part for part in heading.line)
    head = (
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>",
        f"<style>{_STYLE}</style>",
    )
    body = map(_block, blocks)
    return "\n".join(
        ("<!doctype html>", '<html lang="en">', "<head>", *head, "</head>", "<body>", *body, "</body>", "</html>\n")
    )


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<h{block.level}>{_line(block.line)}</h{block.level}>"
        case Paragraph():
            return f'<p class="{"note" if block.is_note else ""}">{_line(block.line)}</p>'
        case Quote():
            caption = f"<figcaption>{_line(block.caption)}</figcaption>" if block.caption else ""
            text = f"<pre>\n{escape(block.text)}</pre>" if block.text else ""
            return f'<figure class="{escape(block.kind)}">{caption}{text}</figure>'
        case Table():
            rows = "\n".join((_row("th", block.headings), *(_row("td", row) for row in block.rows)))
            return f'<div class="wide"><table>\n{rows}\n</table></div>'


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _line(line: Line) -> str:
    return "".join(f"<code>{escape(part.text)}</code>" if isinstance(part, Code) else escape(part) for part in line)
