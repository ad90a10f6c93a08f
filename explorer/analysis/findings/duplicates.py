"""Messages that a reducer doubled: a node or a client sent the whole list again, and it was appended."""

from collections.abc import Iterator
from functools import cache

from explorer.analysis.findings.scope import Scope
from explorer.analysis.findings.transcript import Said, Transcript
from explorer.history.delta import spelled_out
from explorer.values.decode import decode
from explorer.values.model import Value, item_id


def doubled(transcript: Transcript, scope: Scope) -> set[int]:
    """The indexes of the later copies."""
    copies, first = set(_sent_again(transcript, scope)), dict[object, int]()
    for index, said in enumerate(transcript.said):
        original = index if (key := item_id(said.message)) is None else first.setdefault(key, index)
        if original != index and transcript.said[original].content == said.content:
            copies.add(index)
    return copies


def _sent_again(transcript: Transcript, scope: Scope) -> Iterator[int]:
    """People and models do repeat themselves, so a copy counts only if one write put it there whole."""
    contents = [said.content for said in transcript.said]
    writes = cache(lambda: _long_writes(transcript, scope))
    length_at = cache(lambda checkpoint_id: _length(scope, checkpoint_id, transcript.key))
    kept, index = contents[:1], 1
    while index < len(contents):
        blocks = (contents[:index], kept) if contents[index] == contents[0] else ()
        for block in (each for each in blocks if contents[index : index + len(each)] == each):
            if any(write[: len(block)] == block and length_at(at) == index for at, write in writes()):
                yield from range(index, index + len(block))
                index += len(block)
                break
        else:
            kept.append(contents[index])
            index += 1


def _long_writes(transcript: Transcript, scope: Scope) -> list[tuple[str, list[Value]]]:
    """Those of several messages that a reducer could not have merged by id, each with its checkpoint's id."""
    rows = scope.reader.writes_to(scope.branch[1:], transcript.key)
    writes = ((at, decode(row.type, row.data)) for at, found in rows.items() for row in found)
    first_id = item_id(transcript.said[0].message)
    return [
        (at, [Said.of(spelled_out(item)).content for item in write])
        for at, write in writes
        if isinstance(write, list) and len(write) > 1 and (first_id is None or item_id(write[0]) != first_id)
    ]


def _length(scope: Scope, checkpoint_id: str, key: str) -> int:
    values = (value for _, value in scope.reader.channel_at([scope.timeline.find(checkpoint_id)], key))
    return next((len(value) for value in values if isinstance(value, list)), 0)
