"""What differs between two texts, word by word."""

import re

from explorer.analysis.alignment import runs

Piece = tuple[str, str]
"""A mark, which is `-`, `+` or ` `, and its text."""

# An amount such as $1,200.50 or 9% is one word.
_WORD = re.compile(r"[$€£¥]?\w+(?:[.,'’]\w+)*%?|[^\S\n]+|.", re.DOTALL)
_LEAST_SHARED = 0.4


def word_diff(before: str, after: str) -> list[Piece] | None:
    """None if the texts share so little that they are easier to read whole."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    pieces: list[Piece] = []
    removed = added = ""
    shared = 0
    for is_equal, a, b in runs(old, new):
        gone, come = "".join(old[a.start : a.stop]), "".join(new[b.start : b.stop])
        is_gap = gone == " " and (removed or added) and a.stop < len(old) and b.stop < len(new)
        if not is_equal or is_gap:  # a phrase is one change, and not one for each of its words
            removed, added = removed + gone, added + come
        else:
            # A whole new line that ends like the one before it would else begin with that line's full stop.
            end = "".join((removed or added).partition("\n")[:2])
            if not (removed and added) and end.endswith("\n") and gone.startswith(end):
                removed, added = (text and text[len(end) :] + end for text in (removed, added))
                pieces, gone, shared = [*pieces, (" ", end)], gone[len(end) :], shared + len(end.strip())
            pieces += [("-", removed), ("+", added), (" ", gone)]
            removed, added, shared = "", "", shared + len(gone.strip())
    if not shared or shared < _LEAST_SHARED * min(len(before), len(after)):
        return None
    return [piece for piece in (*pieces, ("-", removed), ("+", added)) if piece[1]]
